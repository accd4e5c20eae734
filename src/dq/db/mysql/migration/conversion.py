"""What the server makes of a value that goes into a column of another type, as SQL."""

from typing import NamedTuple

from dq.db.mysql.migration.script import Unjudged
from dq.db.mysql.migration.types import Sort, Type

_NUMBER = "'^[[:space:]]*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$'"
_PLAIN_NUMBER = "'^-?(0|[1-9][0-9]*)([.][0-9]+)?$'"
_CLOCK = "[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,6})?"
_PLAIN = {
    Sort.MOMENT: f"'^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}( {_CLOCK})?$'",
    Sort.TIME: f"'^-?[0-9]?{_CLOCK}$'",
}
_LARGEST_FLOAT, _LAST_TIMESTAMP = "3.402823466e38", 2**31 - 1


class Conversion(NamedTuple):
    """Its conditions are only asked of values that are not NULL."""

    value: str
    unfit: str | None = None
    """A strict mode refuses these, and any other puts something in their place."""
    changed: str | None = None
    """These are taken, and then read otherwise than before."""


def converted(value: str, old: Type, new: Type, is_mariadb: bool) -> Conversion:
    if old == new:
        return Conversion(value)
    if Sort.SHAPE in {old.sort, new.sort}:
        if old.sort is Sort.EXPRESSION and value == "NULL":
            return Conversion(value)
        raise Unjudged(f"dq does not know how {old} becomes {new}")
    match new.sort:
        case Sort.TEXT:
            return _to_text(value, old, new)
        case Sort.BYTES:
            return _to_bytes(value, old, new)
        case Sort.ENUM | Sort.SET:
            return _to_members(value, old, new, is_mariadb)
        case Sort.JSON:
            return _to_json(value, old, is_mariadb)
        case Sort.MOMENT | Sort.TIME:
            return _to_time(value, old, new)
    return _to_number(value, old, new)


def implicit_default(type_: Type) -> str:
    """What a NOT NULL column gives a row that brings no value."""
    if type_.sort is Sort.ENUM:
        return type_.members[0]
    zeros = {Sort.MOMENT: "'0000-00-00'", Sort.TIME: "'00:00:00'", Sort.JSON: "'null'"}
    return "0" if type_.is_number else zeros.get(type_.sort, "''")


def zero_dates(value: str, modes: set[str]) -> str | None:
    """Those that the mode forbids."""
    digits = f"LEFT(CAST({value} AS CHAR), 10)"
    conditions = {
        "NO_ZERO_DATE": f"{digits} = '0000-00-00'",
        "NO_ZERO_IN_DATE": f"({digits} LIKE '%-00%' AND {digits} <> '0000-00-00')",
    }
    return _any(*(conditions[mode] for mode in sorted(modes & conditions.keys())))


def _any(*conditions: str | None) -> str | None:
    return f"({' OR '.join(given)})" if (given := list(filter(None, conditions))) else None


def _text(value: str, type_: Type) -> str:
    return f"CONVERT({value}{' + 0' * (type_.sort is Sort.BIT)} USING utf8mb4)"


def differ(one: str, other: str) -> str:
    """Two texts, to the byte."""
    one, other = (f"CAST(CONVERT({each} USING utf8mb4) AS BINARY)" for each in (one, other))
    return f"NOT {one} <=> {other}"


def _in(value: str, type_: Type) -> str:
    return f"CONVERT({value} USING {type_.charset}) COLLATE {type_.collation}"


def _exact(value: str) -> str:
    return f"CAST({value} AS DECIMAL(65, 30))"


def _to_number(value: str, old: Type, new: Type) -> Conversion:
    text, no_number, respelled = _text(value, old), None, None
    number = seen = value if old.sort is not Sort.BIT else f"({value} + 0)"
    is_float = new.sort is Sort.FLOAT
    if old.name == "float":
        seen = _six_digits(value)
    elif not old.is_number:
        if new.sort is Sort.BIT and old.sort is not Sort.EXPRESSION:
            raise Unjudged(f"dq does not know how {old} becomes {new}")
        spelled = f"CAST(TRIM({text}) AS DOUBLE)" if is_float else _exact(f"TRIM({text})")
        seen, respelled = spelled, f"{text} NOT REGEXP {_PLAIN_NUMBER}"
        if old.sort in {Sort.ENUM, Sort.SET, Sort.MOMENT, Sort.TIME} or new.sort is Sort.BIT:
            number = f"({value} + 0)"
        else:
            number, no_number = spelled, f"{text} NOT REGEXP {_NUMBER}"
    if is_float:
        stored, beyond = _to_float(number, new)
        if new.name == "float":
            differs = f"ABS({_six_digits(stored)} - {seen}) > ABS({seen}) * 1e-12"
        elif old.sort is Sort.FLOAT:
            differs = f"{stored} <> {seen}"
        else:
            differs = f"{_exact(stored)} <> {seen if old.is_number else _exact(f'TRIM({text})')}"
    elif old.sort is new.sort is Sort.INTEGER and _holds(new, old):
        return Conversion(value)
    else:
        stored, beyond = _to_exact(number, old, new)
        differs = f"{stored} <> {_exact(seen) if old.sort is Sort.FLOAT else seen}"
    return Conversion(stored, _any(no_number, beyond), _any(respelled, differs))


