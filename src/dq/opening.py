"""How the commands and `dq.check` start a run, with Airflow or without."""

import datetime as dt
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

from dq.model.errors import DqError
from dq.model.results import Run
from dq.project.settings import Settings
from dq.project.sources import Source

if TYPE_CHECKING:
    from dq.runner import Runner


def new_runner(date: dt.date | None = None, is_full: bool = False) -> "Runner":
    """Its project may be broken, or not there at all."""
    # Here, so that `dq --help` and parsing a DAG are spared the engine.
    from dq.engine.gx_import import importing

    with importing():
        from dq.runner import Runner

    day = date.date() if isinstance(date, dt.datetime) else date
    return Runner(Settings.from_env(), Run.by_hand(day, is_full), _resolved)


def open_runner(date: dt.date | None = None, is_full: bool = False) -> "Runner":
    runner = new_runner(date, is_full)
    runner.project.assert_usable()
    return runner


def _resolved(source: Source) -> Source:
    """The source, with any `conn_id` looked up in Airflow."""
    if not source.conn_id and not source.for_loading().conn_id:
        return source
    with needing_airflow(f"source {source.name} is an Airflow connection, so it needs Airflow"):
        from dq.airflow.connections import resolved

        return resolved(source)


@contextmanager
def needing_airflow(otherwise: str) -> Iterator[None]:
    # As it is imported, Airflow sends its logging to standard output, which is for results.
    os.environ["AIRFLOW__LOGGING__LOGGING_LEVEL"] = "ERROR"
    with redirect_stdout(sys.stderr):
        try:
            yield
        except ImportError:
            raise DqError(otherwise) from None
