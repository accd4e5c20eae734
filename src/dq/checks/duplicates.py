"""Rules that compare a row with other rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import sqlalchemy as sa
from pydantic import Field

from dq.checks.base.arguments import Arguments, Collated, EachValue
from dq.checks.base.collecting import Collector
from dq.checks.base.common import is_above, not_ignored, row_verdict
from dq.checks.base.finding import Measuring
from dq.checks.base.registry import Cost, Reach, kind
from dq.checks.base.scope import Scope, is_not_true
from dq.db.column import Column, Sql
from dq.db.schema import Family
from dq.db.table import select
from dq.model.errors import DqError
from dq.model.row_ids import MAX_REMEMBERED
from dq.project.suites.syntax import ShortName

# So many repeated values are looked up one by one. Knowing where they lie makes that cheap.
_FEW_GROUPS, _FEW_PLACED_GROUPS = 10, 200
# The rows of a pair are its first and its last, and need no search.
_MOST_PAIRS = 10_000


class _Unique(EachValue, Collated):
    ignore_case: bool = Field(False, description="Ann repeats ann. Accents still count.")


_unique = partial(
    kind,
    reach=Reach.SAME_VALUE,
    on_changes=lambda scope, _: is_proved_by_key(scope) or bool(_indexed(scope)),
    beyond_gx=("ignore_case", "use_collation"),
    cost=Cost.QUERY,
    is_proved=lambda scope: is_proved_by_key(scope),
)


@_unique(
    "expect_column_values_to_be_unique",
    "{column} must be unique[ignore_case?, in any letter case]",
    short=ShortName("unique", _Unique, "No value is repeated."),
)
@_unique(
    "expect_compound_columns_to_be_unique",
    "{column_list} must be unique together[ignore_case?, in any letter case]",
    "column_list",
)
def unique(scope: Scope) -> Measuring:
    single = "column" in scope.arguments
    checked = scope.column.present if single else not_ignored(scope)
    (total,) = yield (scope.count_values(scope.column) if single else scope.count(checked),)
    if not total or is_proved_by_key(scope):
        return row_verdict(scope, 0, total)

    if scope.batch.only is not None:
        scope = _with_rows_of_the_same_value(scope, scope.batch.only)
    keys = [*(_key(column, scope.arguments) for column in scope.columns), *scope.period]
    place = scope.batch.numeric_key
    size, *figures = _repeated(scope, checked, keys, place).c
    few, most = (_FEW_GROUPS,) * 2 if place is None else (_FEW_PLACED_GROUPS, _MOST_PAIRS)
    groups = scope.db.rows(select(sa.func.sum(size).over(), size, *figures).limit(most + 1))
    bad = int(groups[0][0]) if groups else 0
    if not bad:
        return row_verdict(scope, 0, total)

    def in_group(values: Sequence[Sql]) -> Sql:
        same = [scope.column.same(key, value) for key, value in zip(keys, values, strict=False)]
        # Knowing where a group's rows lie saves another pass over the table.
        near = (
            [place.between(values[-2], values[-1])]
            if place is not None and values[len(keys) :]
            else []
        )
        return sa.and_(*near, *same)

    collected = Collector(scope)
    groups = groups[:few] if bad > MAX_REMEMBERED else groups
    sought = [group[2:] for group in groups if place is None or group[1] > 2]
    if len(groups) <= most and len(sought) <= few:
        found = [in_group([*map(_bound, values)]) for values in sought]
        if place is not None and len(sought) < len(groups):
            found.append(place.in_([n for g in groups if g[1] == 2 for n in g[-2:]]))
        collected.read(scope.select(*collected.parts).where(checked, sa.or_(*found)), bad)
    else:
        rows = list(scope.for_sorting(*keys, *collected.parts, where=checked).c)
        alike = sa.func.count().over(partition_by=rows[: len(keys)])
        size, *parts = select(alike, *rows[len(keys) :]).subquery("dq_counted").c
        collected.read(select(*parts).where(size > 1), bad)
    repeated = _repeated(scope.on_every_row(), checked, keys, None)
    is_repeated = sa.exists().where(in_group(list(repeated.c)[1:])).correlate_except(repeated)
    return row_verdict(scope, bad, total, checked & is_repeated, collected=collected)


@kind(
    "expect_column_values_to_be_increasing",
    "{column} must [strictly?rise|never fall] from one row to the next",
    cost=Cost.QUERY,
    portable=True,
)
def increasing(scope: Scope) -> Measuring:
    return _in_order(scope, falling=False)


@kind(
    "expect_column_values_to_be_decreasing",
    "{column} must [strictly?fall|never rise] from one row to the next",
    cost=Cost.QUERY,
    portable=True,
)
def decreasing(scope: Scope) -> Measuring:
    return _in_order(scope, falling=True)


def _in_order(scope: Scope, falling: bool) -> Measuring:
    column, keys = scope.column, [key.stored for key in scope.batch.table.keys]
    if not keys:
        raise DqError("rows are taken in the order of the primary key, and this table has none")
    (total,) = yield (scope.count_values(column),)
    if column.family is Family.JSON:
        column = column.as_text()
    collected = Collector(scope)
    value, *others = scope.for_sorting(
        column.stored, *keys, *collected.parts, where=scope.column.present
    ).c
    order = others[: len(keys)]
    first = sa.func.row_number().over(order_by=order) == 1
    pairs = select(first, value, sa.func.lag(value).over(order_by=order), *others)
    is_first, this, before, *rest = pairs.subquery("dq_pairs").c
    later, earlier = replace(column, stored=this), replace(column, stored=before)
    if falling:
        later, earlier = earlier, later
    bad = is_not_true(is_first | is_above(later, earlier, not scope.arguments["strictly"]))
    ((count,),) = scope.db.rows(select(sa.func.count()).where(bad))
    if count:
        collected.read(select(*rest[len(keys) :]).where(bad).order_by(*rest[: len(keys)]), count)
    condition = sa.tuple_(*keys).in_(select(*rest[: len(keys)]).where(bad))
    return row_verdict(scope, count, total, condition, collected=collected)


def _key(column: Column, arguments: Arguments) -> Sql:
    if arguments.get("ignore_case"):
        return column.key_in_any_case
    return column.key_by_collation if arguments.get("use_collation") else column.key


def is_proved_by_key(scope: Scope) -> bool:
    """Whether the schema leaves a check of uniqueness nothing to find."""
    arguments = scope.arguments
    columns = (c for c in scope.columns if not (arguments.get("ignore_case") and c.has_case))
    skips_nulls = "column" in arguments or arguments.get("ignore_row_if") == "any_value_is_missing"
    return scope.batch.table.cannot_repeat(columns, nulls_count=not skips_nulls)


def shared_by_repeats(scope: Scope) -> list[Column]:
    """The columns in which SQL's own = finds at least the rows that repeat a row."""
    if scope.arguments.get("ignore_case"):
        return []
    # In a compound key, NULL equals NULL.
    return [c for c in scope.columns if not c.path and (c.never_null or len(scope.columns) == 1)]


