"""What is to be renamed, held to what the database has now."""

from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.model.errors import DqError, did_you_mean
from dq.model.marks import table_key
from dq.model.names import named_columns
from dq.model.renames import Rename
from dq.model.results import now
from dq.privacy.written import TableId
from dq.project.suites import Suite
from dq.runner import Runner

_FIRST = "run the migration first"


def target_of(
    runner: Runner, db: Snapshot, suites: list[Suite], source: str, named: str, to: str
) -> tuple[Rename, Table]:
    """`named` is a table or table.column, and a table may go by its suite's name."""
    folder = runner.project.source(source).suites_folder
    sharing = [
        name for name, each in runner.project.sources.items() if each.suites_folder == folder
    ]
    own = [suite for suite in suites if suite.id.source == source]
    tables = {suite.table: suite.table for suite in own} | {s.id.name: s.table for s in own}
    name, dot, column = named.rpartition(".")
    if named in tables or not dot:
        old, new = tables.get(named, named), to
        if "." in old and "." not in new:
            new = f"{old.rpartition('.')[0]}.{new}"
        rename, table = Rename(sources=sharing, table=old, to=new, at=now()), db.find(new)
        _assert_moved(runner, db, source, rename, table)
    else:
        table = db.table(old := tables.get(name, name))
        column, to = _columns(runner, TableId(source, old), own, table, column, to)
        rename = Rename(sources=sharing, table=old, column=column, to=to, at=now())
    assert table
    _assert_is_news(runner, source, rename)
    return rename, table


def _assert_moved(
    runner: Runner, db: Snapshot, source: str, rename: Rename, table: Table | None
) -> None:
    if "{{}}" in table_key(rename.table):
        raise DqError("each day has its own table; write the new name under `table` in its suite")
    old = db.find(rename.table)
    # A view may keep the old name alive for the application.
    if rename.table == rename.to or (old and not old.is_view and rename.table in db.table_names()):
        raise DqError(f"{source} still has the table {rename.table}; {_FIRST}")
    if not table:
        raise DqError(
            f"{source} has no table {rename.to!r}{did_you_mean(rename.to, db.table_names())}"
        )


def _columns(
    runner: Runner, place: TableId, suites: list[Suite], table: Table, old: str, new: str
) -> tuple[str, str]:
    """As the database spelled them, as they are spelled so inside digests."""
    now = {name.lower(): name for name in table.fields}
    if old in table.fields or (old.lower() in now and old.lower() != new.lower()):
        raise DqError(f"{place.source}.{place.table} still has the column {old}; {_FIRST}")
    if new.lower() not in now:
        raise DqError(
            f"{place.source}.{place.table} has no column {new!r}{did_you_mean(new, table.fields)}"
        )
    new = now[new.lower()]
    shapes = (
        s
        for s in runner.privacy.shapes(place.source)
        if table_key(s.table) == table_key(place.table)
    )
    seen = [name for shape in shapes for name in shape.columns if name != new]
    checks = (c for suite in suites if suite.table == place.table for c in suite.checks)
    written = [name for check in checks for name in named_columns(check.arguments)]
    spellings = {name.lower(): name for name in (old, *written, *seen) if name != new}
    return spellings[old.lower()], new


def _assert_is_news(runner: Runner, source: str, rename: Rename) -> None:
    """Once more would swap the names back."""
    for earlier in reversed(runner.project.renames):
        if source not in earlier.sources or bool(earlier.column) != bool(rename.column):
            continue
        if rename.column and not earlier.is_of(source, rename.table):
            continue
        old, then = ((each.column or each.table).lower() for each in (rename, earlier))
        if earlier.to.lower() == old != then:
            return
        if then == old:
            raise DqError(f"{earlier.column or earlier.table} was renamed to {earlier.to} already")
