"""Rows as bytes, in SQLite. With no server to spare the network, Python spells them."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from dq.db.column import Sql
from dq.db.row_encoding import BETWEEN, NULL, Form, RowEncoder
from dq.db.sqlite.functions import text


class SqliteRowEncoder(RowEncoder):
    @property
    def parts(self) -> list[Sql]:
        return [_undecoded(cell.column.stored) for cell in self.cells]

    def row(self, fetched: Sequence[Any]) -> bytes:
        cells = zip(self.cells, fetched, strict=True)
        return BETWEEN.join([self._spelled(value, cell.form) for cell, value in cells])

    def _spelled(self, value: Any, form: Form) -> bytes:
        if value is None:
            return NULL
        if form is Form.BYTES:
            return self._raw(value).hex().upper().encode()
        spelled = text(value)
        return (f"0x{value.hex().upper()}" if spelled is None else spelled).encode()

    def _raw(self, value: Any) -> bytes:
        return value if isinstance(value, bytes) else str(value).encode()


def _undecoded(value: Sql) -> Sql:
    """Text as its bytes, since the driver reads all that are no UTF-8 alike."""
    is_utf8: Sql = sa.literal_column("CAST('a' AS BLOB) = X'61'")
    is_text = sa.func.typeof(value) == sa.literal_column("'text'")
    return sa.type_coerce(
        sa.case((is_text & is_utf8, sa.cast(value, sa.BLOB)), else_=value), sa.types.NullType()
    )
