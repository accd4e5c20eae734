"""Accepts a table's bad rows as they are today."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from dq.model.errors import DqError
from dq.model.results import CheckResult, TableResult, now
from dq.model.rows import BadRows, fields_of, hidden, is_hidden
from dq.model.sensitive import Sensitive
from dq.project.accepted import Accepted, read_accepted, write_accepted
from dq.project.sensitive import sensitive_in


def accept(
    root: Path,
    result: TableResult,
    checks: Collection[CheckResult],
    reason: str,
    marked: Sensitive | None = None,
) -> Path:
    """Writes the bad rows of `checks`, which are among those of a result not yet recorded.

    Rows that were accepted keep their reason. Those that are no longer bad leave the file.
    """
    sensitive = (marked or sensitive_in(root, result.source)).of_result(result)
    by_title = defaultdict(list)
    for each in read_accepted(root, result.id):
        if sensitive.is_told_by(fields_of(each.row)):
            each = each._replace(row=hidden(each.row, result.suite))
        by_title[each.check].append(each)
    times = [each.at for rows in by_title.values() for each in rows]
    # Its time is what tells an acceptance from an earlier one that has lapsed.
    at = max([now().replace(microsecond=0), *(each + dt.timedelta(seconds=1) for each in times)])
    for check in result.checks:
        found = (result.bad_rows or {}).get(check.id)
        if not found or found.ids is None:
            continue
        rows = {each.row: each for each in _standing(by_title[check.title], found, result.suite)}
        if check in checks:
            if sum(other.title == check.title for other in result.checks) > 1:
                raise DqError(f"two checks are called {check.title!r}; give each its own `name`")
            fresh = (row for row in found.ids if row not in found.accepted)
            rows |= {row: Accepted(check.title, row, reason, at) for row in fresh}
        by_title[check.title] = list(rows.values())
    return write_accepted(root, result.id, (each for rows in by_title.values() for each in rows))


def _standing(earlier: list[Accepted], found: BadRows, suite: str) -> Iterator[Accepted]:
    """Those that are still bad and accepted, or may be of another day."""
    bad = set(found.ids or ())
    hides = any(map(is_hidden, bad))
    for each in earlier:
        row = hidden(each.row, suite) if hides else each.row
        if found.day or (row in bad and row in found.accepted):
            yield each._replace(row=row)
