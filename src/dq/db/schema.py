"""What a database's catalogue says of a table's columns, indexes and foreign keys."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple


class Family(Enum):
    """Types whose values are read, compared and written alike."""

    EXACT = auto()
    FLOAT = auto()
    DOUBLE = auto()
    DATE = auto()
    DATETIME = auto()
    TIME = auto()
    TEXT = auto()
    BINARY = auto()
    JSON = auto()
    GEOMETRY = auto()


FLOATS = {Family.FLOAT, Family.DOUBLE}
NUMBERS = {Family.EXACT, *FLOATS}


@dataclass(frozen=True)
class Declared:
    """What the schema says of a column."""

    name: str
    type: str
    family: Family
    nullable: bool = True
    charset: str | None = None
    collation: str | None = None
    max_length: int | None = None
    members: tuple[str, ...] = ()
    """Of an ENUM or a SET."""
    digits: int | None = None
    """How many fit before the decimal point."""
    decimals: int | None = None
    """How many fit after it, in a number or in seconds."""
    limits: tuple[int, int] | None = None
    zoned: bool = False
    """Its moments know their time zone."""
    is_padded: bool = False
    """The server's mode adds spaces to its values as they are read."""
    srid: int | None = None
    has_default: bool = False
    has_literal_default: bool = False
    """Text or a number, of which the table's DDL may give only a likeness."""
    is_generated: bool = False
    formula: str | None = None
    """Of a generated column, where the catalogue gives it."""
    is_serial: bool = False
    on_update: str | None = None
    """What the server sets it to when its row changes, in SQL."""
    becomes_number: bool = False
    """SQLite stores any number here as an integer or a float, even one that is given as text."""

    @property
    def is_boolean(self) -> bool:
        return self.type.startswith(("bool", "bit(1)", "tinyint(1)")) or self.type == "bit"

    @property
    def whole_range(self) -> tuple[int, int] | None:
        """Of a type that holds only integers."""
        if self.digits and self.decimals == 0 and not self.limits:
            return 1 - 10**self.digits, 10**self.digits - 1
        return self.limits

    @property
    def is_set(self) -> bool:
        return self.type.startswith("set(")

    @property
    def is_array(self) -> bool:
        return self.type.endswith("[]")

    @property
    def is_enum(self) -> bool:
        return bool(self.members) and not self.is_set

    @property
    def is_required(self) -> bool:
        return not (self.nullable or self.has_default or self.is_generated or self.is_serial)

    @property
    def holds_empty_text(self) -> bool:
        return "" in self.members if self.is_enum else self.family in {Family.TEXT, Family.BINARY}


class Index(NamedTuple):
    """One on plain columns, over all rows."""

    name: str
    columns: tuple[str, ...]
    is_unique: bool = True
    is_primary: bool = False
    collations: tuple[str, ...] = ()
    """Where an index may compare otherwise than its columns do."""
    is_ordered: bool = True
    """Queries can look values up in it."""
    has_prefix: bool = False
    """It holds only the start of some column's values."""
    is_enforced: bool = True
    """If it is unique, no row can have got past it."""


class KeyEnd(NamedTuple):
    schema: str | None
    """None for the connection's own."""
    table: str
    columns: tuple[str, ...]


class ForeignKey(NamedTuple):
    child: KeyEnd
    parent: KeyEnd

    @property
    def is_to_itself(self) -> bool:
        return self.child[:2] == self.parent[:2]
