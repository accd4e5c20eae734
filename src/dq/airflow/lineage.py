"""A result as OpenLineage's data quality assertions. Of the data, they hold only counts."""

from typing import Any

from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset
from openlineage.client.facet_v2 import data_quality_assertions_dataset as assertions
from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics

from dq.db.adapters import adapter_for, url_of
from dq.model.results import CheckResult, Status
from dq.model.wording import finding
from dq.privacy.redacted import RedactedResult
from dq.project.sources import Source

_STATUSES = {Status.PASS: "pass", Status.WARN: "fail", Status.FAIL: "fail", Status.ERROR: "error"}


def lineage_of(source: Source, result: RedactedResult) -> OperatorLineage[Any, Any] | None:
    if not result.checks:
        return None
    found = assertions.DataQualityAssertionsDatasetFacet(list(map(_assertion, result.checks)))
    size = metrics.DataQualityMetricsInputDatasetFacet(columnMetrics={}, rowCount=result.row_count)
    namespace, name = _dataset(source, result.table)
    # The assertions go where Airflow's own SQL check operators put theirs.
    facets: dict[str, Any] = {"dataQualityAssertions": found}
    dataset = InputDataset(namespace, name, facets=facets, inputFacets={"dataQualityMetrics": size})
    return OperatorLineage(inputs=[dataset])


def _dataset(source: Source, table: str) -> tuple[str, str]:
    """Its namespace and name, as OpenLineage's other producers spell them."""
    if source.path:
        return "file", str(source.path.absolute() / table)
    url = url_of(source)
    adapter = adapter_for(url)
    if not adapter.port:
        return adapter.dialect, ".".join(filter(None, [url.host, url.database, table]))
    if "." not in table:
        table = f"{adapter.schema or url.database}.{table}"
    name = f"{url.database}.{table}" if adapter.schema else table
    return f"{adapter.dialect}://{url.host}:{url.port or adapter.port}", name


def _assertion(check: CheckResult) -> assertions.Assertion:
    return assertions.Assertion(
        assertion=check.expectation,
        name=check.title,
        column=check.column,
        success=check.status is Status.PASS,
        status=_STATUSES[check.status],
        severity="error" if check.severity == "critical" else "warn",
        actual=finding(check),
    )
