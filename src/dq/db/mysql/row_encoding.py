"""Rows as bytes, on MySQL and MariaDB."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Column, Sql
from dq.db.mysql.sql import cast, convert, double, without_zeros
from dq.db.row_encoding import BETWEEN, HASH_DIGITS, NULL, Cell, Form, ServerRowEncoder
from dq.db.schema import FLOATS, Family
from dq.model.scales import Scale


class MySqlRowEncoder(ServerRowEncoder):
    def quotient(self, integer: Sql, divisor: int) -> Sql:
        return integer.op("DIV")(_constant(divisor))

    def _spelled(self, cell: Cell) -> Sql:
        column = cell.column
        if column.family is Family.JSON:
            return convert(column.stored, "utf8mb4")
        if column.family in {Family.BINARY, Family.GEOMETRY} and cell.form is Form.BYTES:
            return column.stored
        if column.declared.type == "uuid" and cell.form is Form.BYTES:
            return cast(column.stored, "BINARY(16)")
        if column.scale is Scale.TEXT:
            return _of_text(column)
        if cell.form is Form.INSTANT:
            # A zero date is in no zone.
            in_utc = without_zeros(cast(column.in_utc.stored, "DATETIME(6)"))
            own = func.concat(column.stored)
            return sa.case((column.stored + 0 == 0, own), else_=func.coalesce(in_utc, own))
        return _of_typed(cell)

    def _bytes(self, spelled: Sql) -> Sql:
        # CAST would give NULL for a cell that is longer than max_allowed_packet.
        return convert(spelled, "binary")

    def _hex(self, raw: Sql) -> Sql:
        return func.hex(self._bytes(raw))

    def _or_null(self, spelled: Sql) -> Sql:
        return func.ifnull(spelled, _byte(NULL))

    def _join(self, parts: Sequence[Sql]) -> Sql:
        return func.concat_ws(_byte(BETWEEN), *parts)

    def _sha256(self, raw: Sql) -> Sql:
        return func.sha2(raw, _constant(256))

    def _leading_digits(self, digest: Sql) -> Sql:
        digits = func.left(digest, _constant(HASH_DIGITS))
        return cast(func.conv(digits, _constant(16), _constant(10)), "UNSIGNED")


def _of_text(column: Column) -> Sql:
    charset, text = column.declared.charset, column.text
    if not charset or charset.startswith(("utf", "ucs", "latin1")):
        return text
    # Bytes that are no character of their set would all be read as question marks.
    is_lost = _question_marks(text) > _question_marks(column.stored)
    return sa.case((is_lost, func.concat("0x", func.hex(column.stored))), else_=text)


def _question_marks(text: Sql) -> Sql:
    return func.char_length(func.replace(text, "?", "??")) - func.char_length(text)


def _of_typed(cell: Cell) -> Sql:
    column = cell.column
    value, has_fraction = column.on(column.scale), bool(column.declared.decimals)
    if column.family is Family.DOUBLE and not (has_fraction or cell.is_in_view):
        return value
    if column.family in FLOATS:
        return _with_every_digit(double(value), column.stored)
    if cell.has_twin:
        return value
    if column.family is Family.DATE:
        # Not CONCAT, which passes over NULL in MariaDB's Oracle mode.
        return func.rpad(value, _constant(19), " 00:00:00")
    return without_zeros(value) if has_fraction else value


def _with_every_digit(computed: Sql, stored: Sql) -> Sql:
    """MySQL cuts the text of a double that is not stored at 22 characters, except in JSON."""
    text = cast(computed, "CHAR")
    in_full = cast(func.json_extract(func.json_array(computed), "$[0]"), "CHAR")
    surely_fits = func.abs(stored).between(sa.literal_column("0.01"), _constant(10**15))
    return sa.case((surely_fits, text), (double(text) != computed, in_full), else_=text)


def _constant(number: int) -> Sql:
    return sa.literal_column(str(number))


def _byte(byte: bytes) -> Sql:
    return cast(sa.literal_column(f"X'{byte.hex()}'"), "BINARY")
