"""Where a browser finds the report within Airflow."""

from urllib.parse import urlsplit

from dq.model.names import SuiteId
from dq.project.settings import Settings

MOUNT = "data-quality"


def report_address(settings: Settings) -> str:
    airflow = settings.airflow_url or "http://localhost:8080"
    return f"{airflow.rstrip('/')}/plugin/{MOUNT}"


def table_address(settings: Settings, suite: SuiteId) -> str:
    """Airflow asks for a login if need be, then frames the path that follows its tab's address."""
    # Imported here because it brings the history, which parsing a DAG must not pay for.
    from dq.report import addresses

    base_path = urlsplit(settings.airflow_url or "").path.rstrip("/")
    return f"{report_address(settings)}{base_path}/{MOUNT}/{addresses.table(suite)}"
