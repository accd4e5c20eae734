"""Column types, as a statement spells them."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Self

from dq.db.mysql.migration.script import Refused, Tokens, Unjudged


class Sort(Enum):
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    BIT = auto()
    YEAR = auto()
    TEXT = auto()
    BYTES = auto()
    ENUM = auto()
    SET = auto()
    JSON = auto()
    MOMENT = auto()
    TIME = auto()
    SHAPE = auto()
    EXPRESSION = auto()
    """Of a value that a statement computes."""


_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_LOBS = {"tiny": 2**8 - 1, "": 2**16 - 1, "medium": 2**24 - 1, "long": 2**32 - 1}
_NAMES = {
    Sort.INTEGER: " ".join(_BITS),
    Sort.DECIMAL: "decimal",
    Sort.FLOAT: "float double",
    Sort.BIT: "bit",
    Sort.YEAR: "year",
    Sort.TEXT: "char varchar tinytext text mediumtext longtext",
    Sort.BYTES: "binary varbinary tinyblob blob mediumblob longblob",
    Sort.ENUM: "enum",
    Sort.SET: "set",
    Sort.JSON: "json",
    Sort.MOMENT: "date datetime timestamp",
    Sort.TIME: "time",
    Sort.SHAPE: "geometry point linestring polygon multipoint multilinestring multipolygon "
    "geomcollection geometrycollection uuid inet4 inet6 vector",
    Sort.EXPRESSION: "expression",
}
_SORTS = {name: sort for sort, names in _NAMES.items() for name in names.split()}
_SYNONYMS = {
    "DOUBLE PRECISION": "double",
    "CHARACTER VARYING": "varchar",
    "CHARACTER": "char",
    "INTEGER": "int",
    "BOOLEAN": "tinyint",
    "BOOL": "tinyint",
    "NUMERIC": "decimal",
    "DEC": "decimal",
    "FIXED": "decimal",
    "REAL": "double",
}
_DEFAULT_SIZES = {"decimal": 10, "bit": 1, "char": 1, "binary": 1}


@dataclass(frozen=True)
class Type:
    name: str
    size: int = 0
    """Its length, its digits, or those of its fractions of a second."""
    scale: int = 0
    is_unsigned: bool = False
    members: tuple[str, ...] = ()
    """As literals."""
    collation: str = ""
    is_zerofill: bool = False

    @classmethod
    def read(cls, tokens: Tokens) -> Self:
        """Up to its character set."""
        synonym = tokens.take(*_SYNONYMS)
        name = _SYNONYMS[synonym] if synonym else tokens.next("word").text.lower()
        if name not in _SORTS or name == "expression":
            raise Unjudged(f"dq does not know the type {name}")
        if name in {"enum", "set"}:
            members = tokens.group().each(lambda member: member.next("string").text)
            return cls(
                name, members=tuple(f"{each[:-1].rstrip(' ')}{each[-1]}" for each in members)
            )
        sizes = tokens.group().each(lambda n: n.next("number").text) if tokens.sees("(") else []
        if name in {"varchar", "varbinary"} and not sizes:
            raise Refused(f"{name} needs a length")
        if sizes and name in {"text", "blob"}:
            raise Unjudged(f"dq does not know which type {name}({sizes[0]}) stands for")
        size, scale = [*([int(each) for each in sizes] or [_DEFAULT_SIZES.get(name, 0)]), 0][:2]
        if name == "float" and len(sizes) == 1:
            name, size = "double" if size > 24 else "float", 0
        signs = set(iter(lambda: tokens.take("UNSIGNED", "SIGNED", "ZEROFILL"), None))
        is_zerofill = "ZEROFILL" in signs
        # An integer's size is only the width that it is shown in.
        size = 0 if name in {*_BITS, "year"} and not is_zerofill else size
        return cls(name, size, scale, is_zerofill or "UNSIGNED" in signs, is_zerofill=is_zerofill)

    @property
    def sort(self) -> Sort:
        return _SORTS[self.name]

    @property
    def charset(self) -> str:
        return self.collation.partition("_")[0]

    @property
    def has_collation(self) -> bool:
        return self.sort in {Sort.TEXT, Sort.ENUM, Sort.SET}

    @property
    def is_number(self) -> bool:
        return self.sort in {Sort.INTEGER, Sort.DECIMAL, Sort.FLOAT, Sort.BIT, Sort.YEAR}

    @property
    def lob_bytes(self) -> int | None:
        """What a TEXT or a BLOB holds."""
        is_lob = self.name.endswith(("text", "blob"))
        return _LOBS[self.name[:-4]] if is_lob else None

    @property
    def limits(self) -> tuple[int, int]:
        """Of a type of whole numbers."""
        if self.sort is Sort.YEAR:
            return 1901, 2155
        bits = self.size if self.sort is Sort.BIT else _BITS[self.name]
        if self.is_unsigned or self.sort is Sort.BIT:
            return 0, 2**bits - 1
        return -(2 ** (bits - 1)), 2 ** (bits - 1) - 1

    def holding(self, bytes_: int) -> Self:
        """The least TEXT, from this one on, that is long enough."""
        sizes = (name for name, most in _LOBS.items() if most >= max(bytes_, self.lob_bytes or 0))
        return replace(self, name=f"{next(sizes, 'long')}text")

    def __str__(self) -> str:
        sizes = self.members or tuple(str(each) for each in (self.size, self.scale) if each)
        if self.members:
            return f"the new {self.name.upper()}"
        return (
            self.name + (f"({','.join(sizes)})" if sizes else "") + " unsigned" * self.is_unsigned
        )


EXPRESSION = Type("expression")
