"""What the tests of dbt, dbt_utils and dbt_expectations mean. Each takes its macro's arguments."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Literal, NamedTuple, TypeVar

from pydantic import ConfigDict, InstanceOf, validate_call

from dq.db.adapter import Adapter
from dq.importers.common import (
    EXACT_COPY,
    FREE_NAMES,
    Range,
    bracketed,
    check,
    differing,
    figure_within,
    given,
    is_name,
    name_in,
    never_false,
    only_where,
    repeated,
)
from dq.model.errors import DqError
from dq.profile.draft import Proposal

Value = bool | int | Decimal | str | None
Bound = int | Decimal | str | None
Period = Literal["second", "minute", "hour", "day", "week"]
Checks = Proposal | list[Proposal]
Translate = TypeVar("Translate", bound=Callable[..., Checks])


class Macro(NamedTuple):
    translate: Callable[..., Checks]
    counts_rows: bool
    """Whether dbt's number of failures is our number of bad rows."""


MACROS: dict[str, Macro] = {}
# The conditions that a macro joins to its own without brackets.
PASTED = {
    "relationships_where": ["from_condition", "to_condition"],
    "expect_column_values_to_be_unique": ["row_condition"],
    "expect_compound_columns_to_be_unique": ["row_condition"],
    "expect_row_values_to_have_recent_data": ["row_condition"],
}
_TRUTHS = {"true", "false", "t", "f", "yes", "no", "y", "n", "on", "off"}
_validated = validate_call(config=ConfigDict(coerce_numbers_to_str=True))


def _macro(*names: str, counts_rows: bool = False) -> Callable[[Translate], Translate]:
    def register(translate: Translate) -> Translate:
        MACROS.update(dict.fromkeys(names, Macro(_validated(translate), counts_rows)))
        return translate

    return register


@_macro("not_null", "expect_column_values_to_not_be_null", counts_rows=True)
def _not_null(column_name: str) -> Proposal:
    if is_name(column_name):
        return check("not_null", column_name)
    return check("holds", condition=f"({column_name}) IS NOT NULL")


@_macro("expect_column_values_to_be_null", counts_rows=True)
def _null(column_name: str) -> Proposal:
    return check("expect_column_values_to_be_null", column_name)


@_macro("unique", "expect_column_values_to_be_unique")
def _unique(column_name: str) -> Proposal:
    return check("unique", column_name) if is_name(column_name) else _repeated_values(column_name)


def _repeated_values(column_name: str) -> Proposal:
    query = repeated([column_name], f"({column_name}) IS NOT NULL")
    return check("sql", name=f"{column_name} is unique", query=query)


@_macro("unique_combination_of_columns")
def _unique_together(combination_of_columns: list[str], quote_columns: bool = False) -> Proposal:
    return _compound(combination_of_columns, quote_columns, "never")


@_macro("expect_compound_columns_to_be_unique")
def _compound(
    column_list: list[str],
    quote_columns: bool = False,
    ignore_row_if: str = "all_values_are_missing",
) -> Proposal:
    are_columns = quote_columns or (len(column_list) > 1 and all(map(is_name, column_list)))
    if ignore_row_if == "never" and not are_columns:
        return check("sql", name=f"{', '.join(column_list)} is unique", query=repeated(column_list))
    names = column_list if quote_columns else list(map(name_in, column_list))
    kind = "expect_compound_columns_to_be_unique"
    return check(kind, column_list=names, ignore_row_if=ignore_row_if)


def _members(values: list[Value], quote: bool) -> list[Value]:
    """Unless dbt puts quotes around it, text is SQL."""

    def literal(sql: str) -> Value:
        if not (match := re.fullmatch(r"'([^'\\]*)'|(-?\d+\.?\d*)|(?i:(true)|false)", sql)):
            raise DqError(f"{sql} is SQL, and not a value")
        return Decimal(match[2]) if match[2] else bool(match[3]) if match[1] is None else match[1]

    if quote:
        return [_quoted(each).replace("''", "'") for each in values]
    return [literal(each) if isinstance(each, str) else each for each in values if each is not None]


def _quoted(value: Value) -> str:
    """What stands between dbt's quotes."""
    return str(float(value) if isinstance(value, Decimal) else value)


def _listed(values: list[Value], quote: bool) -> str:
    return ", ".join(f"'{_quoted(value)}'" if quote else str(value) for value in values)


