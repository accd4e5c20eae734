"""Accepts a table's bad rows as they are today."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from dq.model.errors import DqError
from dq.model.figures import UNGROUPED
from dq.model.results import CheckResult, now
from dq.model.row_ids import BadRows
from dq.privacy.digests import RowIndex
from dq.privacy.policy import Privacy
from dq.privacy.redacted import Checked
from dq.privacy.redaction import IdHider, observed_columns
from dq.project.accepted import WHOLE, Accepted, level_fault, read_accepted, write_accepted


def accept(
    privacy: Privacy, checked: Checked, checks: Collection[CheckResult], reason: str
) -> Path:
    """Writes the bad rows of `checks`, which are among those of `Runner.find_faults`.

    Faults that were accepted keep their reason. Those that are gone leave the file. A check
    that learns gets a line for each new level, which stays.
    """
    result = checked.result
    policy = privacy.policy_of_result(result)
    root, hidden = privacy.project.root, IdHider(policy)
    by_title = defaultdict(list)
    for each in read_accepted(root, result.id):
        fault = each.fault and hidden.fault(each.row, each.fault)
        by_title[each.check].append(each._replace(row=hidden(each.row), fault=fault))
    times = [each.at for rows in by_title.values() for each in rows]
    # Its time is what tells an acceptance from an earlier one that has lapsed.
    at = max([now().replace(microsecond=0), *(each + dt.timedelta(seconds=1) for each in times)])
    for check in result.checks:
        found, earlier = checked.remembered.bad_rows.get(check.id), by_title[check.title]
        can_match = all(policy.digests.can_match(d) for each in earlier for d in each.parts)
        changes = checked.remembered.changes.get(check.id, {})
        found = found or BadRows([] if changes else None)
        if not can_match or found.ids is None:
            continue
        levels = [each for each in earlier if each.level]
        lines = {(e.row, e.day): e for e in _standing([e for e in earlier if not e.level], found)}
        if check in checks:
            if sum(other.title == check.title for other in result.checks) > 1:
                raise DqError(f"two checks are called {check.title!r}; give each its own `name`")
            for group, change in changes.items():
                row = WHOLE if group == UNGROUPED else group
                fault = hidden.fault(row, level_fault(change, observed_columns(check)))
                levels.append(Accepted(check.title, row, fault, result.run.date, reason, at))
            day, moved = found.day, RowIndex(changes, policy.digests, result.suite).find
            for row in (row for row in set(found.ids) - found.excused if not moved(row)):
                lines[row, day] = Accepted(check.title, row, found.faults[row], day, reason, at)
        by_title[check.title] = [*levels, *lines.values()]
    return write_accepted(root, result.id, (each for rows in by_title.values() for each in rows))


def acceptable(checked: Checked) -> list[CheckResult]:
    """The checks whose bad rows were all told apart, or whose figure has a new level."""
    listed = {key for key, found in checked.remembered.bad_rows.items() if found.ids}
    listed.update(checked.remembered.changes)
    return [check for check in checked.result.checks if check.id in listed and not check.error]


def _standing(earlier: list[Accepted], found: BadRows) -> Iterator[Accepted]:
    """Those that still excuse a row, each with its fault, and those that may be of another day."""
    for each in earlier:
        if each.row in found.excused and each.at == found.accepted[each.row].at:
            yield each._replace(fault=found.faults[each.row], day=each.day or found.day)
        elif found.day and each.day != found.day and (each.day or each.row not in found.faults):
            yield each
