"""Where a browser finds the report within Airflow."""

from urllib.parse import urlsplit

from dq.project.settings import Settings
from dq.report import addresses

MOUNT = "data-quality"


def report_address(settings: Settings) -> str:
    airflow = settings.airflow_url or "http://localhost:8080"
    return f"{airflow.rstrip('/')}/plugin/{MOUNT}"


def base_path(settings: Settings) -> str:
    return urlsplit(settings.airflow_url or "").path.rstrip("/")


def page_address(settings: Settings, page: str) -> str:
    """Airflow asks for a login if need be, then frames the path that follows its tab's address."""
    tab = report_address(settings)
    return tab if page == addresses.FRONT else f"{tab}{base_path(settings)}/{MOUNT}/{page}"
