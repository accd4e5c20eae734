"""Where a browser finds the report within Airflow."""

from urllib.parse import urlsplit

from dq.model.names import SuiteId
from dq.model.results import Run
from dq.project.settings import Settings
from dq.report import addresses

MOUNT = "data-quality"


def report_address(settings: Settings) -> str:
    airflow = settings.airflow_url or "http://localhost:8080"
    return f"{airflow.rstrip('/')}/plugin/{MOUNT}"


def base_path(settings: Settings) -> str:
    return urlsplit(settings.airflow_url or "").path.rstrip("/")


def result_address(settings: Settings, suite: SuiteId, run: Run) -> str:
    """Airflow asks for a login if need be, then frames the path that follows its tab's address."""
    page = addresses.last_try(suite, run)
    return f"{report_address(settings)}{base_path(settings)}/{MOUNT}/{page}"
