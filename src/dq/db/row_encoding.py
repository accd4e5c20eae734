"""Rows as bytes, so that those of any two databases can be compared.

A spelling loses nothing, so rows that are spelled alike are equal. The servers also try to spell
equal rows alike, but only for speed: `dq.compare` reads each cell that is spelled otherwise.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

from dq.db.column import Column, Sql
from dq.model.errors import DqError

# Neither is ever part of UTF-8, so no cell needs an escape.
BETWEEN, NULL = b"\xff", b"\xfe"
HASH_DIGITS = 15
"""So many hexadecimal digits fit in any server's integer."""


class Form(Enum):
    """What two columns are compared as."""

    NUMBER = auto()
    MOMENT = auto()
    INSTANT = auto()
    """A moment in UTC."""
    TIME = auto()
    TEXT = auto()
    BYTES = auto()
    """Spelled in hexadecimal."""
    JSON = auto()


class Cell(NamedTuple):
    column: Column
    form: Form
    is_long: bool
    """It may be too long for a server to join to the others. These come last."""
    has_twin: bool
    """The other table holds it in the very same type, so its usual spelling will do."""
    is_in_view: bool


@dataclass(frozen=True)
class RowEncoder(ABC):
    cells: Sequence[Cell]

    @property
    @abstractmethod
    def parts(self) -> list[Sql]:
        """What `row` needs."""

    @abstractmethod
    def row(self, fetched: Sequence[Any]) -> bytes: ...


class ServerRowEncoder(RowEncoder):
    """Spells in SQL, so that the server can sum its rows and keep them."""

    @cached_property
    def parts(self) -> list[Sql]:
        long = (self._bytes(self._spelled(cell)) for cell in self._long)
        short = [self._in_row(cell) for cell in self.cells if not cell.is_long]
        return [self._join(short), *long] if short else list(long)

    def row(self, fetched: Sequence[Any]) -> bytes:
        parts = [] if self.cells[0].is_long else [fetched[0]]
        if None in parts:
            raise DqError("a row is longer than the server's max_allowed_packet")
        for place, cell in enumerate(self._long, len(parts)):
            value = fetched[place]
            if value is not None and cell.form is Form.BYTES:
                value = value.hex().upper().encode()
            parts.append(NULL if value is None else value)
        return BETWEEN.join(parts)

    def hash_of(self, cells: int) -> Sql:
        """An integer, from the first so many cells. Of a key's, `hashed` gives the same."""
        parts = [self._in_row(cell) for cell in self.cells[:cells]]
        return self._leading_digits(self._sha256(self._join(parts)))

    @cached_property
    def _long(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.is_long]

    def _in_row(self, cell: Cell) -> Sql:
        spelled = self._spelled(cell)
        if cell.is_long:
            return self._or_null(self._sha256(self._bytes(spelled)))
        return self._or_null(self._hex(spelled) if cell.form is Form.BYTES else spelled)

    @abstractmethod
    def quotient(self, integer: Sql, divisor: int) -> Sql:
        """Rounded towards zero."""

    @abstractmethod
    def _spelled(self, cell: Cell) -> Sql:
        """NULL only for NULL. Under `Form.BYTES` it is the bytes themselves."""

    @abstractmethod
    def _bytes(self, spelled: Sql) -> Sql: ...

    @abstractmethod
    def _hex(self, raw: Sql) -> Sql: ...

    @abstractmethod
    def _or_null(self, spelled: Sql) -> Sql: ...

    @abstractmethod
    def _join(self, parts: Sequence[Sql]) -> Sql: ...

    @abstractmethod
    def _sha256(self, raw: Sql) -> Sql: ...

    @abstractmethod
    def _leading_digits(self, digest: Sql) -> Sql: ...


def hashed(cells: Sequence[bytes]) -> int:
    return int(sha256(BETWEEN.join(cells)).hexdigest()[:HASH_DIGITS], 16)
