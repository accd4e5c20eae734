"""Accepts the rows that break a key already, so that they excuse no others."""

from dataclasses import replace
from pathlib import Path

from dq.accepting import accept
from dq.model.errors import DqError
from dq.model.results import Run
from dq.model.wording import summary
from dq.profile.draft import Draft
from dq.profile.saving import Folder, read_back
from dq.project.sources import Source
from dq.run import accepted_memories

REASON = "already so when the table was profiled"


def accept_old_rows(source: Source, folder: Folder, path: Path, draft: Draft) -> None:
    if not (breached := [each for each in draft.checks if each.has_bad_rows]):
        return
    # Only the engine can name the rows, and it imports GX, which takes seconds.
    from dq.engine.table import check_suite

    root, run, suite = folder.project.root, Run.by_hand(), folder.read(folder.file_at(path))
    ids = {check.id for check in read_back(replace(draft, proposals=breached), "draft").checks}
    suite = replace(
        suite,
        checks=[check for check in suite.checks if check.id in ids],
        sensitive_in_source=folder.sensitive,
        memories=accepted_memories(root, suite, run),
    )
    result = check_suite(source, suite, run, folder.project.plugins, {}, None, folder.suite_named)
    result = suite.sensitive_in_source.hide(result)
    if result.error:
        raise DqError(summary(result))
    listed = {key for key, found in (result.bad_rows or {}).items() if found.ids}
    accept(root, result, [c for c in result.checks if c.id in listed], REASON, folder.sensitive)
    if left := [check.title for check in result.broken if check.id not in listed]:
        raise DqError(f"those of {', '.join(left)} cannot be listed")
