"""How a table differs from what the profiler saw of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

from dq.checks.has_columns import narrowed
from dq.db.schema import Declared
from dq.db.table import Table
from dq.model.errors import DqError
from dq.privacy.renames import Columns, successors
from dq.project.suites.placeholders import unescaped


@dataclass(frozen=True)
class Migration:
    table: Table
    types: dict[str, str | None]
    """Of its columns, as a suite writes them."""
    seen: Columns
    """Empty where nothing tells."""
    read_elsewhere: Callable[[], Mapping[str, Table | DqError]]
    """The table in each other source that has it and shares its suites."""
    constraints: dict[str, Any]
    """As `has_constraints` lists them."""

    @property
    def new(self) -> list[str]:
        seen = {name.lower() for name in self.seen}
        return [name for name in self.types if seen and name.lower() not in seen]

    @property
    def is_alone(self) -> bool:
        """No other source's table has the same suite."""
        return not self._elsewhere

    def column(self, name: object) -> Declared | None:
        """Of a JSON field, the column that holds it."""
        return _column(self.table, name)

    def is_new(self, name: object) -> bool:
        column = self.column(name)
        return column is not None and column.name in self.new

    def lacks(self, name: object) -> bool:
        return _lacks(self.table, name)

    def is_gone(self, name: object) -> bool:
        """From each source that uses the suite."""
        return self.lacks(name) and not self.still_needed(name)

    def still_needed(self, name: object) -> str | None:
        """Why another source may need the column, if one may."""
        for source, table in self._elsewhere.items():
            if isinstance(table, DqError):
                return f"{source} shares the suite, and could not be asked ({table})"
            if not _lacks(table, name):
                return f"{source} shares the suite, and still has it"
        return None

    def holds_everywhere(self, name: str, type_: str) -> bool:
        """Whether each other source's column is as wide as this."""
        return not any(
            isinstance(table, DqError) or ((c := _column(table, name)) and narrowed(type_, c))
            for table in self._elsewhere.values()
        )

    def successors(self, column: str) -> Iterator[str]:
        """The new columns that may be this one, which is gone, under another name."""
        return successors(column, self.seen, self.types)

    @property
    def renames(self) -> Iterator[tuple[str, str]]:
        """Each column that is gone, with the likeliest of its successors."""
        for old in filter(self.lacks, self.seen):

            def likeness(name: str, old: str = old) -> tuple[bool, float]:
                is_in_place = list(self.types).index(name) == list(self.seen).index(old)
                return is_in_place, SequenceMatcher(None, old, name).ratio()

            if new := max(self.successors(old), key=likeness, default=None):
                yield old, new

    def may_have_become_the_last(self, column: str) -> bool:
        """At the table's end, a new column and a renamed one with a new type look alike."""
        names = [name.lower() for name in self.seen]
        later = names[names.index(column.lower()) :] if column.lower() in names else []
        return bool(self.new) and all(map(self.lacks, later))

    @cached_property
    def _elsewhere(self) -> Mapping[str, Table | DqError]:
        return self.read_elsewhere()


def _column(table: Table, name: object) -> Declared | None:
    try:
        return table.column(unescaped(str(name))).declared
    except DqError:
        return None


def _lacks(table: Table, name: object) -> bool:
    """A column that this login does not see may be there all the same."""
    is_variable = "{{" in str(name) and "vars." in str(name)
    return not (table.is_partly_granted or is_variable or _column(table, name))
