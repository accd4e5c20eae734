"""Our results as GX's own objects. They are made from ours alone, so they tell no more."""

from functools import cached_property
from typing import Any

import great_expectations as gx
from great_expectations.core import (
    ExpectationSuiteValidationResult,
    ExpectationValidationResult,
    RunIdentifier,
)
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.metadata_types import FailureSeverity
from great_expectations.util import convert_to_json_serializable
from great_expectations.validator.validation_statistics import calc_validation_statistics

from dq.engine.gx.internals import with_floats
from dq.model.names import named_columns
from dq.model.results import CheckResult, Status
from dq.privacy.redacted import RedactedResult
from dq.project.suites import HAS_ROWS


class SuiteResult(ExpectationSuiteValidationResult):
    def __init__(self, table: RedactedResult, run_id: RunIdentifier) -> None:
        batch = {"datasource_name": table.id.datasource_name, "data_asset_name": table.table}
        super().__init__(
            success=table.status is Status.PASS,
            results=[],
            suite_name=table.id.expectation_name,
            batch_id="-".join(batch.values()),
            meta={
                "great_expectations_version": gx.__version__,
                "active_batch_definition": batch,
                "batch_parameters": None,
                "run_id": run_id,
                "validation_time": run_id.run_time,
                "validation_id": None,
            },
        )
        self.table_result = table
        # Only an action reads these, so they are made when needed.
        del self.results, self.statistics

    def spell_out(self) -> None:
        """GX's `keys` and `items` list only what has been made."""
        _ = self.results, self.statistics

    @cached_property
    def results(self) -> list[ExpectationValidationResult]:  # type: ignore[override]
        table = self.table_result
        if table.error:
            # Actions take a failure's severity from its expectation, so there has to be one.
            has_rows = ExpectationConfiguration(HAS_ROWS.expectation, dict(HAS_ROWS.arguments))
            return [_raised(has_rows, table.error)]
        # GX has no word for a check that was skipped, and an action would take it for a new pass.
        return [_of_check(c) for c in table.checks if not (c.carried and c.status is Status.PASS)]

    @cached_property
    def statistics(self) -> dict[str, Any]:  # type: ignore[override]
        figures = calc_validation_statistics(self.results)._asdict()
        return {name: figure for name, figure in figures.items() if name != "success"}


def _of_check(check: CheckResult) -> ExpectationValidationResult:
    severity = {Status.ERROR: "critical"}.get(check.status, check.severity)
    if check.status is Status.WARN and severity == "critical":
        severity = "warning"
    configuration = ExpectationConfiguration(
        check.expectation,
        convert_to_json_serializable(with_floats(check.arguments)),
        meta={"title": check.title, "where": check.where},
        description=check.description,
        severity=FailureSeverity(severity),
    )
    if check.error:
        return _raised(configuration, check.error)
    figures = _bad_rows(check)
    if not check.counts_rows:
        figures["observed_value"] = check.observed_value
    passed = check.status is Status.PASS
    meta = {"carried_from": check.carried.at.isoformat()} if check.carried else None
    return ExpectationValidationResult(
        passed, configuration, convert_to_json_serializable(with_floats(figures)), meta
    )


def _raised(configuration: ExpectationConfiguration, error: str) -> ExpectationValidationResult:
    raised = {"raised_exception": True, "exception_message": error, "exception_traceback": None}
    return ExpectationValidationResult(False, configuration, exception_info=raised)


def _bad_rows(check: CheckResult) -> dict[str, Any]:
    if (bad := check.unexpected_count) is None:
        return {}
    if check.is_incremental:
        return {"unexpected_count": bad, "partial_unexpected_list": _bad_values(check)}
    rows = check.row_count or 0
    checked = rows if check.checked_count is None else check.checked_count

    def percent(part: int, whole: int) -> float | None:
        # A user's query may return more rows than the table has, and GX refuses over 100.
        return min(part / whole * 100, 100.0) if whole else None

    missing = max(rows - checked, 0)
    return {
        "element_count": rows,
        "unexpected_count": bad,
        "unexpected_percent": percent(bad, checked),
        "partial_unexpected_list": _bad_values(check),
        "missing_count": missing,
        "missing_percent": percent(missing, rows),
        "unexpected_percent_total": percent(bad, rows),
        "unexpected_percent_nonmissing": percent(bad, checked),
    }


def _bad_values(check: CheckResult) -> list[Any]:
    """As GX lists them: a value, a pair, or a row by its columns' names."""
    if not check.samples:
        return []
    shown = [name.lower() for name in check.samples.columns]
    names = named_columns(check.arguments)
    if not names:
        return [dict(zip(check.samples.columns, row, strict=False)) for row in check.samples.rows]
    if any(name.lower() not in shown for name in names):
        return []
    rows = [[row[shown.index(name.lower())] for name in names] for row in check.samples.rows]
    if "column_list" in check.arguments:
        return [dict(zip(names, row, strict=True)) for row in rows]
    return rows if len(names) > 1 else [value for (value,) in rows]
