"""Which columns are sensitive, and the one step that takes their values out of a result.

A result says where its values came from, so the step needs no database, and works as well on a
result that was stored before its column was marked.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache
from itertools import repeat
from typing import Any, NamedTuple, Protocol

from dq.model import rows
from dq.model.names import loosely, named_columns, named_copy, named_parents
from dq.model.past import Figures
from dq.model.results import ANY_COLUMN, UNTRACED, CheckResult, Origin, Samples, TableResult

# Kinds go by name here, since a stored result has nothing else, and outlives its kind's code.
_USERS_QUERY = "unexpected_rows_expectation"
# What any other kind of check observes, a plugin's too, is taken to be made of values.
_OBSERVES_NO_VALUE = re.compile(
    r"expect_table_(row_count_to_(be_between|be_steady|equal|equal_other_table)|growth_to_be_steady"
    r"|column_count_to_(be_between|equal)|columns_to_match_(set|ordered_list))"
    r"|expect_column_(to_exist|type_to_be|values_to_be_(of_type|in_type_list)|null_share_to_be_steady"
    r"|(unique_value_count|proportion_of_(unique|non_null)_values)_to_be_between)"
)
_FILE_SUFFIX = re.compile(r"(\.(csv|tsv|txt|json|jsonl|ndjson|gz|xlsx))+$")
_WILDCARD = re.compile(r"[*?[]")
_DATE = re.compile(r"\{\{.*?\}\}")


class _Check(Protocol):
    @property
    def expectation(self) -> str: ...

    @property
    def arguments(self) -> dict[str, Any]: ...


class Mark(NamedTuple):
    table: str
    """As its suite writes it, so it may hold a date's placeholder. A rule's is a pattern."""
    column: str
    """`ANY_COLUMN` while the suite's `sensitive` cannot be read."""


@dataclass(frozen=True)
class Sensitive:
    """The marked columns of one source."""

    marks: frozenset[Mark] = frozenset()

    def with_marks(self, marks: Iterable[Mark]) -> "Sensitive":
        """Itself if none is new, so that what it has looked up serves each table of a run."""
        new = set(marks) - self.marks
        return Sensitive(self.marks | new) if new else self

    def adding(self, table: str, columns: Iterable[str]) -> "Sensitive":
        return self.with_marks(Mark(table, column) for column in columns)

    def with_stored(self, origins: Iterable[Origin]) -> "Sensitive":
        """With the columns that its marked views are made of."""
        return self.with_marks(Mark(each.table, each.column) for each in origins)

    def with_those_of(self, source: str, theirs: "Sensitive") -> "Sensitive":
        """Of a source that holds copies of this one's tables."""
        return self.with_marks(Mark(elsewhere(source, m.table), m.column) for m in theirs.marks)

    @cached_property
    def certain(self) -> "Sensitive":
        """Without the precautions, so that a slip in a suite erases no history."""
        return Sensitive(frozenset(mark for mark in self.marks if mark.column != ANY_COLUMN))

    def why(self, origins: Iterable[Origin]) -> str | None:
        """Why a value of these origins may not be shown, if it may not."""
        for origin in sorted(origins, key=lambda origin: not origin.traced):
            own = self.marks_of(origin.table)
            if origin.traced:
                for mark in own:
                    if mark.column == ANY_COLUMN:
                        return f"`sensitive` cannot be read in a suite of {origin.table}"
                    if origin.column == ANY_COLUMN or overlap(mark.column, origin.column):
                        return f"{origin.table}.{mark.column} is sensitive"
            elif len(own) < len(self.marks) or any(_WILDCARD.search(m.table) for m in own):
                cause = f"the view {origin.table}" if origin.table else "its SQL"
                return f"{cause} cannot be traced, and may read a sensitive column"
        return None

    def of(
        self, table: str, derived: Mapping[str, list[Origin]], checks: Iterable[_Check] = ()
    ) -> "SensitiveInTable":
        """A column holds the same values as one that `checks` refer to or compare it with."""
        behind, copies = dict(derived), []
        for check in checks:
            if copy := named_copy(check.expectation, check.arguments):
                copies.append(elsewhere(*copy))
            for name in named_columns(check.arguments):
                behind[name] = [*behind.get(name, []), *_parents(name, check.arguments)]
        return SensitiveInTable(self, table, behind, copies)

    def of_result(self, result: TableResult) -> "SensitiveInTable":
        marked = self.with_stored(result.behind_marked_views or ())
        return marked.of(result.table, result.origins, result.checks)

    def hide(self, result: TableResult) -> TableResult:
        """Every result passes through here before it is shown, stored or given to an action."""
        if not self.marks:
            return result
        table = self.of_result(result)
        checks = [_hidden(check, table) for check in result.checks]
        if result.bad_rows:
            found = {
                key: each.hiding(result.suite) if _tells(each, table) else each
                for key, each in result.bad_rows.items()
            }
            result = replace(result, bad_rows=found)
        if result.figures:
            figures = {
                check.id: _hidden_groups(groups, result.suite, table, table.why_observed(check))
                for check in result.checks
                if (groups := result.figures.get(check.id))
            }
            result = replace(result, figures=figures)
        # A driver's words may quote a cell of any table that a query reached.
        return replace(result, checks=checks, error_detail=None)

    def marks_of(self, table: str) -> list[Mark]:
        name = bare_name(table)
        patterns = (mark for mark in self._by_name.get(None, []) if _names(mark.table, name))
        return sorted([*self._by_name.get(name, []), *patterns])

    @cached_property
    def tables_with_schema(self) -> set[str]:
        return {mark.table for mark in self.marks if "." in mark.table and has_schema(mark.table)}

    @cached_property
    def _by_name(self) -> dict[str | None, list[Mark]]:
        found = defaultdict(list)
        for mark in self.marks:
            found[_only_name(mark.table)].append(mark)
        return found


