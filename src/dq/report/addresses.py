"""Where each page lies within a site. No address needs escaping."""

from urllib.parse import quote

from dq.model.incidents import Incident
from dq.model.names import SuiteId, slug
from dq.model.results import Run

FRONT = "index.html"
MARKER = "site.json"
"""Names the history that a site shows, and how much of it."""
RUNS_PER_PAGE = 20
"""They share a file, because a file takes 4 kB of a disk, and a result says far less."""


def table(suite: SuiteId) -> str:
    return f"tables/{_folder(suite)}/index.html"


def incident(of: Incident) -> str:
    return f"{table(of.suite_id)}#incident-{of.id}"


def runs(suite: SuiteId, number: int) -> str:
    """The page that holds the suite's result of this number."""
    return f"tables/{_folder(suite)}/runs-{number // RUNS_PER_PAGE + 1}.html"


def result(suite: SuiteId, number: int) -> str:
    return f"{runs(suite, number)}#{anchor(number)}"


def anchor(number: int) -> str:
    return f"run-{number + 1}"


def one_try(suite: SuiteId, run: Run, attempt: int) -> str:
    """Only Airflow serves it."""
    again = f".try-{attempt + 1}" if attempt else ""
    return f"validations/{_folder(suite)}/{_name(run)}{again}.html"


def folders(suite: SuiteId) -> tuple[str, str]:
    """Where `one_try` and `runs` lie."""
    return f"validations/{_folder(suite)}/", f"tables/{_folder(suite)}/"


def last_try(suite: SuiteId, run: Run) -> str:
    """The run's last result. Only Airflow serves it, for the links that it has stored."""
    return f"validations/{_folder(suite)}/{_name(run)}.last.html"


def expectations(suite: SuiteId) -> str:
    return f"expectations/{_folder(suite)}.html"


def is_of(suite: SuiteId, address: str) -> bool:
    within = address.partition("/")[2]
    return within.startswith(f"{_folder(suite)}/") or address == expectations(suite)


def airflow_run(airflow_url: str | None, run: Run) -> str | None:
    if not (airflow_url and run.dag_id):
        return None
    return f"{airflow_url.rstrip('/')}/dags/{quote(run.dag_id)}/runs/{quote(run.id, safe='')}"


def _folder(suite: SuiteId) -> str:
    return f"{slug(suite.source)}/{slug(suite.name)}"


def _name(run: Run) -> str:
    return slug(f"{run.dag_id}/{run.id}" if run.dag_id else run.id)
