"""How long one table's check or profile may take in all."""

import math
import time
from dataclasses import dataclass
from typing import Self

from dq.db.errors import QueryTimeout
from dq.project.sources import Source


@dataclass(frozen=True)
class TableLimit:
    ends_at: float = math.inf
    """By `time.monotonic`."""
    length: str = ""

    @classmethod
    def from_now(cls, source: Source) -> Self:
        seconds = (source.table_timeout or 3 * source.timeout).total_seconds()
        length = f"{seconds:g} s"
        if not source.table_timeout:
            length += f", three times a query's time limit of {seconds / 3:g} s"
        return cls(time.monotonic() + seconds, length)

    @property
    def is_over(self) -> bool:
        return time.monotonic() > self.ends_at

    def error(self) -> QueryTimeout:
        return QueryTimeout(
            f"stopped at the table's time limit of {self.length}; "
            "`table_timeout` in sources.yml sets it"
        )
