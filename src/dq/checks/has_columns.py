"""The `has_columns` check: a migration may add and widen, but not drop or narrow."""

from pydantic import Field

from dq.checks.base.arguments import Arguments
from dq.checks.base.finding import Finding, Measuring
from dq.checks.base.registry import Reach, always, kind
from dq.checks.base.scope import Scope
from dq.db.capacity import narrowing, written_type
from dq.db.schema import Declared
from dq.model.errors import DqError
from dq.project.suites.syntax import Options, ShortName


class _HasColumns(Options):
    types: dict[str, str | None] = Field(
        description="Each column, and the type that it must have at least. null is any type."
    )


def _check_types(arguments: Arguments) -> None:
    if not arguments["types"]:
        raise DqError("with no column in `types` the check could never fail")


@kind(
    "expect_table_columns_to_hold_their_types",
    "These columns must exist, with these types or wider ones: {types}",
    "types",
    short=ShortName("has_columns", _HasColumns, "No column was dropped, and no type narrowed."),
    check=_check_types,
    reach=Reach.ROW,
    on_changes=always,
    naming_columns=("types",),
    portable=True,
    reads_values=False,
)
def has_columns(scope: Scope) -> Measuring:
    yield ()
    table, types = scope.batch.table, scope.arguments["types"]
    actual = {column.name.lower(): column for column in table.declared} | table.fields
    found = {name: actual.get(name) or actual.get(name.lower()) for name in types}
    missing = ", ".join(name for name, column in found.items() if not column)
    if missing and table.is_partly_granted:
        raise DqError(f"this login does not see {missing}; grant it SELECT on the table")
    faults = [f"missing: {missing}"] if missing else []
    faults += filter(None, (narrowed(types[name], c) for name, c in found.items() if c))
    return Finding(not faults, note="; ".join(faults) or None)


def narrowed(before: str | None, column: Declared) -> str | None:
    """In words that leave out the members of an ENUM, which may be sensitive."""
    if not before or not (loss := narrowing(before, column)):
        return None
    old, new = (t.partition("('")[0] for t in (before, written_type(column)))
    return f"{column.name} went from {old} to {new} ({loss})"
