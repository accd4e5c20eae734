"""How the commands and `dq.check` open a project and its sources, with Airflow or without."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from dq.model.errors import DqError
from dq.project.folder import Project, SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source


def open_project(settings: Settings, even_if_broken: bool = False) -> Project:
    if not settings.root.is_dir():
        raise DqError(
            f"there is no project in {settings.root}; "
            "`dq init` starts one, and GE_ROOT_DIR names another folder"
        )
    project = Project.read(settings.root)
    if project.problems and not (project.sources or even_if_broken):
        raise project.problems[0]
    return project


def open_source(project: Project, name: str) -> Source:
    """The source, with any `conn_id` looked up in Airflow."""
    source = project.source(name)
    if not source.conn_id and not source.for_loading().conn_id:
        return source
    with needing_airflow(f"source {name} is an Airflow connection, so it needs Airflow"):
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


def open_suite(settings: Settings, target: str) -> tuple[Source, SuiteFile]:
    project = open_project(settings)
    if target in project.sources:
        raise DqError(f"name one table, as in {target}.TABLE")
    suite, *others = project.select([target])
    if others:
        raise DqError(f"{target!r} matches several tables; name one, such as {suite.id}")
    return open_source(project, suite.source), suite
