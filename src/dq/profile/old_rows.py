"""Accepts the rows that break a key already, so that they excuse no others."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from dq.bad_rows.accepting import accept, acceptable
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Run
from dq.model.wording import change, summary
from dq.profile.draft import Draft
from dq.profile.saving import read_back
from dq.project.accepted import accepted_path, read_accepted, write_accepted
from dq.project.folder import SuiteFile
from dq.runner import Runner

REASON = "already so when the table was profiled"


def accept_old_rows(runner: Runner, file: SuiteFile, draft: Draft) -> list[str]:
    """Also how the last rows differ, as they may each day until a job has run. Returns that."""
    if not (breached := [each for each in draft.checks if each.has_bad_rows]):
        return []
    runner = runner.anew(Run.by_hand(is_full=True))
    suite = runner.suite(file)
    ids = {check.id for check in read_back(replace(draft, proposals=breached), "draft").checks}
    suite = replace(suite, checks=[check for check in suite.checks if check.id in ids])
    checked = runner.find_faults(suite)
    if checked.result.error:
        raise DqError(summary(checked.result))
    listed = acceptable(checked)
    accept(runner.privacy, checked, listed, REASON)
    if left := [check.title for check in checked.result.broken if check not in listed]:
        raise DqError(f"those of {', '.join(left)} cannot be listed")
    unusual = (change(each) for check in listed for each in check.unusual or ())
    return [f"{each}; accepted until a run finds it usual" for each in unusual]


def forget_old_rows(root: Path, suite: SuiteId, dropped: Collection[str]) -> list[str]:
    """Of checks that are gone. Returns a word on the rows that people accepted, which stay."""
    rows = read_accepted(root, suite) if dropped else []
    kept = [row for row in rows if row.check not in dropped or row.reason != REASON]
    if kept != rows:
        write_accepted(root, suite, kept)
    titles = sorted({row.check for row in kept if row.check in dropped})
    return [f"{each} is gone; delete its lines in {accepted_path(root, suite)}" for each in titles]
