"""What the commands share."""

import sys
from enum import StrEnum

from dq.errors import DqError
from dq.project import Project
from dq.settings import Settings


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def open_project(settings: Settings) -> Project:
    if not settings.root.is_dir():
        raise DqError(f"there is no project in {settings.root}; set GE_ROOT_DIR to its folder")
    project = Project.read(settings.root)
    if not project.sources:
        raise project.problems[0]
    return project


def say(message: str) -> None:
    print(message, file=sys.stderr)
