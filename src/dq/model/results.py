"""What a run found."""

import datetime as dt
import re
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self, TypeVar

from msgspec import UNSET

from dq.model.errors import DqError
from dq.model.marks import ANY
from dq.model.names import SuiteId, named_columns

T = TypeVar("T")

MAX_SAMPLES = 20
NO_TABLE = "there is no table"
NO_ROW_MATCHES = "its `where` matches no row"
_OF_ANOTHER_SUITE = re.compile(r'(?!\[").+:\["')


class Status(StrEnum):
    """From best to worst."""

    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    ERROR = "error"

    @cached_property
    def rank(self) -> int:
        return list(Status).index(self)

    @property
    def exit_code(self) -> int:
        return {Status.FAIL: 1, Status.ERROR: 2}.get(self, 0)

    @staticmethod
    def worst(statuses: Iterable["Status"]) -> "Status":
        return max(set(statuses), key=lambda status: status.rank, default=Status.PASS)


class Step(StrEnum):
    """The `expectation` of what stands among a result's checks, and is in no suite."""

    ACTION = ""
    """A source's action that failed."""
    LOAD = "load"


def now() -> dt.datetime:
    return dt.datetime.now(dt.UTC)


def on_day(run_date: dt.date, checked_at: dt.datetime) -> dt.datetime:
    """Where a figure stands in time: on its run's day, even if that was checked later."""
    return dt.datetime.combine(run_date, checked_at.timetz())


@dataclass(frozen=True)
class Run:
    """One round of checks. `date` fills in a suite's `{{ ds }}`; `dag_id` is set under Airflow."""

    id: str
    date: dt.date
    dag_id: str | None = None
    is_full: bool = field(default=False, compare=False)
    """It judges every check on every row, whatever `incremental` and `every` say."""

    @classmethod
    def by_hand(cls, date: dt.date | None = None, is_full: bool = False) -> Self:
        started = now()
        if date and date.year < 1000:
            raise DqError(f"{date} is too early for a run's date")
        name = f"dq-{started:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
        return cls(name, date or started.date(), is_full=is_full)


@dataclass(frozen=True)
class Origin:
    """A stored column, or a JSON field, that a value is made of."""

    table: str
    column: str
    traced: bool = True
    """If not, the value came through `table` from nobody knows where."""


UNTRACED = Origin("", ANY, traced=False)


@dataclass(frozen=True)
class Shape:
    """A table's columns in one result. It has none if it could not be read."""

    table: str
    columns: dict[str, str]
    origins: dict[str, list[Origin]]
    at: dt.datetime
    is_missing: bool
    """Its database had no such table, and it is not one of those that come each day."""


class Standing(StrEnum):
    """Of a bad row."""

    NEW = "new"
    KNOWN = "known"
    ACCEPTED = "accepted"


@dataclass(frozen=True)
class Samples:
    """Some bad rows. The first `keys` columns are the table's primary key."""

    columns: list[str]
    rows: list[list[Any]]
    keys: int = 0
    origins: list[list[Origin]] | None = None
    """Of each column, where the rows are those of a user's query or refer to another table."""
    standings: list[Standing] | None = None
    """Of each row, unless all are new."""
    sides: list[str] | None = None
    """The two tables of a comparison. A cell that differs is then a list of both their values."""
    first_seen: list[dt.datetime | None] | None = None
    """Of each row that is not new, if there are `standings`."""
    reasons: list[str | None] | None = None
    """Of each row that is accepted, if any is."""

    def picked(self, places: Sequence[int]) -> Self:
        def of(each_row: list[T] | None) -> list[T] | None:
            return each_row and [each_row[place] for place in places]

        return replace(
            self,
            rows=of(self.rows) or [],
            standings=of(self.standings),
            first_seen=of(self.first_seen),
            reasons=of(self.reasons),
        )

    def first(self, rows: int) -> Self:
        return self.picked(range(min(rows, len(self.rows))))

    def side_by_side(self) -> "Samples":
        """For a person to read: a line for each cell that differs. UNSET is a blank."""
        paired = sorted(
            {n for row in self.rows for n, cell in enumerate(row) if type(cell) is list}
        )
        if not (self.sides and paired):
            return self
        others = [n for n in range(len(self.columns)) if n not in paired]
        lines, places = [], []
        for index, row in enumerate(self.rows):
            changes = [[self.columns[n], *row[n]] for n in paired if row[n]]
            for change in changes or [[UNSET] * 3]:
                lines.append([*(row[n] for n in others), *change])
                places.append(index)
        columns = [*(self.columns[n] for n in others), "column", *self.sides]
        return replace(self.picked(places), columns=columns, rows=lines, origins=None)


@dataclass(frozen=True)
class Snooze:
    until: dt.date
    """Its last day, in UTC."""
    reason: str

    @property
    def has_ended(self) -> bool:
        return self.until < now().date()

    def __str__(self) -> str:
        return f"snoozed until {self.until}: {self.reason}"


