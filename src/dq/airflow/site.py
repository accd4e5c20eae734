"""Serves the report. Each page is built from the history when it is asked for, so none is stale."""

from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlencode

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, HTMLResponse
from starlette.exceptions import HTTPException

from dq.airflow import metrics
from dq.airflow.overdue import overdue
from dq.history import History, HistoryStore
from dq.model.errors import DqError
from dq.model.results import now
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.report import addresses, pages
from dq.report.in_airflow import MOUNT, base_path
from dq.report.table_state import faults_of, state_of, table_states

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-store",
}
# No DAG can have this id, so only a right to all DAGs covers it. With no id, any one DAG would do.
ALL_DAGS = DagDetails(id="*")

app = FastAPI(openapi_url=None)
app.include_router(metrics.router)


@app.get("/tab.js")
def tab() -> FileResponse:
    return FileResponse(Path(__file__).with_name("tab.js"), headers={"Cache-Control": "no-cache"})


@app.get("/{address:path}")
def page(address: str, user: GetUserDep) -> HTMLResponse:
    if not get_auth_manager().is_authorized_dag(method="GET", details=ALL_DAGS, user=user):
        text = "The report is for those who may view all DAGs. Ask an admin for the role Viewer."
        return _notice(HTTPStatus.FORBIDDEN, text)
    settings = Settings.from_env()
    project = Project.read(settings.root)
    with HistoryStore(settings).open() as history:
        content = _built(address, history, project, settings)
    if content is None:
        text = "The report has no such page. A task may have left no result, or it has been pruned."
        return _notice(HTTPStatus.NOT_FOUND, text)
    return HTMLResponse(content, headers=HEADERS)


def _built(address: str, history: History, project: Project, settings: Settings) -> str | None:
    if address in {"", addresses.FRONT}:
        tables = table_states(history, project, overdue(project, history, now()))
        return pages.front_page(history, tables, faults_of(project, tables))
    for suite in history.suites():
        if addresses.is_of(suite, address):
            is_late = suite in overdue(project, history, now(), only=suite)
            standing = state_of(history, project, suite, is_late)
            return pages.at(address, history, standing, settings.airflow_url)
    return None


# Airflow answers 403 to a token that it does not know.
@app.exception_handler(HTTPStatus.UNAUTHORIZED)
@app.exception_handler(HTTPStatus.FORBIDDEN)
def logged_out(request: Request, _: HTTPException) -> HTMLResponse:
    base = base_path(Settings.from_env())
    asked = f"{base}/{MOUNT}/{quote(request.path_params['address'])}"
    login = f"{base}/api/v2/auth/login?{urlencode({'next': asked})}"
    return _notice(HTTPStatus.UNAUTHORIZED, "You are logged out.", login)


@app.exception_handler(DqError)
def unavailable(_: Request, error: DqError) -> HTMLResponse:
    return _notice(HTTPStatus.SERVICE_UNAVAILABLE, f"The report cannot be shown: {error}")


def _notice(status: HTTPStatus, text: str, login: str | None = None) -> HTMLResponse:
    root = f"{base_path(Settings.from_env())}/{MOUNT}/"
    return HTMLResponse(pages.notice(root, status.phrase, text, login), status, HEADERS)