@dataclass(frozen=True)
class SensitiveInTable:
    source: Sensitive
    table: str
    derived: Mapping[str, list[Origin]]
    copies: Sequence[str] = ()

    def why(self, column: str = ANY_COLUMN) -> str | None:
        """Why the column or JSON field may not be shown, if it may not."""
        origins = [Origin(table, column) for table in (self.table, *self.copies)]
        for name, behind in self.derived.items():
            if column == ANY_COLUMN or overlap(name, column):
                origins += behind
        return self.source.why(origins)

    def why_observed(self, check: CheckResult) -> str | None:
        """Why the figure that the check observes may not be shown, if it may not."""
        if check.observed_from is not None:
            return self.source.why(check.observed_from)
        if _OBSERVES_NO_VALUE.fullmatch(check.expectation):
            return None
        return next(filter(None, map(self.why, check.columns or [ANY_COLUMN])), None)

    def is_told_by(self, fields: Iterable[str]) -> bool:
        """Whether a row's id with these fields gives a value away. A quick digest does."""
        names = set(fields) - {rows.COPY, rows.TABLE, rows.DAY}
        if rows.HIDDEN in names:
            return False
        if rows.OF_QUERY in names:
            return bool(self.source.marks)
        return any(map(self.why, [ANY_COLUMN] if rows.OF_TABLE in names else names))


def elsewhere(source: str, table: str) -> str:
    """Another source's table, as this one's marks and origins name it."""
    return f"{source}:{bare_name(table)}"


def _parents(column: str, arguments: dict[str, Any]) -> list[Origin]:
    pairs = zip(named_columns(arguments), named_parents(arguments), strict=False)
    split = (parent.split(".") for name, parent in pairs if overlap(column, name))
    return [Origin(p[n - 1], ".".join(p[n:])) for p in split for n in (1, 2) if p[n:]]


def _tells(found: rows.BadRows, table: SensitiveInTable) -> bool:
    some = [*(found.ids or [])[:1], *found.accepted]
    return any(table.is_told_by(rows.fields_of(row)) for row in some)


