"""What has passed through `redaction`, and so may be written. Importing this is instant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NewType

from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import Run, TableResult

RedactedResult = NewType("RedactedResult", TableResult)
RedactedRow = NewType("RedactedRow", dict[str, Any])
"""By column or JSON field."""

HIDDEN = "(hidden)"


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


def unchecked(suite: SuiteId, run: Run, error: str, retryable: bool = False) -> RedactedResult:
    """The result of a table of which nothing was read."""
    return RedactedResult(replace(TableResult.unchecked(suite, run, error), retryable=retryable))


def as_stored(result: TableResult) -> RedactedResult:
    """For the history alone, which takes no other kind."""
    return RedactedResult(result)