def _needs_sql(values: list[Value], quote: bool) -> bool:
    """The column's type decides what 'True' or 't' is, and whether a space at the end counts."""
    texts = [str(value).lower() for value in values]
    is_odd = any(isinstance(value, bool) or str(value).endswith(" ") for value in values)
    return quote and (is_odd or _TRUTHS.issuperset(texts))


@_macro("accepted_values")
def _accepted(column_name: str, values: list[Value], quote: bool = True) -> Proposal:
    if _needs_sql(values, quote):
        return never_false(f"{column_name} IN ({_listed(values, quote)})")
    return check("in_set", column_name, value_set=_members(values, quote))


def _unaccepted_values(column_name: str, values: list[Value], quote: bool = True) -> Proposal:
    listed = _listed(values, quote)
    query = f"SELECT DISTINCT {column_name} FROM {{batch}} WHERE {column_name} NOT IN ({listed})"
    return check("sql", name=f"{column_name} has accepted values", query=query)


# dbt counts the bad values of these, so a threshold needs a query with a row for each.
BY_VALUE: dict[str, Macro] = {
    "unique": Macro(_validated(_repeated_values), True),
    "accepted_values": Macro(_validated(_unaccepted_values), True),
}


@_macro("expect_column_values_to_be_in_set")
def _in_set(column_name: str, value_set: list[Value], quote_values: bool = True) -> Checks:
    # Its outer join finds no partner for NULL.
    return [_accepted(column_name, value_set, quote_values), _not_null(column_name)]


@_macro("not_accepted_values")
def _not_accepted(column_name: str, values: list[Value], quote: bool = True) -> Proposal:
    if _needs_sql(values, quote):
        return never_false(f"{column_name} NOT IN ({_listed(values, quote)})")
    kind = "expect_column_values_to_not_be_in_set"
    return check(kind, column_name, value_set=_members(values, quote))


@_macro("expect_column_values_to_not_be_in_set", counts_rows=True)
def _not_in_set(column_name: str, value_set: list[Value], quote_values: bool = True) -> Proposal:
    return _not_accepted(column_name, value_set, quote_values)


@_macro("relationships", "relationships_where", counts_rows=True)
def _relationships(
    column_name: str,
    to: str,
    field: str,
    from_condition: str | None = None,
    to_condition: str | None = None,
) -> Proposal:
    parent = f"{to}.{name_in(field)}"
    references = check("references", column_name, to=parent, to_where=to_condition)
    return only_where(references, from_condition)


@_macro("expression_is_true", counts_rows=True)
def _expression(expression: str, column_name: str = "") -> Proposal:
    return never_false(f"{column_name} {expression}")


@_macro("dbt_expectations.expression_is_true", counts_rows=True)
def _expression_or_aggregate(
    expression: str,
    test_condition: str = "= true",
    group_by_columns: list[str] | None = None,
    column_name: str = "",
) -> Proposal:
    if column_name:
        raise DqError("dbt takes this test only on a model, and not on a column")
    groups = ", ".join(group_by_columns or [])
    shown = ", ".join(filter(None, [groups, f"{bracketed(expression)} AS figure"]))
    query = f"SELECT {shown} FROM {{batch}}" + (f" GROUP BY {groups}" if groups else "")
    outside = f"SELECT * FROM ({query}) figures WHERE NOT (figure {test_condition})"
    return check("sql", name=" ".join(expression.split()), query=outside)


@_macro("not_empty_string", counts_rows=True)
def _not_empty(column_name: str, trim_whitespace: bool = True) -> Proposal:
    if trim_whitespace:
        return check("matches", column_name, regex="[^ ]", name="not empty")
    return check("length", column_name, min_value=1)


@_macro("expect_column_values_to_be_between", counts_rows=True)
def _between(
    column_name: str, min_value: Bound = None, max_value: Bound = None, strictly: bool = False
) -> Proposal:
    good = Range(min_value, max_value, strictly, strictly)
    if good.is_whole and is_name(column_name):
        return check("between", column_name, **good.bounds)
    return never_false(good.holding(column_name))


@_macro("accepted_range", counts_rows=True)
def _range(
    column_name: str, min_value: Bound = None, max_value: Bound = None, inclusive: bool = True
) -> Proposal:
    return _between(column_name, min_value, max_value, not inclusive)


@_macro("expect_column_value_lengths_to_be_between", counts_rows=True)
def _lengths(
    column_name: str,
    min_value: int | None = None,
    max_value: int | None = None,
    strictly: bool = False,
) -> Proposal:
    return check("length", column_name, **Range(min_value, max_value, strictly, strictly).bounds)


