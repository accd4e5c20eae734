"""Accepts a table's bad rows as they are today."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from dq.model.errors import DqError
from dq.model.results import CheckResult, now
from dq.model.row_ids import BadRows
from dq.privacy.policy import Privacy
from dq.privacy.redacted import Checked
from dq.privacy.redaction import IdHider
from dq.project.accepted import Accepted, read_accepted, write_accepted


def accept(
    privacy: Privacy, checked: Checked, checks: Collection[CheckResult], reason: str
) -> Path:
    """Writes the bad rows of `checks`, which are among those of `Runner.find_faults`.

    Faults that were accepted keep their reason. Those that are gone leave the file.
    """
    result = checked.result
    root, hidden = privacy.project.root, IdHider(privacy.policy_of_result(result))
    by_title = defaultdict(list)
    for each in read_accepted(root, result.id):
        fault = each.fault and hidden.fault(each.row, each.fault)
        by_title[each.check].append(each._replace(row=hidden(each.row), fault=fault))
    times = [each.at for rows in by_title.values() for each in rows]
    # Its time is what tells an acceptance from an earlier one that has lapsed.
    at = max([now().replace(microsecond=0), *(each + dt.timedelta(seconds=1) for each in times)])
    for check in result.checks:
        found, earlier = checked.remembered.bad_rows.get(check.id), by_title[check.title]
        can_match = all(privacy.digests.can_match(d) for each in earlier for d in each.parts)
        if not (found and can_match) or found.ids is None:
            continue
        lines = {(each.row, each.day): each for each in _standing(earlier, found)}
        if check in checks:
            if sum(other.title == check.title for other in result.checks) > 1:
                raise DqError(f"two checks are called {check.title!r}; give each its own `name`")
            day = found.day
            for row in set(found.ids) - found.excused:
                lines[row, day] = Accepted(check.title, row, found.faults[row], day, reason, at)
        by_title[check.title] = list(lines.values())
    return write_accepted(root, result.id, (each for rows in by_title.values() for each in rows))


def acceptable(checked: Checked) -> list[CheckResult]:
    """The checks whose bad rows were all told apart."""
    listed = {key for key, found in checked.remembered.bad_rows.items() if found.ids}
    return [check for check in checked.result.checks if check.id in listed and not check.error]


def _standing(earlier: list[Accepted], found: BadRows) -> Iterator[Accepted]:
    """Those that still excuse a row, each with its fault, and those that may be of another day."""
    for each in earlier:
        if each.row in found.excused and each.at == found.accepted[each.row].at:
            yield each._replace(fault=found.faults[each.row], day=each.day or found.day)
        elif found.day and each.day != found.day and (each.day or each.row not in found.faults):
            yield each
