"""What each expectation means, as a rule that measures it."""

from great_expectations.expectations.expectation import Expectation

from dq.engine.catalogue import is_built_in
from dq.engine.rules import (
    across_columns,
    aggregates,
    distinct,
    duplicates,
    fresh,
    plugins,
    queries,
    schema,
    steady,
    streamed,
    values,
)
from dq.engine.scope import Rule

_MODULES = (
    *(across_columns, aggregates, distinct, duplicates, fresh),
    *(queries, schema, steady, streamed, values),
)
RULES: dict[str, Rule] = {name: rule for module in _MODULES for name, rule in module.RULES.items()}


def rule_for(expectation: Expectation) -> Rule:
    """A plugin that only gives a built-in expectation defaults shares its rule."""
    for kind in type(expectation).__mro__:
        if is_built_in(kind):
            return RULES.get(getattr(kind, "expectation_type", ""), plugins.by_stock_gx)
        if vars(kind).keys() & {"map_metric", "metric_dependencies", "_validate"}:
            break
    return plugins.by_stock_gx
