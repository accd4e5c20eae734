"""What a load was asked to do, and how it ended."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from dq.model.results import Status
from dq.model.wording import counted, summary
from dq.privacy.redacted import Checked, RedactedResult


class Mode(StrEnum):
    REPLACE = "replace"
    UPSERT = "upsert"


class Refused(Exception):
    """The file's data must not reach the table. `detail` may quote a cell; the message does not."""

    def __init__(self, message: str, detail: str | None = None) -> None:
        super().__init__(message)
        self.detail = detail


class TooManyRejects(Refused):
    pass


@dataclass(frozen=True, kw_only=True)
class Load:
    file: Path
    checked: Checked
    loaded: bool = False
    rows_loaded: int = 0
    rows_rejected: int = 0
    """In a load that did not happen, every row that was read."""
    rejects: Path | None = None
    unwritten: str | None = None
    """Why a refused file's rejected rows could not be written."""
    moved_to: Path | None = None
    unpublished: str | None = None
    """Why the result did not reach the history or the report."""

    @property
    def result(self) -> RedactedResult:
        """The audit's checks, after the load's own."""
        return self.checked.result

    @property
    def rows_read(self) -> int:
        return self.rows_loaded + self.rows_rejected

    def headline(self) -> str:
        name, table = self.file.name, self.result.id
        if self.loaded:
            counts = f"{self.rows_loaded:,} loaded, {self.rows_rejected:,} rejected"
            lines = [
                f"Loaded {name} into {table}: {counted(self.rows_read, 'row')} read, {counts}."
            ]
        elif self.result.status is Status.FAIL:
            lines = [f"Refused {name}; {table} is unchanged."]
        else:
            lines = [f"Could not load {name} into {table}."]
        lines += [f"The rejected rows are in {self.rejects}"] if self.rejects else []
        lines += [f"The rejected rows were not kept: {self.unwritten}"] if self.unwritten else []
        lines += [f"The file is now {self.moved_to}"] if self.moved_to else []
        return "\n".join(lines)

    def summary(self) -> str:
        """With no cell value: fit for logs and alerts."""
        return f"{self.headline()}\n{summary(self.result)}"