def _six_digits(number: str) -> str:
    """A FLOAT as it is shown. It holds more."""
    places = f"5 - FLOOR(LOG10(ABS(NULLIF({number}, 0))))"
    return f"COALESCE(ROUND({number} * 1e0, {places}), {number} * 0e0)"


def _holds(new: Type, old: Type) -> bool:
    return new.limits[0] <= old.limits[0] and old.limits[1] <= new.limits[1]


def _to_float(number: str, new: Type) -> tuple[str, str | None]:
    negative = f"{number} < 0" if new.is_unsigned else None
    if new.size:
        number = f"ROUND(CAST({number} AS DOUBLE), {new.scale})"
        beyond: str | None = f"ABS({number}) >= 1e{new.size - new.scale}"
    else:
        beyond = f"ABS({number}) > {_LARGEST_FLOAT}" if new.name == "float" else None
    if new.name == "float":
        number = f"GREATEST(LEAST({number}, {_LARGEST_FLOAT}), -{_LARGEST_FLOAT})"
    return f"CAST({number} AS {new.name.upper()})", _any(beyond, negative)


def _to_exact(number: str, old: Type, new: Type) -> tuple[str, str]:
    if new.sort is Sort.DECIMAL:
        high = f"{'9' * (new.size - new.scale) or 0}.{'9' * new.scale or 0}"
        low = "0" if new.is_unsigned else f"-{high}"
        rounded = f"CAST({number} AS DECIMAL(65, {new.scale}))"
        stored = f"CAST(GREATEST({number}, {low}) AS DECIMAL({new.size}, {new.scale}))"
    else:
        low, high = map(str, new.limits)
        whole = f"ROUND({number})" if old.sort is Sort.FLOAT else number
        rounded = f"CAST({whole} AS DECIMAL(65, 0))"
        if new.sort is Sort.YEAR:
            century = f"CASE WHEN {rounded} BETWEEN 1 AND 69 THEN 2000 ELSE 1900 END"
            rounded = f"({rounded} + IF({rounded} BETWEEN 1 AND 99, {century}, 0))"
            return rounded, f"({rounded} <> 0 AND {rounded} NOT BETWEEN {low} AND {high})"
        sign = "UNSIGNED" if low == "0" else "SIGNED"
        stored = f"CAST(LEAST(GREATEST({rounded}, {low}), {high}) AS {sign})"
    negative = f" OR {number} < 0" if new.is_unsigned and old.sort is not Sort.FLOAT else ""
    return stored, f"({rounded} NOT BETWEEN {low} AND {high}{negative})"


def _to_text(value: str, old: Type, new: Type) -> Conversion:
    text = value if old.has_collation or old.sort is Sort.BYTES else _text(value, old)
    moved, lost = _in(text, new), None
    if old.sort is Sort.BYTES:
        back = f"CONVERT(CONVERT({moved} USING utf8mb4) USING {new.charset})"
        lost = f"NOT CAST({back} AS BINARY) <=> {value}"
    elif new.charset not in {old.charset, "utf8mb4"}:
        lost = differ(moved, text)
    stored, too_long, cut = moved, None, None
    if not _is_long_enough(old, new):
        size, most = ("LENGTH", new.lob_bytes) if new.lob_bytes else ("CHAR_LENGTH", new.size)
        # Spaces at the end are cut off with no error.
        too_long, cut = f"{size}(RTRIM({moved})) > {most}", f"{size}({moved}) > {most}"
        stored = f"LEFT({moved}, {most})"
    elif old.sort is Sort.TEXT and old.collation == new.collation:
        stored = value
    if new.name == "char" and old.name != "char":
        stored, cut = f"RTRIM({stored})", f"CHAR_LENGTH(RTRIM({moved})) < CHAR_LENGTH({moved})"
    padded = differ(text, f"{value} + 0") if old.is_zerofill else None
    return Conversion(stored, _any(lost, too_long), _any(cut, padded))


