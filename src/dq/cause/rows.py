"""A check's bad rows as a file, with whole cells and no sensitive column."""

from collections.abc import Iterator
from pathlib import Path

from dq.cause.export import Written, write_rows
from dq.cause.listing import Listing, Row
from dq.model.cells import plain
from dq.model.errors import DqError


def write_bad_rows(found: Listing, path: Path) -> Written:
    sensitive = found.scope.batch.sensitive
    rows: Iterator[Row]
    if found.query:
        reasons = [(name, sensitive.source.why(origins)) for name, origins in found.query_columns()]
        rows = (row for row, is_wanted in found.of_query() if is_wanted)
    else:
        reasons = [(column.name, found.why_hidden(column.name)) for column in found.columns]
        rows = found.of_table([column.whole for column in found.columns])
    kept = [place for place, (_, reason) in enumerate(reasons) if not reason]
    if not kept:
        raise DqError(f"none of the columns may be shown: {reasons[0][1]}")
    cells = ([plain(row[place], whole=True) for place in kept] for row in rows)
    count = write_rows(path, [reasons[place][0] for place in kept], cells)
    return Written(count, {name: reason for name, reason in reasons if reason})
