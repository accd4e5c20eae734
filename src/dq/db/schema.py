"""What a table is."""

from dataclasses import dataclass
from enum import Enum, auto


class Family(Enum):
    EXACT = auto()
    FLOAT = auto()
    DOUBLE = auto()
    MOMENT = auto()
    TIME = auto()
    TEXT = auto()
    BINARY = auto()
    JSON = auto()
    GEOMETRY = auto()


@dataclass(frozen=True)
class Declared:
    """What the schema says of a column."""

    name: str
    type: str
    family: Family
    nullable: bool = True
    indexed: bool = False
    charset: str | None = None
    collation: str | None = None
    max_length: int | None = None
    zoned: bool = False
    """Its moments know their time zone."""
