"""What the schema says of the table that a load writes."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple


class Type(Enum):
    EXACT = auto()
    FLOAT = auto()
    DATE = auto()
    DATETIME = auto()
    TIME = auto()
    TEXT = auto()
    ENUM = auto()
    SET = auto()
    BINARY = auto()
    JSON = auto()
    GEOMETRY = auto()


@dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    type: Type
    definition: str
    """Its type and collation, in SQL."""
    nullable: bool = True
    has_default: bool = False
    is_generated: bool = False
    is_serial: bool = False
    on_update: str | None = None
    """What the server sets it to when its row changes, in SQL."""
    digits: int | None = None
    """How many fit before the decimal point."""
    decimals: int | None = None
    """How many fit after it, in a number or in seconds."""
    limits: tuple[int, int] | None = None
    is_boolean: bool = False
    length: int | None = None
    members: tuple[str, ...] = ()
    srid: int | None = None
    becomes_number: bool = False
    """SQLite stores any number here as an integer or a float, even one that is given as text."""

    @property
    def is_required(self) -> bool:
        return not (self.nullable or self.has_default or self.is_generated or self.is_serial)

    @property
    def holds_empty_text(self) -> bool:
        return self.type in {Type.TEXT, Type.SET, Type.BINARY} or "" in self.members


class Key(NamedTuple):
    """A unique index."""

    name: str
    columns: tuple[str, ...]
    collations: tuple[str, ...] = ()
    """Where an index may compare otherwise than its columns do."""


class Side(NamedTuple):
    schema: str | None
    table: str
    columns: tuple[str, ...]


class ForeignKey(NamedTuple):
    child: Side
    parent: Side

    @property
    def is_to_itself(self) -> bool:
        return self.child[:2] == self.parent[:2]


@dataclass(frozen=True, kw_only=True)
class Target:
    schema: str | None
    name: str
    fields: dict[str, Field]
    primary_key: tuple[str, ...]
    keys: list[Key]
    """The primary key first."""
    to_parents: list[ForeignKey] = field(default_factory=list)
    from_children: list[ForeignKey] = field(default_factory=list)

    @property
    def stored(self) -> list[str]:
        """The columns that can be written."""
        return [name for name, each in self.fields.items() if not each.is_generated]

    @property
    def serial(self) -> str | None:
        return next((name for name, each in self.fields.items() if each.is_serial), None)
