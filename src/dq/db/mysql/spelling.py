"""Rows as bytes, on MySQL and MariaDB."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Column, Sql
from dq.db.mysql.sql import cast, convert, double, without_zeros
from dq.db.schema import Family
from dq.db.spelling import BETWEEN, HASH_DIGITS, NULL, Cell, Form, ServerSpeller
from dq.model.scales import Scale


class MySqlSpeller(ServerSpeller):
    def quotient(self, integer: Sql, divisor: int) -> Sql:
        return integer.op("DIV")(_constant(divisor))

    def _spelled(self, cell: Cell) -> Sql:
        column = cell.column
        if column.family is Family.JSON:
            return convert(column.stored, "utf8mb4")
        if column.family in {Family.BINARY, Family.GEOMETRY} and cell.form is Form.BYTES:
            return column.stored
        if column.scale is Scale.TEXT:
            return column.text
        if cell.form is Form.INSTANT:
            # A zero date is in no zone.
            in_utc = without_zeros(cast(column.in_utc.stored, "DATETIME(6)"))
            own = func.concat(column.stored)
            return sa.case((column.stored + 0 == 0, own), else_=func.coalesce(in_utc, own))
        return _of_typed(column, cell.has_twin)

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


def _of_typed(column: Column, has_twin: bool) -> Sql:
    value, has_fraction = column.on(column.scale), bool(column.declared.decimals)
    if column.family is Family.DOUBLE:
        return double(value) if has_fraction else value
    if has_twin or column.family is Family.FLOAT:
        return value
    if column.family is Family.DATE:
        return func.concat(value, " 00:00:00")
    return without_zeros(value) if has_fraction else value


def _constant(number: int) -> Sql:
    return sa.literal_column(str(number))


def _byte(byte: bytes) -> Sql:
    return cast(sa.literal_column(f"X'{byte.hex()}'"), "BINARY")
