"""Accepts the rows that break a key already, so that they excuse no others."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from dq.accepting import accept
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Run
from dq.model.wording import summary
from dq.profile.draft import Draft
from dq.profile.saving import Folder, read_back
from dq.project.accepted import accepted_path, read_accepted, write_accepted
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.run import accepted_memories
from dq.surroundings import Surroundings

REASON = "already so when the table was profiled"


def accept_old_rows(
    settings: Settings, source: Source, folder: Folder, path: Path, draft: Draft
) -> None:
    if not (breached := [each for each in draft.checks if each.has_bad_rows]):
        return
    # Only the engine can name the rows, and it imports GX, which takes seconds.
    from dq.engine.table import check_suite

    run, suite = Run.by_hand(), folder.read(folder.file_at(path))
    # As the files now stand.
    privacy = Surroundings(settings, run.date).privacy
    ids = {check.id for check in read_back(replace(draft, proposals=breached), "draft").checks}
    suite = replace(
        suite,
        checks=[check for check in suite.checks if check.id in ids],
        memories=accepted_memories(settings.root, privacy.digests, suite, run),
    )
    result = check_suite(source, suite, run, privacy, {}, None, folder.suite_named)
    if result.error:
        raise DqError(summary(result))
    listed = {key for key, found in (result.bad_rows or {}).items() if found.ids}
    accept(privacy, result, [c for c in result.checks if c.id in listed], REASON)
    if left := [check.title for check in result.broken if check.id not in listed]:
        raise DqError(f"those of {', '.join(left)} cannot be listed")


def forget_old_rows(root: Path, suite: SuiteId, dropped: Collection[str]) -> list[str]:
    """Of checks that are gone. Returns a word on the rows that people accepted, which stay."""
    rows = read_accepted(root, suite) if dropped else []
    kept = [row for row in rows if row.check not in dropped or row.reason != REASON]
    if kept != rows:
        write_accepted(root, suite, kept)
    titles = sorted({row.check for row in kept if row.check in dropped})
    return [f"{each} is gone; delete its lines in {accepted_path(root, suite)}" for each in titles]
