"""What is to be renamed, held to what the database has now."""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from dq.db.adapters import url_of
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.model.errors import DqError, did_you_mean
from dq.model.marks import DAILY, of_any_day
from dq.model.names import named_columns
from dq.model.renames import Rename
from dq.model.results import now
from dq.profile.record import Record
from dq.profile.updating import listed_columns
from dq.project.rules import is_among
from dq.project.suites import Suite
from dq.runner import Runner

_FIRST = "run the migration first"


def target_of(
    runner: Runner, db: Snapshot, suites: list[Suite], source: str, named: str, to: str
) -> tuple[Rename, Table]:
    """`named` is a table or table.column, and a table may go by its suite's name."""
    own = [suite for suite in suites if suite.id.source == source]
    known = {suite.table: suite for suite in own} | {suite.id.name: suite for suite in own}
    name, _, column = (
        named.rpartition(".") if "." in named and named not in known else (named, "", "")
    )
    suite = known.get(name)
    today = suite.table if suite else name
    folder, databases = runner.project.source(source).suites_folder, set[str | None]()
    sharing = [each for each in runner.project.sources.values() if each.suites_folder == folder]
    for each in sharing:
        with suppress(DqError):
            databases.add(url_of(each).database if db.database else None)
    rename = Rename(
        sources=[each.name for each in sharing],
        databases=sorted(filter(None, {*databases, db.connection.dialect.default_schema_name})),
        table=of_any_day(today) if suite and today in suite.dates_in else today,
        column=column or None,
        to=to,
        at=now(),
    )
    if not column:
        rename, table = _of_table(db, source, rename)
    elif found := db.find(today):
        rename, table = _of_column(runner, source, own, rename, found), found
    else:
        hint = "; if it has a new name too, rename the table first" if suite else ""
        raise DqError(f"{source} has no table {today!r}{hint or did_you_mean(today, known)}")
    _assert_not_done(runner, source, rename)
    return rename, table


def _of_table(db: Snapshot, source: str, rename: Rename) -> tuple[Rename, Table]:
    old, new = rename.table, rename.to
    if DAILY in old:
        raise DqError("each day has its own table; write the new name under `table` in its suite")
    if "." in old and "." not in new:
        new = f"{old.rpartition('.')[0]}.{new}"
    there = db.find(old)
    # A view may keep the old name alive for the application.
    if old == new or (there and not there.is_view and there.name == rename.old_name):
        raise DqError(f"{source} still has the table {old}; {_FIRST}")
    if not (table := db.find(new)):
        raise DqError(f"{source} has no table {new!r}{did_you_mean(new, db.table_names())}")
    return replace(rename, to=new), table


def _of_column(
    runner: Runner, source: str, suites: list[Suite], rename: Rename, table: Table
) -> Rename:
    """With both names as the database spelled them, as they are so inside digests."""
    old, place = rename.old_name, f"{source}.{table.name}"
    columns = {column.name.lower(): column for column in table.declared}
    there, new = columns.get(old.lower()), columns.get(rename.to.lower())
    # A generated column may keep the old name alive for the application.
    if there and (there.name == old if there is new else not there.is_generated):
        later = "; if that is a new one, rename before it is added" if new else ""
        raise DqError(f"{place} still has the column {old}; {_FIRST}{later}")
    if not new:
        raise DqError(f"{place} has no column {rename.to!r}{did_you_mean(rename.to, table.fields)}")
    suites = [suite for suite in suites if rename.is_of(source, suite.table)]
    shapes: list[Collection[str]] = [
        *map(listed_columns, suites),
        Record.read(runner.project.folder_of(source)).of(rename.table).columns,
        *(s.columns for s in runner.privacy.shapes(source) if rename.is_of(source, s.table)),
    ]
    shapes = [each for each in shapes if is_among(old, each)]
    # A column may have been added beside the old one, to take its values.
    others = [name for name in table.fields if shapes and not is_among(name, shapes[-1])]
    if others and new.name in shapes[-1]:
        raise DqError(f"{place} had both {old} and {new.name}; new there: {', '.join(others)}")
    written = (
        name for suite in suites for c in suite.checks for name in named_columns(c.arguments)
    )
    spellings = [old, *written, *(name for shape in shapes for name in shape)]
    *_, old = (name for name in spellings if name.lower() == old.lower() and name != new.name)
    return replace(rename, column=old, to=new.name)


def _assert_not_done(runner: Runner, source: str, rename: Rename) -> None:
    """Once more would swap the names back."""
    for earlier in reversed(runner.project.renames):
        if source not in earlier.sources or bool(earlier.column) != bool(rename.column):
            continue
        if rename.column and not earlier.is_of(source, rename.table):
            continue
        if earlier.new_name == rename.old_name:
            return
        if earlier.old_name == rename.old_name:
            raise DqError(f"{earlier.old_name} was renamed to {earlier.new_name} already")
