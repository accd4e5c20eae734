"""What the engine needs of a run. `Runner` is one."""

from typing import Protocol

from dq.checks.base.scope import Expectation
from dq.model.results import Run
from dq.privacy.policy import Privacy
from dq.project.folder import Project
from dq.project.sources import Source
from dq.project.suites import Check
from dq.project.suites.finder import SuiteFinder


class Context(Protocol):
    run: Run

    @property
    def project(self) -> Project: ...

    @property
    def privacy(self) -> Privacy: ...

    def source(self, name: str) -> Source:
        """Raises `LoginRefused` if it has refused the login in this run."""

    def note_refusal(self, source: str, cause: str) -> None: ...

    def expectation(self, check: Check) -> Expectation: ...

    def finder(self, source: str) -> SuiteFinder: ...
