"""The two ways to send rows to MySQL."""

from collections.abc import Sequence
from typing import Any

import pymysql
from pymysql.constants import COMMAND
from pymysql.protocol import OKPacketWrapper

from dq.db.schema import NUMBERS, Declared, Family
from dq.db.writer import Values

_NEVER_SPECIAL = {*NUMBERS, Family.DATE, Family.TIME}
_PACKET = 2**20
_UTC = "+00:00"


class Rows:
    """Only in UTC can every instant be spelled, so rows that have one are sent in that zone.

    Their other times keep their meaning in the server's zone, which is `@dq_zone`.
    """

    def __init__(
        self, fields: Sequence[Declared], lines: Sequence[int], columns: list[Values]
    ) -> None:
        self._lines, self._columns = lines, list(zip(fields, columns, strict=True))
        self.in_utc = any(f.zoned and _UTC in _text(values) for f, values in self._columns)

    def for_insert(self) -> str:
        cells = (_literals(field, values, self.in_utc) for field, values in self._columns)
        rows = zip(map(str, self._lines), *cells, strict=True)
        return f"({'),('.join(map(','.join, rows))})"

    def for_load_data(self) -> bytes | None:
        """None if some value needs SQL to be understood."""
        cells = []
        for field, values in self._columns:
            text = "" if field.family in _NEVER_SPECIAL else _text(values)
            if field.family in {Family.BINARY, Family.GEOMETRY} or field.type.startswith("bit"):
                return None
            if field.zoned and self.in_utc:
                if not all(_UTC in value for value in values if value):
                    return None
                values = [value and value.removesuffix(_UTC) for value in values]
            elif field.family is Family.DATETIME and _UTC in text:
                return None
            for special in "\\\t\n":
                if special in text:
                    values = [v and v.replace(special, f"\\{special}") for v in values]
            cells.append(values if all(values) else [r"\N" if v is None else v for v in values])
        rows = zip(map(str, self._lines), *cells, strict=True)
        return ("\n".join(map("\t".join, rows)) + "\n").encode()


def load_data(connection: Any, statement: str, data: bytes) -> tuple[int, int] | None:
    """Returns the counts of rows and warnings, or None after an error, which INSERT will repeat.

    PyMySQL's own way needs a file on disk, and sends the server any file that it asks for.
    """
    try:
        with connection.wire.lock:
            connection._execute_command(COMMAND.COM_QUERY, statement)
            if not connection._read_packet().is_load_local_packet():
                return None
            for start in range(0, len(data), _PACKET):
                connection.write_packet(data[start : start + _PACKET])
            connection.write_packet(b"")
            answer = OKPacketWrapper(connection._read_packet())
    except pymysql.Error:
        return None
    return answer.affected_rows, answer.warning_count


def _text(values: Values) -> str:
    return "".join(filter(None, values))


def _literals(field: Declared, values: Values, in_utc: bool) -> Sequence[str]:
    if field.family in NUMBERS:
        return [value or "NULL" for value in values]
    text = _text(values)
    if "'" in text or "\\" in text:
        values = [value and value.replace("\\", "\\\\").replace("'", "''") for value in values]
    quoted = ["NULL" if value is None else f"'{value}'" for value in values]
    if field.family is Family.BINARY:
        return [value if value == "NULL" else f"X{value}" for value in quoted]
    if field.family is Family.GEOMETRY:
        srid = f", {field.srid}" if field.srid else ""
        # MariaDB answers NULL for text that is no geometry, and no geometry column takes ''.
        shape = f"COALESCE(ST_GeomFromText({{}}{srid}), '')"
        return [value if value == "NULL" else shape.format(value) for value in quoted]
    if field.zoned and in_utc:
        instant = f"CONVERT_TZ({{}}, @dq_zone, '{_UTC}')"
        return [v.replace(_UTC, "") if _UTC in v else instant.format(v) for v in quoted]
    if field.family is Family.DATETIME and _UTC in text:
        local = f"CONVERT_TZ({{}}, '{_UTC}', @dq_zone)"
        return [local.format(v.replace(_UTC, "")) if _UTC in v else v for v in quoted]
    return quoted
