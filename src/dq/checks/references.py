"""The `references` check: each row has a parent."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BeforeValidator, Field, model_validator

from dq.checks.base.arguments import Arguments, Collated, EachRow
from dq.checks.base.collecting import Collector
from dq.checks.base.common import aligned, each_row, each_value, row_verdict
from dq.checks.base.finding import Measuring
from dq.checks.base.registry import Cost, row_kind
from dq.checks.base.scope import Scope, users_condition
from dq.db.column import Match, Sql, is_among_by_collation, is_collated
from dq.db.errors import QueryError
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.model.errors import DqError
from dq.model.names import named_columns, named_parents
from dq.model.row_ids import MAX_REMEMBERED
from dq.project.suites.syntax import ShortName, SqlPart
from dq.project.yaml_file import as_list

_OF_ONE = "expect_column_values_to_have_a_parent"
_OF_SEVERAL = "expect_compound_columns_to_have_a_parent"
_MIX_OF_COLLATIONS = "(error 1267)"


class _References(EachRow, Collated, validate_by_name=True):
    column: str | None = None
    column_list: Annotated[list[str] | None, BeforeValidator(as_list)] = Field(
        None, alias="columns", description="Where the key has several."
    )
    to: str | list[str] = Field(description="The parent, as table.column, for each column.")
    to_where: str | None = Field(None, description="A SQL condition: only these rows are parents.")

    @model_validator(mode="before")
    @classmethod
    def _one_is_no_list(cls, written: dict[str, Any]) -> dict[str, Any]:
        """So that a check is the same one, however it is written."""
        written = dict(written)
        if len(as_list(written.get("columns"))) == 1 and "column" not in written:
            (written["column"],) = as_list(written.pop("columns"))
        if len(as_list(written.get("to"))) == 1:
            (written["to"],) = as_list(written["to"])
        return written

    def chosen_kind(self) -> str:
        return _OF_SEVERAL if self.column_list else _OF_ONE


def _check_parent(arguments: Arguments) -> None:
    columns, parents = named_columns(arguments), named_parents(arguments)
    if not columns or (arguments.get("column") and arguments.get("column_list")):
        raise DqError("give either `column` or `columns`")
    if any("." not in parent.strip(".") for parent in parents):
        raise DqError("to: write the parent as table.column")
    if len(parents) != len(columns):
        raise DqError(f"to: give one table.column for each of {', '.join(columns)}, in that order")
    if len({parent.partition(".")[0] for parent in parents}) > 1:
        raise DqError("to: the columns must be of one table")


_kind = partial(
    row_kind,
    lone="to",
    short=ShortName("references", _References, "Each value is in another table's column."),
    sql={"to_where": SqlPart.OTHERS_CONDITION},
    refers=True,
    naming_columns=("columns",),
    naming_parents=("to",),
    check=_check_parent,
    portable=True,
    cost=Cost.QUERY,
    # A parent may have gone.
    on_changes=None,
)


@_kind(_OF_ONE, "{column} must be present in {to}[to_where?, where {to_where}]")
@_kind(_OF_SEVERAL, "{column_list} must be present together in {to}[to_where?, where {to_where}]")
def references(scope: Scope) -> Measuring:
    """As with a foreign key, a row with a NULL in any of the columns needs no parent."""
    good, checked = has_parent(scope), needs_parent(scope)
    if scope.db.joins_only_in_where:
        return (yield from _by_join(scope, good, checked))
    return (
        yield from each_row(scope, good, checked) if scope.columns[1:] else each_value(scope, good)
    )


def needs_parent(scope: Scope) -> Sql:
    return sa.and_(*(column.present for column in scope.columns))


def has_parent(scope: Scope) -> Sql:
    lens, to_where = scope.batch.lens, scope.arguments.get("to_where")
    table, names = parent_of(scope.db, scope.arguments)
    rows = _only(scope.db, lens.of(table), to_where and lens.redirected(to_where))
    parents = rows.aliased("dq_parent")
    matches = list(map(aligned, scope.columns, map(parents.column, names)))
    if scope.arguments.get("use_collation") and any(map(is_collated, matches)):
        return _by_collation(scope, matches)
    return scope.db.is_among(parents, *matches)


def _by_collation(scope: Scope, matches: list[Match]) -> Sql:
    found = is_among_by_collation(matches)
    for match in filter(is_collated, matches):
        ours, theirs = (column.declared.collation for column in match[:2])
        if ours == theirs:
            continue
        # The server takes some pairs, such as a _bin beside a _ci.
        try:
            scope.db.probe(scope.db.as_typed(scope.select(is_among_by_collation([match]))))
        except QueryError as error:
            if _MIX_OF_COLLATIONS not in str(error):
                raise
            raise DqError(
                f"{match[0].name} has the collation {ours} and its parent has {theirs}, which the "
                "server cannot compare; give both the same, or take out `use_collation` to "
                "compare exactly"
            ) from None
    return found


def _by_join(scope: Scope, has_parent: Sql, checked: Sql) -> Measuring:
    (total,) = yield (scope.count(checked),)
    is_orphan = checked & ~has_parent
    ((bad,),) = scope.db.rows(scope.select(sa.func.count()).where(is_orphan))
    collected = Collector(scope)
    if bad:
        rows = scope.select(*collected.parts).where(is_orphan)
        # Past that, only a few are read, and to have those in order the server would not join.
        order = scope.batch.numeric_key if bad <= MAX_REMEMBERED else None
        collected.read(rows.order_by(order), bad)
    return row_verdict(scope, bad, total, is_orphan, collected=collected)


def parent_of(db: Snapshot, arguments: Arguments) -> tuple[Table, list[str]]:
    split = [db.split_column(parent) for parent in named_parents(arguments)]
    if len({table for table, _ in split}) > 1:
        raise DqError("to: the columns must be of one table")
    return db.table(split[0][0]), [column for _, column in split]


def _only(db: Snapshot, table: Table, where: str | None) -> Table:
    if not where:
        return table
    every = (column.label(column.name) for column in table.sql.c)
    rows = sa.select(*every).where(*users_condition(where))
    # Within the check's query, a column that the parent lacks would be taken from the child.
    db.probe(db.as_typed(rows))
    return replace(table, query=db.as_typed(rows))
