"""What one table's check needs of all the other suites, and of the history. A run reads it once."""

import datetime as dt
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, TypeVar

from dq.engine.kinds import KINDS
from dq.model.errors import DqError
from dq.model.marks import Mark
from dq.model.results import Shape
from dq.privacy.digests import Digests
from dq.privacy.policy import Privacy, Recall
from dq.privacy.written import Written
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.project.suites.finding import SuiteFinder

if TYPE_CHECKING:
    from dq.history import History

T = TypeVar("T")


class Surroundings:
    def __init__(self, settings: Settings, date: dt.date) -> None:
        self.settings, self.project = settings, Project.read(settings.root)
        self.finder = cache(lambda source: SuiteFinder(self.project, source, date, KINDS))
        """By a source's name."""

    @cached_property
    def privacy(self) -> Privacy:
        return self.privacy_with(self)

    def privacy_with(self, history: Recall) -> Privacy:
        return Privacy(Written(self.project, KINDS), Digests(self.settings), history)

    def shapes(self, source: str) -> list[Shape]:
        return self.recalled(lambda history: history.shapes(source)) or []

    def found_marks(self, source: str) -> list[Mark]:
        return self.recalled(lambda history: history.found_marks(source)) or []

    def recalled(self, ask: "Callable[[History], T]") -> T | None:
        """None with no history to ask. Recording the result will tell of one that is down."""
        from dq.history import History, database

        with suppress(DqError):
            if database.may_exist(self.settings.history_url.get_secret_value()):
                with History.open(self.settings) as history:
                    return ask(history)
        return None
