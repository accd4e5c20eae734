"""A table as it will be after the statements so far: its definition, and a query for its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from dq.db.mysql.migration.definitions import (
    PRIMARY,
    Check,
    Column,
    Constraint,
    ForeignKey,
    Key,
    Part,
    TableName,
)
from dq.db.mysql.migration.script import Refused, Unjudged, quoted

C = TypeVar("C", Key, ForeignKey, Check)

ROW = "dq_row"
"""The alias of a table's source."""
NO_ROWS = "(SELECT 1 FROM DUAL WHERE FALSE)"
# The server nests 63 queries, and each level takes up to two.
_DEEPEST = 28


@dataclass
class Table:
    name: TableName
    collation: str
    columns: list[Column] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    engine: str = "innodb"
    row_format: str = "dynamic"
    next_serial: int = 1
    source: str = NO_ROWS
    """A table or a subquery."""
    row_keys: list[Column] = field(default_factory=list)
    """What a row is known by today, whatever becomes of these columns."""
    stored_as: TableName | None = None
    doubt: str | None = None
    """Why it is not known what it will be."""
    depth: int = 0
    is_reordered: bool = False
    """Its columns are not in the order of `columns`."""

    def find(self, name: str) -> Column | None:
        return next((each for each in self.columns if each.name.lower() == name.lower()), None)

    def column(self, name: str) -> Column:
        if found := self.find(name):
            return found
        raise Refused(f"{self.name} has no column {name}")

    def all(self, kind: type[C]) -> list[C]:
        return [each for each in self.constraints if isinstance(each, kind)]

    def named(self, name: str, *kinds: type[Constraint]) -> Constraint | None:
        """The first kind that has one of this name counts."""
        alike = [each for each in self.constraints if (each.name or "").lower() == name.lower()]
        return next((each for kind in kinds for each in alike if isinstance(each, kind)), None)

    def add(self, constraint: Constraint, is_mariadb: bool) -> None:
        """It is given the name that the server would give it."""
        if not constraint.name:
            names = self._names_for(constraint, is_mariadb)
            constraint.name = next(name for name in names if not self.named(name, type(constraint)))
        if (other := self.named(constraint.name, type(constraint))) and not _is_implied(other):
            what = "a primary key" if constraint.name == PRIMARY else constraint.name
            raise Refused(f"{self.name} has {what} already")
        self.constraints.append(constraint)
        if isinstance(constraint, Key):
            for column in map(self.column, constraint.columns):
                if constraint.kind == PRIMARY and column.is_nullable:
                    column.is_nullable = False
                    column.default = None if column.default == "NULL" else column.default
            self.constraints = [
                each
                for each in self.constraints
                if each is constraint
                or not (isinstance(each, Key) and each.is_implied)
                or not constraint.starts_with(each.columns)
            ]

    def index_foreign_key(self, key: ForeignKey, name: str | None, is_mariadb: bool) -> None:
        if not self.has_index(key.columns):
            self.add(Key(name, list(map(Part, key.columns)), "INDEX", True), is_mariadb)

    def has_index(self, columns: list[str]) -> bool:
        return any(key.starts_with(columns) for key in self.all(Key))

    def _names_for(self, constraint: Constraint, is_mariadb: bool) -> Iterator[str]:
        if isinstance(constraint, Key):
            first = next(iter(constraint.columns), "functional_index")
            yield first
            yield from (f"{first}_{number}" for number in count(2))
        if isinstance(constraint, Check) and is_mariadb:
            yield from filter(None, [constraint.column])
            yield from (f"CONSTRAINT_{number}" for number in count(1))
        kind = "chk" if isinstance(constraint, Check) else "ibfk"
        yield from (f"{self.name.name}_{kind}_{number}" for number in count(1))

    def rows(self, *more: str, with_keys: bool = True, where: str | None = None) -> str:
        """A subquery. Its row keys have names of their own."""
        cells = [f"{column.value} AS {quoted(column.name)}" for column in self.columns]
        cells += [f"{key.value} AS dq_key{n}" for n, key in enumerate(self.row_keys) if with_keys]
        picked = f" WHERE {where}" if where else ""
        return f"(SELECT {', '.join([*cells, *more])} FROM {self.source} AS {ROW}{picked})"

    def read_from(self, source: str) -> None:
        """`source` has the columns of `rows`."""
        self.source, self.depth = source, self.depth + 1
        if self.depth > _DEEPEST:
            raise Unjudged(f"too many statements write {self.name}")
        for column in self.columns:
            column.value = f"{ROW}.{quoted(column.name)}"
        for number, key in enumerate(self.row_keys):
            key.value = f"{ROW}.dq_key{number}"

    def with_computed(self, alias: str, expressions: list[str], keeping: str = "") -> list[str]:
        """Adds the user's expressions, which name its columns, to its source. Returns their SQL.

        `keeping` is an earlier one, whose new SQL then comes last.
        """
        names = {f"dq_{self.depth}_{n}": each for n, each in enumerate(expressions)}
        cells = ", ".join(f"({each}) AS {name}" for name, each in names.items())
        rows = self.rows(f"{keeping} AS dq_kept") if keeping else self.rows()
        self.read_from(f"(SELECT {quoted(alias)}.*, {cells} FROM {rows} AS {quoted(alias)})")
        return [f"{ROW}.{name}" for name in [*names, *(["dq_kept"] if keeping else [])]]


def _is_implied(constraint: Constraint) -> bool:
    return isinstance(constraint, Key) and constraint.is_implied
