"""What has passed through `redaction`, and so may be written. Importing this is instant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NewType

from dq.model.errors import DqError
from dq.model.figures import Remembered
from dq.model.marks import Mark
from dq.model.names import SuiteId
from dq.model.preflight import Step
from dq.model.results import Run, Status, TableResult

RedactedResult = NewType("RedactedResult", TableResult)
RedactedStep = NewType("RedactedStep", Step)
RedactedRow = NewType("RedactedRow", dict[str, Any])
"""By column or JSON field."""

HIDDEN = "(hidden)"


class Checked(NamedTuple):
    """A result on its way to the history."""

    result: RedactedResult
    remembered: Remembered = Remembered()
    marks: Sequence[Mark] = ()
    """Those that only the database could tell. The history erases their values."""


@dataclass(frozen=True)
class RunResult:
    """What a run of many tables found."""

    tables: list[RedactedResult]
    errors: list[str]
    """What went wrong outside any one table."""
    recorded: bool = False
    news: list[str] = field(default_factory=list)
    """Worth hearing of, and no failure."""
    unpublished: str | None = None
    """That one of the `errors` which kept the results from the history or the report."""

    @property
    def status(self) -> Status:
        return Status.ERROR if self.errors else Status.worst(table.status for table in self.tables)

    @property
    def success(self) -> bool:
        """Everything was checked, and passed or only warned."""
        return self.status.exit_code == 0


@dataclass(frozen=True)
class RedactedRows:
    names: Sequence[str]
    rows: Iterable[Sequence[Any]]
    reasons: Sequence[str | None]
    """For each column, why its cells are all None, if they are."""

    def without_blanks(self) -> "RedactedRows":
        kept = [place for place, reason in enumerate(self.reasons) if not reason]
        if not kept:
            raise DqError(f"none of the columns may be shown: {self.reasons[0]}")
        rows = ([row[place] for place in kept] for row in self.rows)
        return RedactedRows([self.names[place] for place in kept], rows, [None] * len(kept))

    @property
    def hidden(self) -> dict[str, str]:
        return {name: why for name, why in zip(self.names, self.reasons, strict=True) if why}


def unchecked(suite: SuiteId, run: Run, error: str) -> RedactedResult:
    """The result of a table of which nothing was read."""
    return RedactedResult(TableResult.unchecked(suite, run, error))


def as_stored(result: TableResult) -> RedactedResult:
    """For the history alone, which takes no other kind."""
    return RedactedResult(result)
