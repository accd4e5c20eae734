"""Serves the report to Airflow's logged-in users."""

from functools import cache

from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, FastAPI, HTTPException, Request, status
from fastapi.responses import HTMLResponse, PlainTextResponse

from dq.airflow.overdue import overdue
from dq.history import History
from dq.model.errors import DqError
from dq.model.results import now
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.report import addresses
from dq.report.pages import front_page
from dq.report.sites import Site, configured_sites
from dq.report.standing import faults_of, standings

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-store",
}

app = FastAPI(openapi_url=None, dependencies=[Depends(requires_access_dag("GET"))])


@cache
def _site() -> Site:
    return configured_sites(Settings.from_env())[-1]


@app.get("/")
@app.get(f"/{addresses.FRONT}")
def front() -> HTMLResponse:
    """Built now, because no run rewrites the stored one when runs have stopped."""
    settings = Settings.from_env()
    project = Project.read(settings.root)
    with History.open(settings) as history:
        late = overdue(project, history, now())
        content = front_page(history, standings(history, project, late), faults_of(project))
    return HTMLResponse(content, headers=HEADERS)


@app.get("/{address:path}")
def page(address: str) -> HTMLResponse:
    is_page = address.endswith(".html") and ".." not in address.split("/")
    if not is_page or (content := _site().read(address)) is None:
        raise HTTPException(status.HTTP_404_NOT_FOUND, "The report has no such page.")
    return HTMLResponse(content, headers=HEADERS)


@app.exception_handler(DqError)
def unavailable(_: Request, error: DqError) -> PlainTextResponse:
    text = f"The report cannot be shown: {error}"
    return PlainTextResponse(text, status.HTTP_503_SERVICE_UNAVAILABLE, HEADERS)
