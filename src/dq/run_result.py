"""What a run of many tables found."""

from dataclasses import dataclass, field

from dq.model.results import Status
from dq.privacy.redacted import RedactedResult


@dataclass(frozen=True)
class RunResult:
    tables: list[RedactedResult]
    errors: list[str]
    """What went wrong outside any one table."""
    recorded: bool = False
    news: list[str] = field(default_factory=list)
    """Worth hearing of, and no failure."""

    @property
    def status(self) -> Status:
        return Status.ERROR if self.errors else Status.worst(table.status for table in self.tables)

    @property
    def success(self) -> bool:
        """Everything was checked, and passed or only warned."""
        return self.status.exit_code == 0
