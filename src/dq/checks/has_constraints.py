"""The `has_constraints` check: the table still has the keys and rules that guard its rows."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from dq.checks.base.arguments import Arguments, Names
from dq.checks.base.finding import Finding, Measuring
from dq.checks.base.registry import Reach, always, kind
from dq.checks.base.scope import Scope
from dq.db.schema import ForeignKey
from dq.db.session import Session
from dq.db.table import Table
from dq.model.errors import DqError
from dq.model.wording import listed
from dq.project.suites.syntax import Options, ShortName
from dq.project.yaml_file import as_list

WITH_TRANSACTIONS = {"innodb", "rocksdb", "ndbcluster"}


class _HasConstraints(Options):
    primary_key: Names = Field([], description="Its columns.")
    unique: list[Names] = Field([], description="The columns of each unique key.")
    not_null: Names = Field([], description="The columns that refuse NULL.")
    foreign_keys: dict[str, Names] = Field(
        {}, description="For a column, or several with commas, the table.column of each parent."
    )
    checks: Names = Field([], description="The names of CHECK constraints.")
    engine: str | None = Field(None, description="Default: any that has transactions, as InnoDB.")


def _check_any(arguments: Arguments) -> None:
    if not any(
        arguments.get(key)
        for key in _HasConstraints.model_fields.keys() - Options.model_fields.keys()
    ):
        raise DqError("name a constraint, as in `has_constraints: {primary_key: [id]}`")


@kind(
    "expect_table_to_have_constraints",
    "The table must keep its constraints[primary_key?; the primary key {primary_key}]"
    "[unique?; the unique keys {unique}][not_null?; NOT NULL on {not_null}]"
    "[foreign_keys?; the foreign keys {foreign_keys}][checks?; the checks {checks}]",
    "primary_key",
    short=ShortName("has_constraints", _HasConstraints, "No key or rule of the table was dropped."),
    check=_check_any,
    reach=Reach.ROW,
    on_changes=always,
    naming_columns=("primary_key", "unique", "not_null", "foreign_keys"),
    naming_parents=("foreign_keys",),
    reads_values=False,
    reads_apart=True,
)
def has_constraints(scope: Scope) -> Measuring:
    yield ()
    if scope.batch.table.is_view or not scope.db.tracks_changes:
        raise DqError("only a table of MySQL, MariaDB, PostgreSQL or SQLite has constraints")
    losses = list(_losses(scope.db, scope.batch.table, scope.arguments))
    return Finding(not losses, note=f"it has lost {'; '.join(losses)}" if losses else None)


def spelled(key: ForeignKey) -> tuple[str, list[str]]:
    """As a suite writes it."""
    table = ".".join(filter(None, [key.parent.schema, key.parent.table]))
    return ", ".join(key.child.columns), [f"{table}.{name}" for name in key.parent.columns]


def _losses(db: Session, table: Table, wanted: Arguments) -> Iterator[str]:
    primary = [index.columns for index in table.indexes if index.is_primary]
    if wanted["primary_key"] and _set(wanted["primary_key"]) not in map(_set, primary):
        yield f"the primary key ({', '.join(wanted['primary_key'])})"
    for columns in map(as_list, wanted["unique"]):
        # A key on fewer columns is a stricter one.
        if not any(_set(key.columns) <= _set(columns) for key in table.unique_keys):
            yield f"the unique key ({', '.join(columns)})"
    required = _set(column.name for column in table.declared if not column.nullable)
    if nullable := [name for name in wanted["not_null"] if name.lower() not in required]:
        yield f"NOT NULL on {listed(nullable)}"
    keys = [*map(spelled, db.foreign_keys(table))] if wanted["foreign_keys"] else []
    for columns, parents in wanted["foreign_keys"].items():
        there = (_set(to) for ours, to in keys if _set(ours.split(",")) == _set(columns.split(",")))
        if not _set(as_list(parents)) <= set[str]().union(*there):
            yield f"the foreign key ({columns}) to {', '.join(as_list(parents))}"
    checks = _set(db.check_constraints(table)) if wanted["checks"] else set()
    if lost := [name for name in wanted["checks"] if name.lower() not in checks]:
        yield f"the CHECK {listed(lost)}"
    if table.engine and table.engine.lower() not in {
        *WITH_TRANSACTIONS,
        *_set([wanted["engine"] or ""]),
    }:
        yield f"its engine: it is now {table.engine}, which has no transactions and no foreign keys"


def _set(names: Iterable[str]) -> set[str]:
    return {name.strip().lower() for name in names}
