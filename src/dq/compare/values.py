"""What a spelled cell means. This alone says whether two values are equal."""

import datetime as dt
import json
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any

import numpy as np

from dq.db.row_encoding import NULL, Form
from dq.model.cells import plain
from dq.model.scales import OFFSET_PATTERN, as_number, moment_text

_UNROUNDED = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_SECOND = r"(?::(?P<second>[0-5]\d)(?P<fraction>\.\d+)?)?"
_MOMENT = re.compile(
    rf"(?P<day>\d{{4}}-\d\d-\d\d)(?:[ T](?P<clock>\d\d:\d\d){_SECOND}(?P<zone>{OFFSET_PATTERN})?)?",
    re.ASCII,
)
_TIME = re.compile(rf"(?P<sign>-?)(?P<hour>\d{{1,9}}):(?P<minute>[0-5]\d){_SECOND}", re.ASCII)
_UUID = re.compile(b"-?".join(b"([0-9a-f]{%d})" % digits for digits in (8, 4, 4, 4, 12)))
_TRUTHS = {b"true": b"1", b"t": b"1", b"false": b"0", b"f": b"0"}
_INFINITIES = {b"inf": b"Infinity", b"-inf": b"-Infinity"}

Reader = Callable[[bytes], bytes]
"""Gives the same bytes for equal values. Text that is no such value stays as it is."""


def reader(form: Form) -> Reader:
    readers = {Form.NUMBER: _number, Form.MOMENT: _moment, Form.INSTANT: _moment}
    return (readers | {Form.TIME: _time, Form.JSON: _json}).get(form, bytes)


def truth(cell: bytes) -> bytes:
    return _TRUTHS.get(cell.lower()) or _number(cell)


def uuid(cell: bytes) -> bytes:
    found = _UUID.fullmatch(cell.lower())
    return b"-".join(found.groups()) if found else cell


def members(cell: bytes) -> bytes:
    """Of a SET, or of the array that stands for one. Their order does not count."""
    if cell == NULL:
        return cell
    found = _text(cell).split(",") if cell else []
    with suppress(ValueError, RecursionError):
        found = json.loads(cell) if cell.startswith(b"[") else found
    return json.dumps(sorted(found, key=str), ensure_ascii=False).encode(errors="backslashreplace")


def single_precision(cell: bytes) -> bytes:
    """A FLOAT is the number that it prints as, even where it was widened to a double."""
    if (number := as_number(_text(cell))) is not None:
        with np.errstate(over="ignore"):
            narrow = np.float32(number)
        if Decimal(repr(float(narrow))) == number:
            return _number(str(narrow).encode())
    return _number(cell)


def magnitude(form: Form, read: bytes) -> Decimal | None:
    """Of a value that has been read: a number itself, and a time in seconds."""
    if form is Form.NUMBER:
        return as_number(_text(read))
    if form is Form.TIME:
        found = _TIME.fullmatch(_text(read))
        return _seconds(found) if found else None
    if found := _MOMENT.fullmatch(_text(read)):
        with suppress(ValueError):
            since = dt.datetime.fromisoformat(_whole_second(found)) - dt.datetime.min
            return _UNROUNDED.add(since // dt.timedelta(seconds=1), Decimal(found["fraction"] or 0))
    return None


def shown(form: Form, read: bytes, whole: bool = False) -> Any:
    """A value that has been read, for a person."""
    if read == NULL:
        return None
    text = _text(read)
    if form is Form.BYTES:
        return plain(bytes.fromhex(text), whole)
    if form is Form.NUMBER and (number := as_number(text)) is not None:
        return plain(number)
    if form is Form.INSTANT and magnitude(form, read):
        return f"{text}+00:00"
    return plain(moment_text(text) if form is Form.MOMENT else text, whole)


def _text(cell: bytes) -> str:
    return cell.decode(errors="backslashreplace")


def _number(cell: bytes) -> bytes:
    if cell.isdigit() and not cell.startswith(b"0"):
        return cell
    number = as_number(_text(cell))
    if number is None:
        return _INFINITIES.get(cell, cell)
    return f"{number.normalize(_UNROUNDED):f}".encode() if number else b"0"


def _moment(cell: bytes) -> bytes:
    if not (found := _MOMENT.fullmatch(_text(cell))):
        return cell
    moment = _whole_second(found)
    if found["zone"]:
        try:
            instant = dt.datetime.fromisoformat(moment + found["zone"]).astimezone(dt.UTC)
        except (ValueError, OverflowError):
            return cell
        moment = str(instant.replace(tzinfo=None))
    return (moment + _fraction(found)).encode()


def _time(cell: bytes) -> bytes:
    if not (found := _TIME.fullmatch(_text(cell))):
        return cell
    clock = f"{int(found['hour']):02}:{found['minute']}:{found['second'] or '00'}"
    return f"{found['sign'] if _seconds(found) else ''}{clock}{_fraction(found)}".encode()


def _whole_second(found: re.Match[str]) -> str:
    return f"{found['day']} {found['clock'] or '00:00'}:{found['second'] or '00'}"


def _fraction(found: re.Match[str]) -> str:
    return (found["fraction"] or "").rstrip("0").rstrip(".")


def _seconds(found: re.Match[str]) -> Decimal:
    whole = 3600 * int(found["hour"]) + 60 * int(found["minute"]) + int(found["second"] or 0)
    return Decimal(f"{found['sign']}{whole}{_fraction(found)}")


def _json(cell: bytes) -> bytes:
    try:
        # int refuses NaN and Infinity, which are not JSON.
        found = json.loads(
            cell.decode(), parse_float=Decimal, parse_int=Decimal, parse_constant=int
        )
        return NULL if found is None else _as_json(found).encode(errors="backslashreplace")
    except (ValueError, ArithmeticError, RecursionError):
        return cell


def _as_json(found: object) -> str:
    match found:
        case dict():
            members = (f"{_as_json(key)}: {_as_json(found[key])}" for key in sorted(found))
            return f"{{{', '.join(members)}}}"
        case list():
            return f"[{', '.join(map(_as_json, found))}]"
        case Decimal():
            number = found.normalize(_UNROUNDED) if found else Decimal(0)
            return f"{number:f}" if abs(number.adjusted()) < 30 else str(number)
    return json.dumps(found, ensure_ascii=False)