def _hidden_groups(
    groups: dict[rows.RowId, Figures], suite: str, table: SensitiveInTable, why_observed: str | None
) -> dict[rows.RowId, Figures]:
    if why_observed:
        groups = {group: Figures(each.total) for group, each in groups.items()}
    if table.is_told_by(rows.fields_of(next(iter(groups)))):
        groups = {rows.hidden(group, suite): each for group, each in groups.items()}
    return groups


def _hidden(check: CheckResult, table: SensitiveInTable) -> CheckResult:
    check, samples = replace(check, error_detail=None), check.samples
    if check.watermark and table.why(check.watermark.column):
        check = replace(check, watermark=None)
    if table.why_observed(check):
        check = replace(check, observed_value=None, bounds=None)
    listed = check.query_lists
    if listed is None:
        listed = [*check.columns, *(samples.columns if samples else [])]
    if check.expectation != _USERS_QUERY and any(map(table.why, listed)):
        check = replace(check, query=None)
    if not samples or not any(reasons := _why_each(samples, check, table)):
        return check
    hidden = {name: cause for name, cause in zip(samples.columns, reasons, strict=True) if cause}
    return replace(check, samples=_without(samples, reasons), hidden=check.hidden | hidden)


def _why_each(samples: Samples, check: CheckResult, table: SensitiveInTable) -> list[str | None]:
    """For each column of the samples, why it may not be shown."""
    names, why = samples.columns, table.why
    if check.expectation == "load":
        # In a row that is out of step, a sensitive value may be in any column.
        return [why() if name == "value" else None for name in names]
    if check.expectation == _USERS_QUERY:
        return [table.source.why(each) for each in samples.origins or [[UNTRACED]] * len(names)]
    if check.by:
        of_figure = dict.fromkeys(names[:-1], table.why_observed(check))
        by = set(map(str.lower, check.by))
        return [why(name) if name.lower() in by else of_figure.get(name) for name in names]
    akin = zip(names, samples.origins or repeat([]), strict=False)
    return [why(name) or table.source.why(each) for name, each in akin]


def _without(samples: Samples, reasons: list[str | None]) -> Samples | None:
    kept = [n for n, reason in enumerate(reasons) if not reason]
    if not kept:
        return None
    return Samples(
        [samples.columns[n] for n in kept],
        [[row[n] for n in kept] for row in samples.rows],
        0 if any(reasons[: samples.keys]) else samples.keys,
        samples.origins and [samples.origins[n] for n in kept],
        samples.standings,
        samples.sides,
    )


def bare_name(table: str) -> str:
    """The same for `Orders`, `shop.orders` and `orders.csv`."""
    return _FILE_SUFFIX.sub("", table.casefold()).rpartition(".")[2]


def has_schema(table: str) -> bool:
    return "." in _FILE_SUFFIX.sub("", table.casefold())


@cache
def _only_name(marked: str) -> str | None:
    """None if it is a pattern, or holds a date."""
    return None if _WILDCARD.search(marked) or _DATE.search(marked) else bare_name(marked)


def _names(marked: str, table: str) -> bool:
    return bool(_pattern(marked).fullmatch(table)) or fnmatchcase(table, bare_name(marked))


@lru_cache(maxsize=4096)
def _pattern(table: str) -> re.Pattern[str]:
    parts = bare_name(_DATE.sub("\0", table)).split("\0")
    return re.compile("[0-9-]+".join(map(re.escape, parts)))


def overlap(one: str, other: str) -> bool:
    """Whether they are one column, or one is a JSON field within the other."""

    def steps(name: str) -> list[str]:
        # To MySQL, [0] of anything but a list is that thing itself.
        return [loosely(step) for step in re.split(r"[.\[]", re.sub(r"\[0+\]", "", name))]

    # In a file's header, brackets are only spelling.
    readings = ((one, other), (loosely(one), loosely(other)))
    return any(all(map(str.__eq__, steps(a), steps(b))) for a, b in readings)
