"""What each expectation means, as a rule that measures it."""

from dq.engine.gx.catalogue import is_built_in
from dq.engine.rules import (
    across_columns,
    aggregates,
    distinct,
    duplicates,
    fresh,
    queries,
    schema,
    steady,
    stock,
    streamed,
    values,
)
from dq.engine.scope import Rule, Scope

_COMPARING = (across_columns, aggregates, distinct, duplicates, values)
_MODULES = (*_COMPARING, fresh, queries, schema, steady, streamed)
RULES: dict[str, Rule] = {name: rule for module in _MODULES for name, rule in module.RULES.items()}
# These need little of a database, or GX has no SQL for them.
_PORTABLE = {
    *(rule for module in _MODULES if module not in _COMPARING for rule in module.RULES.values()),
    *(values.not_null, values.null, values.not_blank, values.references, duplicates.in_order),
    *(distinct.row_count, distinct.same_row_count, distinct.share_not_null),
}


def rule_for(scope: Scope) -> Rule:
    """A plugin that only gives a built-in expectation defaults shares its rule."""
    for kind in type(scope.expectation).__mro__:
        if is_built_in(kind) and (rule := RULES.get(getattr(kind, "expectation_type", ""))):
            return rule if scope.db.exact or rule in _PORTABLE else stock.in_place_of_ours
        if is_built_in(kind) or vars(kind).keys() & {
            "map_metric",
            "metric_dependencies",
            "_validate",
        }:
            break
    return stock.by_stock_gx