@dataclass(frozen=True)
class Arrival:
    """Bad rows that a run was the first to see."""

    at: dt.datetime
    rows: int
    or_later: bool = False
    """It stands for several runs, of which this was the first."""


@dataclass(frozen=True)
class Acceptances:
    last_at: dt.datetime
    last_day: dt.date | None
    """Of the run whose rows were accepted then, in a dated suite."""
    last_reason: str
    reasons: dict[str, int]
    """For how many of the bad rows each holds."""


@dataclass(frozen=True)
class Unusual:
    """How a table's last rows differ from those before. `since` and `value` are cells."""

    column: str | None
    trait: str
    extent: str
    since: str | None
    usually: str | None
    is_gross: bool
    unit: str
    points: list[float | None]
    """Of each period, the oldest first. A size is given as a multiple of the usual one."""
    bounds: tuple[float, float]
    days: tuple[dt.date, dt.date]
    """On which the first period and the last ended."""
    value: str | None = None


@dataclass(frozen=True)
class Carried:
    at: dt.datetime
    age: int
    """In seconds, when the result that holds it was made."""


@dataclass(frozen=True)
class Watermark:
    """How far an incremental check has got."""

    column: str
    """The name of its feed of changes."""
    newest: str
    """The feed's cursor. Of a time column, its newest value that was not in the future."""
    bad_rows: int
    full_at: dt.datetime
    """When the check last read every row."""
    is_listed: bool = True
    """Whether its bad rows can be looked up by their remembered keys."""
    missed_rows: int = 0
    """The bad rows which that full read found, and the feed had not announced."""


@dataclass(frozen=True)
class QueryTimes:
    """The queries that served the same checks."""

    checks: list[int]
    """Their places among the result's checks, from 0. With none, they served the whole table."""
    ms: list[int]
    """How many milliseconds each took."""


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    id: str
    """The check's identity within its suite."""
    title: str
    name: str | None = None
    expectation: str
    column: str | None = None
    status: Status
    row_count: int | None = None
    """The rows within its `where`, of which `checked_count` had something to judge."""
    unexpected_count: int | None = None
    """The rows that are bad now, accepted or not."""
    accepted_count: int | None = None
    new_count: int | None = None
    """Not accepted, nor bad in the result before. The history fills in this and `fixed_count`."""
    fixed_count: int | None = None
    """No longer bad, or gone, since the result before."""
    arrivals: list[Arrival] | None = None
    """Of the bad rows that are not accepted, the newest first."""
    acceptances: Acceptances | None = None
    missing_count: int | None = None
    """Of a `same_as`: not in the copy. With the next two, it adds up to `unexpected_count`."""
    extra_count: int | None = None
    changed_count: int | None = None
    changed_columns: dict[str, int] | None = None
    """In how many rows each differs."""
    checked_count: int | None = None
    observed_value: Any = None
    observed_from: list[Origin] | None = None
    """What that is made of, where a user's query gave it."""
    unit: str = ""
    bounds: tuple[float | None, float | None] | None = None
    """Of the observed value, where the check works them out itself."""
    unusual: list[Unusual] | None = None
    """Of `usual`, the worst first."""
    error: str | None = None
    error_detail: str | None = None
    """The driver's own words, where they may quote a cell."""
    note: str | None = None
    """Why the check broke, where no count or value says it. Holds no cell value."""
    caveat: str | None = None
    """How its meaning may differ on this database."""
    description: str | None = None
    rule: str | None = None
    """The file that it came from, if not its suite's."""
    statement: list[str] = field(default_factory=list)
    """What is expected, in GX's words. Every second part is one of the check's arguments."""
    severity: str = "critical"
    owner: str | None = None
    """Its own, where that is not its table's."""
    snooze: Snooze | None = None
    """Only if it held for this result: it had not ended, and this is no error or refused load."""
    arguments: dict[str, Any] = field(default_factory=dict)
    hidden_arguments: str | None = None
    """A keyed digest of them, if some are hidden, by which an edit still shows."""
    where: str | None = None
    has_left_bad_rows: bool = False
    """Some rows that were bad are still there, and its `where` no longer takes them."""
    by: list[str] = field(default_factory=list)
    """With it, groups are what is counted, and a sample is a group's values, figures and fault."""
    samples: Samples | None = None
    hidden: dict[str, str] = field(default_factory=dict)
    """The columns that were taken out of `samples`, each with the reason."""
    query: str | None = None
    query_lists: list[str] | None = None
    """The columns whose values are written in `query`, if that is known."""
    query_has_accepted: bool = False
    """The query cannot tell the accepted rows, and gives them too."""
    incident: str | None = None
    """The id of the one that it belongs to. The history fills in this and `failing_since`."""
    failing_since: dt.datetime | None = None
    """Since when its data has been bad, as its incident said then."""
    of_file: bool = False
    """In a load, it read the file's rows and not the table's others."""
    is_incremental: bool = False
    """It read only the rows that had changed or were bad, so it does not know how many are good."""
    carried: Carried | None = None
    """It was not run, and this is an earlier result."""
    fingerprint: str | None = None
    """Of the check and its table, if a later run may build on this result."""
    watermark: Watermark | None = None

    @property
    def columns(self) -> list[str]:
        return named_columns(self.arguments)

    @property
    def noun(self) -> str:
        """What it counts."""
        return "group" if self.by else "row"

    @property
    def unaccepted_count(self) -> int:
        """The bad rows on which it is judged."""
        return (self.unexpected_count or 0) - (self.accepted_count or 0)

    @property
    def is_action(self) -> bool:
        return self.expectation == Step.ACTION

    @property
    def is_of_load(self) -> bool:
        """Whether it is a load's own finding, or another suite's check that the load ran."""
        return self.expectation == Step.LOAD or bool(_OF_ANOTHER_SUITE.match(self.id))

    @property
    def counts_rows(self) -> bool:
        """Whether its figure is a count of bad rows, rather than an observed value."""
        return self.unexpected_count is not None and self.observed_value is None


