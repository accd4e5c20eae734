"""The Airflow Asset that stands for a table whose checks have passed."""

from airflow.sdk import Asset

from dq.model.names import slug


def table_asset(source: str, suite: str) -> Asset:
    name = slug(suite)
    return Asset(name=f"{source}.{name}", uri=f"dq://{source}/{name}", group="data-quality")
