"""The functions that SQLite lacks. Its numbers are too short, so ours are decimal text."""

import datetime as dt
import json
import sqlite3
from decimal import Decimal
from functools import lru_cache
from typing import Any

from dq.model import matching
from dq.model.scales import EVERY_DIGIT, as_datetime, as_number, as_time, moment_text

MICROSECOND = dt.timedelta(microseconds=1)
_MALFORMED = object()
_FOLDED_APART = str.maketrans("İΣς", "iσσ")  # noqa: RUF001


def install(connection: sqlite3.Connection) -> None:
    on_json = (is_json, json_field, json_text)
    for function in (text, folded, length, cut, number, moment, time, add, matches, *on_json):
        connection.create_function(f"dq_{function.__name__}", -1, function, deterministic=True)
    connection.create_aggregate("dq_sum", 1, _Sum)  # type: ignore[arg-type]
    connection.create_aggregate("dq_stdev", 1, _Stdev)  # type: ignore[arg-type]
    connection.create_collation("dq_decimal", lambda a, b: int(Decimal(a).compare(Decimal(b))))


def text(value: object) -> str | None:
    if not isinstance(value, bytes):
        return None if value is None else str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return None


def folded(characters: str | None) -> str | None:
    """As the servers do it, letter by letter. SQLite's own LOWER knows only ASCII."""
    return characters and characters.translate(_FOLDED_APART).lower()


def length(value: object) -> int | None:
    """SQLite's own LENGTH and SUBSTR take a NUL for the end of the text."""
    return None if value is None else len(value if isinstance(value, bytes) else str(value))


def cut(value: object, size: int) -> Any:
    return value[:size] if isinstance(value, str | bytes) else value


def number(value: object) -> str | None:
    found = as_number(text(value))
    return None if found is None else str(found)


def moment(value: object) -> str | None:
    found = as_datetime(text(value))
    if found and found.tzinfo:
        found = found.astimezone(dt.UTC).replace(tzinfo=None)
    return moment_text(found) if found else None


def time(value: object) -> int | None:
    found = as_time(text(value))
    return None if found is None else found // MICROSECOND


def add(left: str | None, right: str | None) -> str | None:
    return left and right and str(EVERY_DIGIT.add(Decimal(left), Decimal(right)))


def matches(value: object, pattern: str) -> bool | None:
    characters = text(value)
    return None if characters is None else matching.search(pattern, characters)


def is_json(document: object) -> bool:
    return _parsed(text(document)) is not _MALFORMED


def json_field(document: object, *path: str | int) -> str | None:
    """The JSON text at `path`, as MySQL would spell it."""
    found = _parsed(text(document))
    if found is _MALFORMED:
        return None
    for step in path:
        if isinstance(step, int):
            items = found if isinstance(found, list) else [found]
            found = items[step] if step < len(items) else None
        else:
            found = found.get(step) if isinstance(found, dict) else None
    return None if found is None else _as_json(found)


def json_text(field: str | None) -> str | None:
    return json.loads(field) if field and field.startswith('"') else field


def _exact(written: str) -> float | Decimal:
    """A float, as in MySQL, unless that would lose digits."""
    return float(written) if Decimal(repr(float(written))) == Decimal(written) else Decimal(written)


def _as_json(found: object) -> str:
    return (
        str(found)
        if isinstance(found, Decimal)
        else json.dumps(found, ensure_ascii=False, default=float)
    )


@lru_cache(maxsize=1)
def _parsed(document: str | None) -> Any:
    def sorted_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return dict(sorted(pairs, key=lambda pair: (len(pair[0].encode()), pair[0])))

    try:
        # int refuses NaN and Infinity, which are not JSON.
        return json.loads(
            document or "", object_pairs_hook=sorted_object, parse_float=_exact, parse_constant=int
        )
    except (ValueError, RecursionError):
        return _MALFORMED


class _Sum:
    def __init__(self) -> None:
        self.count = 0
        self.total = self.squares = Decimal(0)

    def step(self, value: str | None) -> None:
        if value is not None:
            term = Decimal(value)
            self.count += 1
            self.total = EVERY_DIGIT.add(self.total, term)
            self.squares = EVERY_DIGIT.fma(term, term, self.squares)

    def finalize(self) -> str | float | None:
        return str(self.total) if self.count else None


class _Stdev(_Sum):
    def finalize(self) -> float | None:
        if self.count < 2:
            return None
        scaled = EVERY_DIGIT.multiply(self.squares, self.count)
        spread = EVERY_DIGIT.subtract(scaled, EVERY_DIGIT.multiply(self.total, self.total))
        return float((spread / (self.count * (self.count - 1))).sqrt())
