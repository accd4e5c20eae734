"""Rows as bytes, on PostgreSQL."""

import re
from collections.abc import Sequence
from functools import reduce

import sqlalchemy as sa
from sqlalchemy import func
from sqlalchemy.dialects.postgresql import BIT, BYTEA

from dq.db.column import Column, Sql
from dq.db.row_encoding import BETWEEN, HASH_DIGITS, NULL, Cell, Form, ServerRowEncoder
from dq.db.schema import Family
from dq.model.scales import Scale


class PostgresRowEncoder(ServerRowEncoder):
    def quotient(self, integer: Sql, divisor: int) -> Sql:
        return integer.op("/")(_integer(divisor))

    def _spelled(self, cell: Cell) -> Sql:
        column = cell.column
        if column.family is Family.BINARY:
            return sa.type_coerce(column.stored, BYTEA)
        if column.declared.type == "uuid" and cell.form is Form.BYTES:
            return func.uuid_send(column.stored, type_=BYTEA)
        if column.scale is Scale.MOMENT:
            value = column.in_utc.stored if cell.form is Form.INSTANT else column.on(Scale.MOMENT)
        else:
            value = _in_form(column, cell.form)
        return sa.cast(value, sa.Text)

    def _bytes(self, spelled: Sql) -> Sql:
        if isinstance(spelled.type, BYTEA):
            return spelled
        return func.convert_to(spelled, _text("UTF8"), type_=BYTEA)

    def _hex(self, raw: Sql) -> Sql:
        return func.upper(func.encode(self._bytes(raw), _text("hex")))

    def _or_null(self, spelled: Sql) -> Sql:
        return func.coalesce(self._bytes(spelled), _byte(NULL))

    def _join(self, parts: Sequence[Sql]) -> Sql:
        if not parts[1:]:
            return parts[0]
        # By halves, so that a wide table nests no deeper than Python allows.
        half = len(parts) // 2
        sides = self._join(parts[:half]), _byte(BETWEEN), self._join(parts[half:])
        return reduce(lambda a, b: a.op("||")(b), sides)

    def _sha256(self, raw: Sql) -> Sql:
        return func.encode(func.sha256(raw), _text("hex"))

    def _leading_digits(self, digest: Sql) -> Sql:
        return sa.cast(sa.cast(_text("x").op("||")(digest), BIT(4 * HASH_DIGITS)), sa.BigInteger)


def _in_form(column: Column, form: Form) -> Sql:
    """As other databases write it, where PostgreSQL's own text is unlike theirs."""
    value, type_ = column.stored, column.declared.type
    if column.declared.is_array:
        return func.to_jsonb(value) if form is Form.JSON else value
    match re.split("[ (]", type_)[0], form:
        case "boolean", _:
            return column.on(Scale.NUMBER)
        case ("numeric", _) | ("money", Form.NUMBER):
            return func.trim_scale(sa.cast(value, sa.Numeric))
        case "bit", Form.NUMBER:
            return _unsigned(value)
        case "interval", Form.TIME:
            return func.make_interval(*[_integer(0)] * 6, sa.extract("epoch", value))
        case "inet", _:
            return func.abbrev(value)
    return value


def _unsigned(bits: Sql) -> Sql:
    """A cast takes the 64th bit for a sign, and no more bits. Those then stay as they are."""
    whole, digits = _integer(2**64), func.ltrim(sa.cast(bits, sa.Text), _text("0"))
    signed = sa.cast(sa.cast(func.lpad(digits, _integer(64), _text("0")), BIT(64)), sa.BigInteger)
    number = sa.cast(func.mod(signed.op("+")(whole), whole), sa.Text)
    return sa.case((func.length(digits) <= _integer(64), number), else_=_text("b").op("||")(digits))


def _integer(number: int) -> Sql:
    return sa.literal_column(str(number))


def _text(word: str) -> Sql:
    return sa.literal_column(f"'{word}'")


def _byte(byte: bytes) -> Sql:
    return sa.cast(sa.literal_column(f"E'\\\\x{byte.hex()}'"), BYTEA)
