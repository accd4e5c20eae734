"""What is to be compared."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dq.compare.tolerance import Tolerance
from dq.db.column import Sql
from dq.privacy.policy import Privacy
from dq.project.sources import Source
from dq.project.suites import Neighbour, Suite


@dataclass(frozen=True)
class Place:
    source: Source
    table: str
    neighbour: Neighbour
    suite: Suite
    where: Sequence[Sql]

    def __str__(self) -> str:
        return f"{self.source.name}.{self.table}"


@dataclass(frozen=True)
class Options:
    key: Sequence[str]
    columns: Sequence[str]
    ignore: Sequence[str]
    tolerance: Mapping[str, Tolerance]
    lag: dt.timedelta


@dataclass(frozen=True)
class Request:
    original: Place
    copy: Place
    options: Options
    privacy: Privacy
