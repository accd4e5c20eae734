import datetime as dt
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from dq.model.errors import DqError, FileError, did_you_mean
from dq.model.exact_json import to_json
from dq.model.names import SuiteId, named_columns
from dq.model.results import Snooze, TableResult
from dq.model.rows import Memory
from dq.project.rules import Rule, is_among
from dq.project.suites.file_options import FileOptions
from dq.project.suites.syntax import Incremental


@dataclass(frozen=True, kw_only=True)
class Check:
    expectation: str
    """GX's name for the kind of check."""
    arguments: dict[str, Any]
    """GX's arguments, as the user wrote them."""
    name: str | None = None
    description: str | None = None
    severity: str = "critical"
    owner: str | None = None
    snooze: Snooze | None = None
    where: str | None = None
    by: tuple[str, ...] = ()
    allow_empty: bool = False
    every: dt.timedelta | None = None
    line: int | None = None
    rule: Rule | None = None
    """Where it is written, if not in its suite."""
    kind_title: str | None = None
    """What a title calls its kind, in place of GX's name."""
    learns: bool = False
    compares: bool = False
    short: bool = False
    """Written with a short name, so its arguments were checked as it was read."""

    @property
    def columns(self) -> list[str]:
        """The columns whose values it reads."""
        if self.expectation.startswith("expect_table_"):
            return []
        return named_columns(self.arguments)

    @property
    def id(self) -> str:
        """Leaves the bounds out, so that a check's history survives a change to them."""
        parts = [self.expectation, [name.lower() for name in self.columns], self.name]
        return to_json([*parts, sorted(map(str.lower, self.by))] if self.by else parts)

    @property
    def title(self) -> str:
        words = self.expectation.removeprefix("expect_").removeprefix("column_").replace("_", " ")
        what = self.name or self.kind_title or words
        if self.by:
            what += f" by {', '.join(self.by)}"
        return f"{', '.join(self.columns)}: {what}" if self.columns else what


# The engine adds it to the results of an empty table.
HAS_ROWS = Check(
    expectation="expect_table_row_count_to_be_between", arguments={"min_value": 1}, name="has rows"
)


NO_CHECKS = "the suite has no checks; add some under `columns` or `checks`"


@dataclass(frozen=True, kw_only=True)
class Suite:
    id: SuiteId
    path: Path
    table: str
    checks: list[Check]
    description: str | None = None
    owner: str | None = None
    where: str | None = None
    allow_empty: bool = False
    dates_in: dict[str, set[str]] = field(default_factory=dict)
    """The dates that stand for placeholders, by the SQL that they are in."""
    written: str = ""
    """What it and its rules say, before `vars` and dates are filled in."""
    sensitive: tuple[str, ...] = ()
    memories: Mapping[str, Memory] = field(default_factory=dict)
    """Each check's known and accepted rows, by its id. They are filled in when it is run."""
    last: TableResult | None = None
    """The result that it may build on. That too."""
    file: FileOptions = field(default_factory=FileOptions)
    incremental: Incremental | None = None

    @classmethod
    def blank(cls, source: str, table: str) -> Self:
        """Of a table that has none."""
        return cls(id=SuiteId(source, table), path=Path(), table=table, checks=[])

    def memory_of(self, check: Check) -> Memory:
        return self.memories.get(check.id, Memory())

    def is_dated(self, check: Check) -> bool:
        """Whether the run's date picks the rows that it checks."""
        texts = (self.table, self.where, check.where, *check.arguments.values())
        return any(isinstance(text, str) and text.strip() in self.dates_in for text in texts)

    def error(self, check: Check, cause: str) -> FileError:
        return FileError(check.rule.path if check.rule else self.path, check.line, cause)

    def settled(self, columns: Collection[str]) -> Self:
        """Without the checks of rules that ask for a column which the table lacks."""
        checks: dict[str, Check] = {}
        for check in self.checks:
            if check.rule and not is_among(check.rule.applies_to.has_column, columns):
                continue
            first = checks.setdefault(check.id, check)
            if first is not check and first.rule:
                cause = f"{check.title} is also in {first.rule.name}; give one its own `name`"
                raise self.error(check, cause)
        return replace(self, checks=list(checks.values()))

    def check_called(self, typed: str) -> Check:
        """By its title as printed, or else its `name`, in any letter case."""
        checks = {check.id: check for check in self.checks}.values()
        for spelled in (str, str.casefold):
            titled = [c for c in checks if spelled(c.title) == spelled(typed)]
            named = [c for c in checks if c.name and spelled(c.name) == spelled(typed)]
            if len(found := titled or named) == 1:
                return found[0]
            if found:
                titles = ", ".join(repr(check.title) for check in found)
                remedy = "give each its own `name`" if titled else "use one of these titles"
                raise DqError(f"{self.id} has several checks called {typed!r}: {titles}; {remedy}")
        known = [name for check in self.checks for name in (check.title, check.name) if name]
        raise DqError(f"{self.id} has no check called {typed!r}{did_you_mean(typed, known)}")


Neighbour = Callable[[str], Suite | None]
"""Gives the suite of this name in the same source."""