@_macro("expect_column_value_lengths_to_equal", counts_rows=True)
def _length(column_name: str, value: int) -> Proposal:
    return _lengths(column_name, value, value)


@_macro("expect_column_pair_values_A_to_be_greater_than_B", counts_rows=True)
def _greater(column_A: str, column_B: str, or_equal: bool = False) -> Proposal:
    return never_false(f"{column_A} {'>=' if or_equal else '>'} {column_B}")


@_macro("expect_column_pair_values_to_be_equal", counts_rows=True)
def _equal(column_A: str, column_B: str) -> Proposal:
    return never_false(f"{column_A} = {column_B}")


def _patterns(verb: str) -> None:
    prefix = f"expect_column_values_to_{verb}"

    @_macro(f"{prefix}_regex", counts_rows=True)
    def regex(
        adapter: InstanceOf[Adapter],
        column_name: str,
        regex: str,
        is_raw: bool = False,
        flags: Literal["", "i"] = "",
    ) -> Proposal:
        if adapter.dialect == "postgres":
            # Its patterns are not dq's: \b is a backspace. And the macro finds no match in NULL.
            found = f"{bracketed(column_name)} ~{'*' if flags else ''} '{regex}'"
            condition = found if verb == "match" else f"({found}) IS NOT TRUE"
            return check("holds", condition=condition)
        if "\\\\" in regex and not is_raw:
            raise DqError("databases differ on a doubled backslash; write it once, with is_raw")
        pattern = ("(?i)" if flags else "") + regex.replace("''", "'")
        kind = "matches" if verb == "match" else f"{prefix}_regex"
        return check(kind, column_name, regex=pattern)

    @_macro(f"{prefix}_like_pattern", counts_rows=True)
    def like(column_name: str, like_pattern: str) -> Proposal:
        operator = "LIKE" if verb == "match" else "NOT LIKE"
        return never_false(f"{column_name} {operator} '{like_pattern}'")


def _aggregate(name: str, sql: str, kind: str | None = None) -> None:
    @_macro(name)
    def between(
        column_name: str = "",
        min_value: Bound = None,
        max_value: Bound = None,
        group_by: list[str] | None = None,
        strictly: bool = False,
    ) -> Proposal:
        good = Range(min_value, max_value, strictly, strictly)
        if "{0}" in sql and not column_name:
            raise DqError("column_name is missing")
        if group_by or not good.is_whole:
            figure = sql.format(column_name)
            return figure_within(figure, good, good.holding(figure), group_by)
        if kind:
            return check(kind, **good.bounds)
        # An aggregate of no values is NULL, which passes in dbt.
        return check(name, column_name, **good.bounds, allow_empty=True)


_patterns("match")
_patterns("not_match")
_aggregate("expect_table_row_count_to_be_between", "COUNT(*)", "row_count")
_aggregate("expect_column_min_to_be_between", "MIN({0})")
_aggregate("expect_column_max_to_be_between", "MAX({0})")
_aggregate("expect_column_sum_to_be_between", "SUM({0})")
_aggregate("expect_column_mean_to_be_between", "AVG({0})")
_aggregate(
    "expect_column_proportion_of_unique_values_to_be_between",
    "COALESCE(1e0 * COUNT(DISTINCT {0}) / NULLIF(COUNT({0}), 0), 1)",
)


@_macro("expect_table_row_count_to_equal")
def _row_count(value: int) -> Proposal:
    return check("row_count", min_value=value, max_value=value)


@_macro("equal_rowcount")
def _equal_rowcount(compare_model: str) -> Proposal:
    return differing(_same_count(compare_model), "dq fails when one table is empty, and dbt passes")


def _same_count(compare_model: str) -> Proposal:
    return check("expect_table_row_count_to_equal_other_table", other_table_name=compare_model)


@_macro("expect_table_row_count_to_equal_other_table")
def _same_count_where(
    compare_model: str, row_condition: str | None = None, compare_row_condition: str | None = None
) -> Proposal:
    if not (theirs := compare_row_condition or row_condition):
        return _same_count(compare_model)
    other = f"(SELECT COUNT(*) FROM {compare_model} WHERE {bracketed(theirs)})"
    same = figure_within("COUNT(*)", Range(other, other), f"as many rows as {compare_model}")
    return only_where(same, row_condition)


