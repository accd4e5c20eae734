"""Serves the metrics to a scraper, which cannot log in to Airflow and so has a secret."""

import secrets
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Header
from fastapi.responses import PlainTextResponse

from dq.airflow.overdue import overdue
from dq.history import HistoryStore
from dq.model.results import now
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.report.metrics import metrics
from dq.report.table_state import faults_of, table_states

router = APIRouter()


@router.get("/metrics")
def scrape(authorization: Annotated[str, Header()] = "") -> PlainTextResponse:
    settings = Settings.from_env()
    secret = settings.metrics_secret and settings.metrics_secret.get_secret_value()
    if not (secret and secrets.compare_digest(authorization.encode(), f"Bearer {secret}".encode())):
        text = "Send DQ_METRICS_SECRET as a bearer token.\n"
        return PlainTextResponse(text, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"})
    project = Project.read(settings.root)
    with HistoryStore(settings).open() as history:
        tables = table_states(history, project, overdue(project, history, now()))
    text = metrics(tables, faults_of(project, tables))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
