"""The two ways to send rows to MySQL."""

from collections.abc import Sequence
from typing import Any

import pymysql
from pymysql.constants import COMMAND
from pymysql.protocol import OKPacketWrapper

from dq.db.schema import NUMBERS, Declared, Family
from dq.db.writer import INCOMING, Values

_LOAD_DATA = f"LOAD DATA LOCAL INFILE 'rows' INTO TABLE {INCOMING} CHARACTER SET utf8mb4"
_NEVER_SPECIAL = {*NUMBERS, Family.DATE, Family.TIME}
_PACKET = 2**20


def insert(fields: Sequence[Declared], lines: Sequence[int], columns: list[Values]) -> str:
    rows = zip(map(str, lines), *map(_literals, fields, columns), strict=True)
    return f"INSERT INTO {INCOMING} VALUES ({'),('.join(map(','.join, rows))})"


def for_load_data(
    fields: Sequence[Declared], lines: Sequence[int], columns: list[Values]
) -> bytes | None:
    """None if some value needs SQL to be understood."""
    cells = []
    for field, values in zip(fields, columns, strict=True):
        text = "" if field.family in _NEVER_SPECIAL else "".join(filter(None, values))
        is_zoned = field.family is Family.DATETIME and "+" in text
        if (
            is_zoned
            or field.family in {Family.BINARY, Family.GEOMETRY}
            or field.type.startswith("bit")
        ):
            return None
        for special in "\\\t\n":
            if special in text:
                values = [value and value.replace(special, f"\\{special}") for value in values]
        cells.append(values if all(values) else [r"\N" if v is None else v for v in values])
    rows = zip(map(str, lines), *cells, strict=True)
    return ("\n".join(map("\t".join, rows)) + "\n").encode()


def load_data(connection: Any, data: bytes) -> tuple[int, int] | None:
    """Returns the counts of rows and warnings, or None after an error, which INSERT will repeat.

    PyMySQL's own way needs a file on disk, and sends the server any file that it asks for.
    """
    try:
        connection._execute_command(COMMAND.COM_QUERY, _LOAD_DATA)
        if not connection._read_packet().is_load_local_packet():
            return None
        for start in range(0, len(data), _PACKET):
            connection.write_packet(data[start : start + _PACKET])
        connection.write_packet(b"")
        answer = OKPacketWrapper(connection._read_packet())
    except pymysql.Error:
        return None
    return answer.affected_rows, answer.warning_count


def _literals(field: Declared, values: Values) -> Sequence[str]:
    if field.family in NUMBERS:
        return [value or "NULL" for value in values]
    text = "".join(filter(None, values))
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
    if field.family is Family.DATETIME and "+" in text:
        local = "CONVERT_TZ({}', '+00:00', @@time_zone)"
        return [local.format(v.partition("+")[0]) if "+" in v else v for v in quoted]
    return quoted
