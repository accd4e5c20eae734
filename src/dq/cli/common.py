"""What the commands share."""

import sys
from enum import StrEnum

from dq.errors import DqError, did_you_mean
from dq.project import Project
from dq.settings import Settings
from dq.sources import Source


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def open_project(settings: Settings) -> Project:
    if not settings.root.is_dir():
        raise DqError(
            f"there is no project in {settings.root}; "
            "`dq init` starts one, and GE_ROOT_DIR names another folder"
        )
    project = Project.read(settings.root)
    if project.problems and not project.sources:
        raise project.problems[0]
    return project


def open_source(project: Project, name: str, loading: bool = False) -> Source:
    """The source, with its loader's login if `loading`. Airflow looks a `conn_id` up."""
    if name not in project.sources:
        raise DqError(f"no source is named {name!r}{did_you_mean(name, project.sources)}")
    source = project.sources[name].for_loading() if loading else project.sources[name]
    if not source.conn_id:
        return source
    try:
        from dq.airflow.connections import resolved
    except ImportError:
        raise DqError(f"source {name} is an Airflow connection, so it needs Airflow") from None
    return resolved(source)


def say(message: str) -> None:
    print(message, file=sys.stderr)
