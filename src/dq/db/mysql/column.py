"""Comparable values on MySQL and MariaDB."""

import json
import re
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np
import sqlalchemy as sa
from sqlalchemy import func

from dq.db.column import Column, Sql, folded
from dq.db.mysql.sql import EMPTY, SERVER_ZONE, cast, convert, digest, double, exact_decimal
from dq.db.schema import Family
from dq.model.cells import SHOWN_LENGTH, plain
from dq.model.patterns import for_server
from dq.model.scales import (
    HAS_OFFSET,
    MOMENT_PATTERN,
    NUMBER_PATTERN,
    OFFSET_PATTERN,
    TIME_PATTERN,
    Scale,
    time_text,
)

# Sorting compares only `max_sort_length` bytes, 1,024 by default, so longer text is hashed.
_MAX_SORTED_CHARACTERS = 255
_LEAST_DECIMAL, _BEYOND_DECIMALS = Decimal("1e-30"), Decimal("1e35")


class MySqlColumn(Column):
    same_operator = "<=>"
    sorted_whole = frozenset({Family.JSON, Family.GEOMETRY})

    @property
    def malformed(self) -> Sql | None:
        if not self.path or self.declared.family is Family.JSON:
            return None
        return func.coalesce(func.json_valid(convert(self.stored, "utf8mb4")), 1) == 0

    @cached_property
    def json(self) -> Sql:
        document = self.stored
        if self.declared.family is not Family.JSON:
            as_text = convert(document, "utf8mb4")
            document = sa.case((func.json_valid(as_text), as_text))
        if self.path:
            steps = (
                f"[{step}]" if isinstance(step, int) else f".{json.dumps(step, ensure_ascii=False)}"
                for step in self.path
            )
            document = func.json_extract(document, "$" + "".join(steps))
        return sa.case((func.json_type(document) != "NULL", document))

    @cached_property
    def text(self) -> Sql:
        match self.family:
            case Family.JSON:
                return func.json_unquote(self.json)
            case Family.TEXT if self.declared.charset == "utf8mb4":
                return self._unpadded
            case Family.TEXT:
                return convert(self._unpadded, "utf8mb4")
            case Family.BINARY:
                text = convert(self.stored, "utf8mb4")
                return sa.case((cast(text, "BINARY") == self.stored, text))
            case Family.GEOMETRY:
                return func.st_astext(self.stored)
        return cast(self.on(self.scale), "CHAR")

    @property
    def length(self) -> Sql:
        stored_as_string = self.family in {Family.TEXT, Family.BINARY}
        return func.char_length(self._unpadded if stored_as_string else self.text)

    @property
    def key(self) -> Sql:
        if self.family is Family.GEOMETRY:
            return digest(self.stored)
        if self.declared.zoned:
            return func.unix_timestamp(self.stored)
        if self.family in {Family.DATE, Family.DATETIME, Family.TIME}:
            # As a number: MySQL refuses a zero date as a literal, and PyMySQL misspells -01:30.
            return self.stored + sa.literal_column("0")
        return self.on(self.scale) if self._is_short else digest(self.on(Scale.TEXT))

    @property
    def key_by_collation(self) -> Sql:
        if not self.has_collation:
            return self.key
        if self._is_short:
            return self.stored
        return digest(func.weight_string(func.rtrim(self.stored) if self._pads else self.stored))

    @property
    def _pads(self) -> bool:
        """Whether its collation passes over spaces at the end."""
        return not re.search("_0900_|_nopad_", str(self.declared.collation))

    @property
    def _folded_key(self) -> Sql:
        # LOWER follows the collation, and this one knows the most letters on both servers.
        collation: Sql = sa.literal_column("utf8mb4_unicode_520_ci")
        text = convert(self._canonical_text, "utf8mb4").op("COLLATE")(collation)
        key = cast(folded(text), "BINARY")
        if self.family is Family.BINARY:
            key = func.coalesce(key, self.stored)
        return key if self._is_short else digest(key)

    @property
    def size(self) -> tuple[Sql, int]:
        is_in_bytes = self.declared.type.endswith("text") and not self.path
        return (func.length(self.stored), 4) if is_in_bytes else super().size

    @property
    def _is_short(self) -> bool:
        length = self.declared.max_length or 0
        return self.family is not Family.JSON and length <= _MAX_SORTED_CHARACTERS

    @property
    def _utc(self) -> Sql:
        if self.declared.zoned:
            since = func.unix_timestamp(self.stored) * 1_000_000
            epoch = self.literal(Scale.MOMENT, "1970-01-01")
            return func.timestampadd(sa.literal_column("MICROSECOND"), since, epoch)
        from_local = func.convert_tz(self.on(Scale.MOMENT), SERVER_ZONE, "+00:00")
        if self.scale is not Scale.TEXT:
            return from_local
        has_offset = self._is(MOMENT_PATTERN) & self.matches(HAS_OFFSET)
        return sa.case((has_offset, self._less_its_offset), else_=from_local)

    @property
    def shown(self) -> Sql:
        if self.scale is not Scale.TEXT:
            return self.on(self.scale)
        whole = {Family.JSON: cast(self.json, "CHAR"), Family.GEOMETRY: self.text}
        return func.left(whole.get(self.family, self._unpadded), SHOWN_LENGTH)

    def matches(self, pattern: str) -> Sql:
        # c: letter case counts, whatever the collation. u: only \n ends a line, as in Python.
        return func.regexp_like(self.text, for_server(pattern), "cu")

    def reaching(self, numbers: list[Decimal]) -> Self:
        if all(not n or _LEAST_DECIMAL < n.copy_abs() < _BEYOND_DECIMALS for n in numbers):
            return self
        return self._derived(sa.case((self._is(NUMBER_PATTERN), double(self.text))), Family.DOUBLE)

    def always_on(self, scale: Scale) -> bool:
        return scale is self.scale

    def literal(self, scale: Scale, value: Any) -> Sql:
        match scale:
            case Scale.NUMBER if self.family in {Family.FLOAT, Family.DOUBLE}:
                number = _as_float_reads(value) if self.family is Family.FLOAT else float(value)
                return sa.literal_column(f"{Decimal(repr(float(np.nan_to_num(number)))):e}")
            case Scale.NUMBER:
                return sa.literal_column(f"{value:f}")
            case Scale.MOMENT:
                return cast(sa.literal(value), "DATETIME(6)")
            case Scale.TIME:
                return cast(sa.literal(time_text(value)), "TIME(6)")
            case Scale.TEXT:
                return sa.literal(value.decode()) if value else EMPTY

    def read(self, scale: Scale, fetched: Any) -> Any:
        if self.family is Family.FLOAT and scale is Scale.NUMBER and fetched is not None:
            fetched = np.float32(fetched)
        return super().read(scale, fetched)

    def show(self, fetched: Any) -> Any:
        if self.family is Family.FLOAT:
            return plain(self.read(Scale.NUMBER, fetched))
        return super().show(fetched)

    def _on(self, scale: Scale) -> Sql:
        if scale is Scale.TEXT:
            return (
                self.stored
                if self.family is Family.BINARY
                else cast(self._canonical_text, "BINARY")
            )
        if scale is not self.scale:
            return self._spelled(scale)
        if self.family is Family.FLOAT:
            # A FLOAT 0.1 widens to 0.10000000149, so use its short spelling where that is exact.
            printed = double(cast(self.stored, "CHAR"))
            same = cast(printed, "FLOAT") == self.stored
            return sa.case((same, printed), else_=double(self.stored))
        if self.declared.type.startswith(("bit", "year")):
            return cast(self.stored, "UNSIGNED")
        return self.stored

    @property
    def _unpadded(self) -> Sql:
        if not self.declared.is_padded:
            return self.stored
        # In MariaDB's Oracle mode, RTRIM makes NULL of what it empties.
        return func.coalesce(func.rtrim(self.stored), func.left(self.stored, 0))

    @property
    def _canonical_text(self) -> Sql:
        return self.text

    def _spelled(self, scale: Scale) -> Sql:
        """The number, date or time that the text spells. A bare CAST would read 'banana' as 0."""
        if scale is Scale.NUMBER:
            # What is too small for a DECIMAL must not become zero.
            least = func.sign(double(self.text)) * sa.literal_column(f"{_LEAST_DECIMAL:f}")
            number = func.coalesce(func.nullif(exact_decimal(self.text), 0), least)
            return sa.case((self._is(NUMBER_PATTERN), number))
        if scale is Scale.TIME:
            return sa.case((self._is(TIME_PATTERN), cast(self.text, "TIME(6)")))
        local = sa.case(
            (
                self.matches(HAS_OFFSET),
                func.convert_tz(self._less_its_offset, "+00:00", SERVER_ZONE),
            ),
            else_=cast(self.text, "DATETIME(6)"),
        )
        return sa.case((self._is(MOMENT_PATTERN), local))

    @property
    def _less_its_offset(self) -> Sql:
        offset = func.regexp_substr(self.text, f"{OFFSET_PATTERN}$")
        clock = cast(func.regexp_replace(self.text, f"{OFFSET_PATTERN}$", EMPTY), "DATETIME(6)")
        # As [-]HHMMSS, which is a TIME. CONVERT_TZ takes fewer offsets.
        digits = func.substring(func.replace(func.concat(offset, "000000"), ":", EMPTY), 2, 6)
        ahead = cast(
            func.concat(sa.case((func.left(offset, 1) == "-", "-"), else_=EMPTY), digits), "TIME"
        )
        return func.subtime(clock, ahead)

    def _is(self, pattern: str) -> Sql:
        return self.matches(rf"^{pattern}\Z")


class MariaDbColumn(MySqlColumn):
    sorted_whole = frozenset()
    normalizing = "json_normalize"

    def matches(self, pattern: str) -> Sql:
        return self.text.regexp_match(f"(?-i){for_server(pattern)}")

    @property
    def _canonical_text(self) -> Sql:
        """MariaDB keeps JSON as it was typed, where MySQL sorts its keys."""
        if self.family is not Family.JSON:
            return self.text
        nested = func.json_type(self.json).in_(["OBJECT", "ARRAY"])
        return sa.case((nested, sa.Function(self.normalizing, self.json)), else_=self.text)


class OlderMariaDbColumn(MariaDbColumn):
    normalizing = "json_compact"


def _as_float_reads(number: Decimal) -> float:
    """What `on(Scale.NUMBER)` gives for a FLOAT column in which `number` was stored."""
    with np.errstate(over="ignore"):
        stored = np.float32(number)
    printed = float(f"{stored:.6g}")
    return printed if np.float32(printed) == stored else float(stored)