@dataclass(frozen=True, kw_only=True)
class TableResult:
    source: str
    table: str
    suite: str
    """The suite's file name, which stays the same when `table` holds a date."""
    status: Status = Status.ERROR
    """It follows from `error` and `checks`, and stays when a summary leaves the checks out."""
    row_count: int | None = None
    error: str | None = None
    error_detail: str | None = None
    retryable: bool = False
    """The connection was lost, so another try may succeed."""
    login_refused: bool = False
    """The source refused the login, so its other tables in this run share this `error`."""
    refused_by_copies: dict[str, str] = field(default_factory=dict)
    """The error of each source that it is compared with, and that refused the login."""
    of_refused_load: bool = False
    """Its checks are of what the table would have become, and say nothing of the table."""
    checks: list[CheckResult] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    """The type of each of the table's columns."""
    origins: dict[str, list[Origin]] = field(default_factory=dict)
    """Of a view's columns, and of generated ones."""
    schema_changes: list[str] = field(default_factory=list)
    """How `columns` differs from the last run's. The history fills this in."""
    notes: list[str] = field(default_factory=list)
    """Which rows an incremental suite's checks read, and why."""
    restarts: int = 0
    """How often it gave way to a schema change or a table lock, and started again."""
    run: Run
    attempt: int = 0
    """How many earlier results its run holds for this suite. The history fills this in."""
    incident: str | None = None
    """The id of the one that its `error` or its load belongs to. The history fills this in."""
    dated: bool | None = None
    """Its suite picks rows by the run's date. If the suite was not read, the history knows."""
    where: str | None = None
    checked_at: dt.datetime = field(default_factory=now)
    seconds: float = 0
    queries: list[QueryTimes] = field(default_factory=list)
    owner: str | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        if self.error or self.checks:
            worst = Status.worst(check.status for check in self.checks)
            object.__setattr__(self, "status", Status.ERROR if self.error else worst)

    @classmethod
    def unchecked(cls, suite: SuiteId, run: Run, error: str | None = None) -> Self:
        """The result of a table that could not be checked at all, or has not been yet."""
        source, name = suite
        return cls(source=source, table=name, suite=name, error=error, run=run)

    @property
    def id(self) -> SuiteId:
        return SuiteId(self.source, self.suite)

    @property
    def shape(self) -> Shape:
        is_missing = (self.error or "").startswith(NO_TABLE) and not self.dated
        return Shape(self.table, self.columns, self.origins, self.checked_at, is_missing)

    @property
    def refusals(self) -> dict[str, str]:
        """By source, why it refused the login."""
        return {self.source: self.error or ""} if self.login_refused else self.refused_by_copies

    def carry(self, check: CheckResult) -> CheckResult:
        """One of its checks, for a later result to hold."""
        at = check.carried.at if check.carried else self.checked_at
        carried = Carried(at, round((now() - at).total_seconds()))
        if (samples := check.samples) and samples.standings:
            known = [{Standing.NEW: Standing.KNOWN}.get(s, s) for s in samples.standings]
            seen = samples.first_seen and [each or at for each in samples.first_seen]
            check = replace(check, samples=replace(samples, standings=known, first_seen=seen))
        return replace(check, carried=carried, new_count=None, fixed_count=None)

    @property
    def data_day(self) -> dt.date | None:
        return self.run.date if self.dated else None

    @property
    def is_load(self) -> bool:
        return self.of_refused_load or any(c.expectation == Step.LOAD for c in self.checks)

    @property
    def is_partial(self) -> bool:
        """Whether it is of a load that left some of the table's rows unread."""
        return any(check.of_file for check in self.checks)

    @property
    def has_bad_data(self) -> bool:
        """Its status doesn't tell, because an error in another check outranks a failure."""
        return any(check.status is Status.FAIL for check in self.checks)

    @property
    def run_name(self) -> str:
        return f"{self.checked_at:%Y%m%d-%H%M%S}-{self.id.checkpoint_name}"

    @property
    def broken(self) -> list[CheckResult]:
        """The checks that did not pass, the worst last."""
        broken = (check for check in self.checks if check.status is not Status.PASS)
        return sorted(broken, key=lambda check: check.status.rank)