@_macro("equality")
def _equality(
    compare_model: str,
    source: str,
    keys: list[str],
    compare_columns: list[str] | None = None,
    exclude_columns: list[str] | None = None,
    to_where: str | None = None,
) -> Proposal:
    """dbt matches whole rows, which comes to the same as by a key that is among those compared."""
    wanted, ignored = ([*map(name_in, each or [])] for each in (compare_columns, exclude_columns))
    compared = (
        key for key in map(name_in, keys) if key in (wanted or [key]) and key not in ignored
    )
    if not (key := next(compared, None)):
        raise DqError(
            "same_as needs a key: test one of the compared columns for unique and not_null"
        )
    same = check("same_as", to=f"{source}.{compare_model}", key=key, lag="0s")
    same = given(same, columns=wanted or None, ignore=ignored or None, to_where=to_where)
    return differing(same, EXACT_COPY)


@_macro("expect_column_distinct_count_to_equal")
def _distinct(column_name: str, value: int, group_by: list[str] | None = None) -> Proposal:
    name = f"{column_name} has {value} values"
    return figure_within(f"COUNT(DISTINCT {column_name})", Range(value, value), name, group_by)


@_macro("at_least_one")
def _at_least_one(column_name: str, group_by_columns: list[str] | None = None) -> Proposal:
    name = f"{column_name} has a value"
    return figure_within(f"COUNT({column_name})", Range(1), name, group_by_columns)


@_macro("not_constant")
def _not_constant(column_name: str, group_by_columns: list[str] | None = None) -> Proposal:
    good, name = Range(1, 1, outside=True), f"{column_name} is not constant"
    return figure_within(f"COUNT(DISTINCT {column_name})", good, name, group_by_columns)


@_macro("not_null_proportion")
def _proportion(
    column_name: str,
    at_least: Decimal,
    at_most: Decimal = Decimal(1),
    group_by_columns: list[str] | None = None,
) -> Proposal:
    if at_least and at_most == 1 and not group_by_columns:
        return given(_not_null(column_name), mostly=at_least)
    share, name = f"1e0 * COUNT({column_name}) / NULLIF(COUNT(*), 0)", f"{column_name} is filled"
    return figure_within(share, Range(at_least, at_most), name, group_by_columns)


def _fresh(column: str, count: int, period: Period) -> Proposal:
    return check("fresh", column, max_age=f"{count}{period[0]}")


@_macro("expect_row_values_to_have_recent_data")
def _recent(column_name: str, datepart: Period, interval: int) -> Proposal:
    difference = "fresh ends as an error while several values are up to a day ahead"
    return differing(_fresh(column_name, interval, datepart), difference)


@_macro("recency")
def _recency(field: str, datepart: Period, interval: int) -> Proposal:
    return given(_fresh(field, interval, datepart), allow_future=True, allow_empty=True)


@_macro("source freshness")
def _freshness(loaded_at_field: str, count: int, period: Period) -> Proposal:
    cast = re.fullmatch(r"(?i)(\w+)::timestamp|cast\((\w+) as timestamp\)", loaded_at_field)
    column = (cast[1] or cast[2]) if cast else loaded_at_field
    return given(_fresh(column, count, period), time_zone="UTC", allow_future=True)


@_macro("expect_column_to_exist")
def _exists(column_name: str) -> Proposal:
    return check("expect_column_to_exist", column_name)


@_macro("expect_column_values_to_be_of_type")
def _of_type(column_name: str, column_type: str) -> Proposal:
    kind = "expect_column_values_to_be_of_type"
    return differing(check(kind, column_name, type_=column_type), FREE_NAMES)


@_macro("expect_column_values_to_be_in_type_list")
def _of_types(column_name: str, column_type_list: list[str]) -> Proposal:
    kind = "expect_column_values_to_be_in_type_list"
    return differing(check(kind, column_name, type_list=column_type_list), FREE_NAMES)


@_macro("expect_table_columns_to_match_ordered_list")
def _column_list(column_list: list[str], transform: str = "upper") -> Proposal:
    return check("expect_table_columns_to_match_ordered_list", column_list=column_list)


@_macro("expect_table_columns_to_match_set")
def _column_set(column_list: list[str], transform: str = "upper") -> Proposal:
    return check("expect_table_columns_to_match_set", column_set=column_list)


@_macro("expect_table_columns_to_contain_set")
def _has_columns(column_list: list[str], transform: str = "upper") -> Proposal:
    return given(_column_set(column_list), exact_match=False)


@_macro("expect_table_column_count_to_equal")
def _column_count(value: int) -> Proposal:
    return check("expect_table_column_count_to_equal", value=value)