def _indexed(scope: Scope) -> Column | None:
    def is_usable(column: Column) -> bool:
        # A lookup in local time can miss the hour that comes twice.
        is_plain = column.family is not Family.JSON and not column.declared.zoned
        return column.is_indexed and is_plain and column.always_on(column.scale)

    return next(filter(is_usable, shared_by_repeats(scope)), None)


def _with_rows_of_the_same_value(scope: Scope, changed: Sql) -> Scope:
    """A changed row may repeat one that did not change."""
    column = _indexed(scope)
    assert column
    values = sa.select(column.stored).where(changed).correlate(None)
    return replace(scope, batch=replace(scope.batch, only=column.stored.in_(values)))


def _repeated(scope: Scope, checked: Sql, keys: list[Sql], place: Sql | None) -> sa.Subquery:
    """A row for each repeated value: how often it occurs, its keys, its first and last place."""
    rows = list(scope.for_sorting(*keys, *([] if place is None else [place]), where=checked).c)
    span: list[Sql] = [] if place is None else [sa.Function(e, rows[-1]) for e in ("MIN", "MAX")]
    labels = [key.label(f"dq_key{n}") for n, key in enumerate(rows[: len(keys)])]
    size = sa.func.count()
    groups = sa.select(size.label("dq_rows"), *labels, *span)
    groups = groups.group_by(*(sa.literal_column(label.name) for label in labels)).having(size > 1)
    return groups.prefix_with(scope.db.grouping_hint).correlate(None).subquery("dq_repeated")


def _bound(fetched: object) -> Sql:
    """A value handed back to the driver as it came."""
    return sa.bindparam(None, fetched, type_=sa.types.NullType())