def _is_long_enough(old: Type, new: Type) -> bool:
    if old.sort is not Sort.TEXT:
        return False
    if old.lob_bytes:
        return old.charset == new.charset and (new.lob_bytes or 0) >= old.lob_bytes
    return (new.lob_bytes // 4 if new.lob_bytes else new.size) >= old.size


def _to_bytes(value: str, old: Type, new: Type) -> Conversion:
    stored, most = f"CAST({value} AS BINARY)", new.lob_bytes or new.size
    too_long = f"LENGTH({stored}) > {most}"
    if new.name == "binary":
        return Conversion(
            f"CAST({value} AS BINARY({most}))", too_long, f"LENGTH({stored}) < {most}"
        )
    is_wider = old.sort is Sort.BYTES and most >= (old.lob_bytes or old.size)
    return Conversion(value) if is_wider else Conversion(f"LEFT({stored}, {most})", too_long)


def _to_members(value: str, old: Type, new: Type, is_mariadb: bool) -> Conversion:
    text = _text(value, old)
    given, members = _in(f"RTRIM({text})", new), [_in(each, new) for each in new.members]
    if old.is_number and new.sort is Sort.SET:
        raise Unjudged(f"dq does not know how {old} becomes {new}")
    if new.sort is Sort.SET:
        found = [f"FIND_IN_SET({member}, {given}) > 0" for member in members]
        kept = (f"IF({is_in}, {each}, NULL)" for is_in, each in zip(found, members, strict=True))
        stored = f"IF({value} IS NULL, NULL, CONCAT_WS(',', {', '.join(kept)}))"
        parts = f"1 + LENGTH({text}) - LENGTH(REPLACE({text}, ',', ''))"
        unfit = f"({given} <> '' AND ({') + ('.join(found)}) < {parts})"
        return Conversion(_in(stored, new), unfit, differ(stored, text))
    # Digits that are no member stand for the one in that place, and to MariaDB any number does.
    place = f"IF({text} REGEXP '^[0-9]{{1,5}}$', {text} + 0, 0)"
    if old.is_number and is_mariadb:
        place = f"TRUNCATE({value}, 0)"
    else:
        place = f"COALESCE(NULLIF(FIELD({given}, {', '.join(members)}), 0), {place})"
    stored = f"ELT({place}, {', '.join(members)})"
    # An ENUM's own mark of a bad value is carried over.
    unfit = f"({stored} IS NULL{f' AND {value} + 0 <> 0' if old.sort is Sort.ENUM else ''})"
    stored = f"IF({value} IS NULL, NULL, COALESCE({stored}, ''))"
    return Conversion(_in(stored, new), unfit, differ(stored, text))


def _to_json(value: str, old: Type, is_mariadb: bool) -> Conversion:
    text = _text(value, old)
    if is_mariadb:
        return Conversion(text, f"NOT JSON_VALID({text})")
    if old.sort in {Sort.BYTES, Sort.BIT}:
        return Conversion("NULL", "TRUE")
    stored = f"CAST(IF(JSON_VALID({text}), {text}, NULL) AS JSON)"
    changed = f"{_exact(stored)} <> {_exact(text)}" if old.is_number else differ(stored, text)
    return Conversion(stored, f"NOT JSON_VALID({text})", changed)


def _to_time(value: str, old: Type, new: Type) -> Conversion:
    kind = "TIME" if new.sort is Sort.TIME else "DATETIME"
    if old.sort in {Sort.ENUM, Sort.SET, Sort.JSON, Sort.BYTES}:
        value = _text(value, old)
    stored = f"CAST({value} AS {'DATE' if new.name == 'date' else f'{kind}({new.size})'})"
    changed = f"{stored} <> CAST({value} AS {kind}(6))"
    if old.sort is new.sort:
        # A zero date may be cast to NULL, and is for the mode to judge.
        is_finer = old.name == "date" or (new.name != "date" and new.size >= old.size)
        unfit, conversion = None, Conversion(stored, None, None if is_finer else changed)
    else:
        respelled = f"{_text(value, old)} NOT REGEXP {_PLAIN[new.sort]}"
        unfit, conversion = f"{stored} IS NULL", Conversion(stored, None, _any(respelled, changed))
    if new.name == "timestamp" and old.name != "timestamp":
        seconds = f"UNIX_TIMESTAMP({stored})"
        # In the hour that the clocks skip, the way back leads elsewhere.
        fits = f"{seconds} >= 1 AND {seconds} < {_LAST_TIMESTAMP + 1}"
        fits += f" AND FROM_UNIXTIME({seconds}) = {stored}"
        unfit = _any(unfit, f"(({fits}) IS NOT TRUE AND {stored} + 0 <> 0)")
    return conversion._replace(unfit=unfit)
