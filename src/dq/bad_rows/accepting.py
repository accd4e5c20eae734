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
from dq.privacy.redaction import id_hider
from dq.project.accepted import Accepted, read_accepted, write_accepted


def accept(
    privacy: Privacy, checked: Checked, checks: Collection[CheckResult], reason: str
) -> Path:
    """Writes the bad rows of `checks`, which are among those of a result not yet recorded.

    Rows that were accepted keep their reason. Those that are no longer bad leave the file.
    """
    result = checked.result
    root, hidden = privacy.project.root, id_hider(privacy.policy_of_result(result))
    by_title = defaultdict(list)
    for each in read_accepted(root, result.id):
        by_title[each.check].append(each._replace(row=hidden(each.row)))
    times = [each.at for rows in by_title.values() for each in rows]
    # Its time is what tells an acceptance from an earlier one that has lapsed.
    at = max([now().replace(microsecond=0), *(each + dt.timedelta(seconds=1) for each in times)])
    for check in result.checks:
        found, earlier = checked.remembered.bad_rows.get(check.id), by_title[check.title]
        can_match = all(privacy.digests.can_match(each.row) for each in earlier)
        if not (found and can_match) or found.ids is None:
            continue
        rows = {each.row: each for each in _standing(earlier, found)}
        if check in checks:
            if sum(other.title == check.title for other in result.checks) > 1:
                raise DqError(f"two checks are called {check.title!r}; give each its own `name`")
            fresh = (row for row in found.ids if row not in found.accepted)
            rows |= {row: Accepted(check.title, row, reason, at) for row in fresh}
        by_title[check.title] = list(rows.values())
    return write_accepted(root, result.id, (each for rows in by_title.values() for each in rows))


def acceptable(checked: Checked) -> list[CheckResult]:
    """The checks whose bad rows were all told apart."""
    listed = {key for key, found in checked.remembered.bad_rows.items() if found.ids}
    return [check for check in checked.result.checks if check.id in listed and not check.error]


def _standing(earlier: list[Accepted], found: BadRows) -> Iterator[Accepted]:
    """Those that are still bad and accepted, or may be of another day."""
    bad = set(found.ids or ())
    return (e for e in earlier if found.day or (e.row in bad and e.row in found.accepted))
