"""A suite and its checks, as their files have them."""

import datetime as dt
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from dq.model.errors import DqError, FileError, did_you_mean
from dq.model.exact_json import to_json
from dq.model.names import SuiteId, has_word, named_columns, named_parents
from dq.model.results import Snooze
from dq.project.rules import Rule, is_among
from dq.project.suites.file_options import FileOptions
from dq.project.suites.syntax import Incremental, SqlPart, Syntax


@dataclass(frozen=True, kw_only=True)
class Check:
    kind: Syntax
    arguments: dict[str, Any]
    """GX's arguments, as the user wrote them."""
    name: str | None = None
    is_named: bool = False
    """By its `name`, and not by one of its arguments."""
    written_query: str | None = None
    """If it has one, with its placeholders."""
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
    has_namesake: bool = False
    """Its table has another check of its id and title, so its rule's name goes into both."""
    short: bool = False
    """Written with a short name, so its arguments were checked as it was read."""

    @property
    def expectation(self) -> str:
        """GX's name for its kind."""
        return self.kind.expectation

    @property
    def parents(self) -> list[str]:
        """A table.column for each of its columns, if it refers to any."""
        return named_parents(self.arguments) if self.kind.refers else []

    @cached_property
    def columns(self) -> list[str]:
        """The columns whose values it reads."""
        if self.expectation.startswith("expect_table_"):
            return []
        return named_columns(self.arguments)

    @cached_property
    def id(self) -> str:
        """Leaves the bounds out, so that a check's history survives a change to them."""
        parts = [self.expectation, [name.lower() for name in self.columns], self.name]
        if self.by:
            parts.append(sorted(map(str.lower, self.by)))
        return to_json([*parts, self.rule.name] if self.rule and self.has_namesake else parts)

    @cached_property
    def title(self) -> str:
        words = self.expectation.removeprefix("expect_").removeprefix("column_").replace("_", " ")
        short = self.kind.short
        what = self.name or self.kind.title or (short.name if short else words)
        if self.by:
            what += f" by {', '.join(self.by)}"
        if self.rule and self.has_namesake:
            what += f" ({self.rule.name})"
        return f"{', '.join(self.columns)}: {what}" if self.columns else what

    def overrides(self, other: Self) -> bool:
        """One name may be given to checks on several columns."""
        columns = {tuple(map(str.lower, each.columns)) for each in (self, other) if each.columns}
        return self.is_named and self.name == other.name and len(columns) < 2

    def repeats(self, other: Self) -> bool:
        """In all but where and how it is written."""
        written = ("description", "line", "rule", "short")
        return self == replace(other, **{name: getattr(self, name) for name in written})


# The engine adds it to the results of an empty table.
HAS_ROWS = Check(
    kind=Syntax("expect_table_row_count_to_be_between"), arguments={"min_value": 1}, name="has rows"
)


NO_CHECKS = "the suite has no checks; add some under `columns` or `checks`"


class SetAside(NamedTuple):
    rule: Rule
    note: str


@dataclass(frozen=True, kw_only=True)
class Suite:
    id: SuiteId
    path: Path
    table: str
    checks: list[Check]
    set_aside: list[SetAside] = field(default_factory=list)
    """The rules that would otherwise have more checks among them."""
    description: str | None = None
    owner: str | None = None
    where: str | None = None
    allow_empty: bool = False
    dates_in: dict[str, set[str]] = field(default_factory=dict)
    """The dates that stand for placeholders, by the SQL that they are in."""
    written: str = ""
    """What it and its rules say, before `vars` and dates are filled in."""
    sensitive: tuple[str, ...] = ()
    file: FileOptions = field(default_factory=FileOptions)
    incremental: Incremental | None = None

    @classmethod
    def blank(cls, source: str, table: str) -> Self:
        """Of a table that has none."""
        return cls(id=SuiteId(source, table), path=Path(), table=table, checks=[])

    @property
    def builds_on_last_result(self) -> bool:
        return bool(self.incremental or any(check.every for check in self.checks))

    @cached_property
    def possible_checks(self) -> list[Check]:
        """By each id that one may have. Only the table tells whether two rules both fit it."""
        ids = Counter(check.id for check in self.checks)
        apart = [replace(check, has_namesake=True) for check in self.checks if ids[check.id] > 1]
        return list({check.id: check for check in (*self.checks, *apart)}.values())

    @property
    def sql(self) -> list[str]:
        """All that the user wrote, with a name in place of `{batch}`."""
        written = [self.where]
        for check in self.checks:
            written += [check.where, *check.kind.sql_in(check.arguments, SqlPart.ANY_SQL)]
        return [sql.replace("{batch}", "dq_batch") for sql in written if sql]

    @property
    def checked_columns(self) -> list[str]:
        """The columns that its checks name, and those whose JSON fields they may name."""
        names = [name for check in self.checks for name in (*check.columns, *check.by)]
        return list(dict.fromkeys([*names, *(re.split(r"[.\[]", name)[0] for name in names)]))

    def names_in_sql(self, name: str) -> bool:
        """Whether its SQL has this name as a word."""
        return any(has_word(sql, name) for sql in self.sql)

    def is_dated(self, check: Check) -> bool:
        """Whether the run's date picks the rows that it checks."""
        if not self.dates_in:
            return False
        texts = (self.table, self.where, check.where, *check.arguments.values())
        return any(isinstance(text, str) and text.strip() in self.dates_in for text in texts)

    def error(self, check: Check, cause: str) -> FileError:
        return FileError(check.rule.path if check.rule else self.path, check.line, cause)

    def settled(self, columns: Collection[str]) -> Self:
        """Without the checks of rules that ask for a column which the table lacks."""
        alike: dict[str, list[Check]] = defaultdict(list)
        for check in self.checks:
            fits = not check.rule or is_among(check.rule.applies_to.has_column, columns)
            if fits and not any(other.repeats(check) for other in alike[check.id]):
                alike[check.id].append(check)
        checks: dict[str, Check] = {}
        for namesakes in alike.values():
            for check in namesakes:
                apart = replace(check, has_namesake=True) if namesakes[1:] else check
                if checks.setdefault(apart.id, apart) is not apart:
                    raise self.error(check, f"{check.title} is repeated; give one its own `name`")
        fitting = [s for s in self.set_aside if is_among(s.rule.applies_to.has_column, columns)]
        return replace(self, checks=list(checks.values()), set_aside=fitting)

    def check_called(self, typed: str) -> Check:
        """By its title as printed, or else its `name`, in any letter case."""
        checks = self.possible_checks
        for spelled in (str, str.casefold):
            titled = [c for c in checks if spelled(c.title) == spelled(typed)]
            named = [c for c in checks if c.name and spelled(c.name) == spelled(typed)]
            if len(found := titled or named) == 1:
                return found[0]
            if found:
                titles = ", ".join(repr(check.title) for check in found)
                remedy = "give each its own `name`" if titled else "use one of these titles"
                raise DqError(f"{self.id} has several checks called {typed!r}: {titles}; {remedy}")
        known = [name for check in checks for name in (check.title, check.name) if name]
        raise DqError(f"{self.id} has no check called {typed!r}{did_you_mean(typed, known)}")


Neighbour = Callable[[str], Suite | None]
"""Gives the suite of this name in the same source."""
