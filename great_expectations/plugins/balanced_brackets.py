"""A custom expectation. A suite names it as expect_column_values_to_have_balanced_brackets."""

import sqlalchemy as sa
from great_expectations.execution_engine import SqlAlchemyExecutionEngine
from great_expectations.expectations.expectation import ColumnMapExpectation
from great_expectations.expectations.metrics import (
    ColumnMapMetricProvider,
    column_condition_partial,
)


class BalancedBrackets(ColumnMapMetricProvider):
    condition_metric_name = "column_values.balanced_brackets"

    @column_condition_partial(engine=SqlAlchemyExecutionEngine)
    def _sqlalchemy(cls, column, **kwargs):
        """The SQL that is true of a good value."""

        def length_without(bracket):
            return sa.func.length(sa.func.replace(column, bracket, ""))

        return sa.and_(*(length_without(a) == length_without(b) for a, b in ("()", "[]")))


class ExpectColumnValuesToHaveBalancedBrackets(ColumnMapExpectation):
    """Each bracket that opens also closes. Text that was cut off to fit a column often fails."""

    map_metric = "column_values.balanced_brackets"
    success_keys = ("mostly",)
