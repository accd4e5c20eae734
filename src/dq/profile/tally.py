"""What one pass over a table learns of a column, in memory that does not grow with the table."""

import datetime as dt
import json
import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from dq.db.column import Column
from dq.db.schema import Family
from dq.model.scales import MOMENT_PATTERN, NUMBER_PATTERN, Scale
from dq.profile.patterns import DATE_FORMATS, PATTERNS, has_email, has_secret

MAX_READ_LENGTH = 65_535
UNREADABLE = "\ufffd"
"""Stands for a value that is there, but is no text."""
RECENT = dt.timedelta(days=60)

_MAX_KEPT_VALUES = 1000
_MAX_KEPT_LENGTH = 255
_MAX_SHAPES = 200
_MAX_PATTERNED_LENGTH = 2000
_MAX_FIELDS = 500
_MAX_FIELD_DEPTH = 5
_NUMBER, _MOMENT = re.compile(NUMBER_PATTERN), re.compile(MOMENT_PATTERN)
_SHAPE = str.maketrans(string.ascii_letters + string.digits, "a" * 26 + "A" * 26 + "9" * 10)

Path = tuple[str, ...]


@dataclass(eq=False)
class Tally:
    """A figure that is None does not fit the column, or outgrew its limit."""

    column: Column
    now: dt.datetime
    stride: int
    """One row in so many goes into `sample`."""
    rows: int = 0
    values: int = 0
    kept: Counter[str] = field(default_factory=Counter)
    """The first distinct values, and how often each occurs in the whole table."""
    repeats: bool = False
    """Some value is known to repeat. Only the database can tell that none does."""
    readable: bool = True
    holds_email: bool = False
    holds_secret: bool = False
    padded: bool = False
    """Some value ends in a space."""
    has_space: bool = False
    is_ascii: bool = True
    lengths: Counter[int] = field(default_factory=Counter)
    numbers: list[Decimal] | None = field(default_factory=list)
    """The lowest and the highest."""
    negatives: int = 0
    moments: list[str] | None = field(default_factory=list)
    """The oldest and the newest."""
    zero_dates: int = 0
    recent_hours: Counter[str] = field(default_factory=Counter)
    sample: list[str | None] = field(default_factory=list)
    """Of a column of numbers or dates: its cells in rows from all over the table."""
    shapes: set[str] | None = field(default_factory=set)
    """Values with each capital as A, each small letter as a, and each digit as 9."""
    misses: dict[str, int] = field(default_factory=lambda: dict.fromkeys(PATTERNS, 0))
    """For each pattern that may yet fit, how many values do not match it. Empty text aside."""
    date_formats: list[str] = field(default_factory=lambda: list(DATE_FORMATS))
    fields: Counter[Path] | None = field(default_factory=Counter)
    """For JSON objects, how many hold each field."""
    nested: set[Path] = field(default_factory=set)
    """The fields that hold an object or a list."""

    def __post_init__(self) -> None:
        # In SQLite, a column of dates may hold numbers, which no check will read as such.
        if self.column.scale not in {Scale.NUMBER, Scale.TEXT}:
            self.numbers = None
        if self.column.scale not in {Scale.MOMENT, Scale.TEXT}:
            self.moments = None

    @property
    def nulls(self) -> int:
        return self.rows - self.values

    @property
    def filled(self) -> int:
        return self.values - self.lengths[0]

    @property
    def is_telling(self) -> bool:
        """A lone value says nothing of the other rows, unless there are none."""
        return self.filled > 1 or self.filled == self.rows

    @property
    def all_kept(self) -> bool:
        return self.kept.total() == self.values

    @property
    def is_text(self) -> bool:
        return self.column.scale is Scale.TEXT and self.readable

    def missing(self, pattern: str) -> int:
        return self.misses.get(pattern, self.filled)

    def add(self, cells: Sequence[str | None]) -> None:
        """Looks at each distinct value of a batch once."""
        if self.column.scale in {Scale.NUMBER, Scale.MOMENT}:
            self.sample += cells[-self.rows % self.stride :: self.stride]
        batch: Counter[Any] = Counter(cells)
        self.rows += batch.total()
        del batch[None]
        self.values += batch.total()
        if not batch:
            return
        self.readable &= UNREADABLE not in batch
        self._keep(batch)
        self._add_numbers(batch)
        self._add_moments(batch)
        if self.is_text:
            self._add_text(batch)
            self._add_documents(batch)

    def _keep(self, batch: Counter[str]) -> None:
        known = batch.keys() & self.kept.keys()
        self.repeats |= self.readable and (bool(known) or batch.total() > len(batch))
        for value in batch if len(self.kept) < _MAX_KEPT_VALUES else known:
            if len(value) <= _MAX_KEPT_LENGTH:
                self.kept[value] += batch[value]

    def _add_numbers(self, batch: Counter[str]) -> None:
        if self.numbers is None or not all(map(_NUMBER.fullmatch, batch)):
            self.numbers = None
            return
        numbers = [*map(Decimal, batch), *self.numbers]
        self.numbers = [min(numbers), max(numbers)]
        if self.numbers[0] < 0:
            self.negatives += sum(count for value, count in batch.items() if Decimal(value) < 0)

    def _add_moments(self, batch: Counter[str]) -> None:
        # The server's own dates need no proof, and may be zero dates.
        proven = self.column.always_on(Scale.MOMENT)
        if self.moments is None or not (proven or all(map(_MOMENT.fullmatch, batch))):
            self.moments = None
            return
        zero = {moment for moment in batch if moment.find("-00", 4, 10) > 0}
        self.zero_dates += sum(batch[moment] for moment in zero)
        if moments := [*(real := batch.keys() - zero), *self.moments]:
            self.moments = [min(moments), max(moments)]
        first, last = str((self.now - RECENT).date()), str(self.now.date() + dt.timedelta(2))
        for moment in (moment for moment in real if first < moment < last):
            self.recent_hours[moment[:13]] += batch[moment]

    def _add_text(self, batch: Counter[str]) -> None:
        joined = "\n".join(batch)
        # SQLite takes a NUL for the end of the text.
        self.readable &= "\0" not in joined
        self.holds_email = self.holds_email or has_email(joined)
        self.holds_secret = self.holds_secret or has_secret(joined)
        self.padded |= " \n" in f"{joined}\n"
        self.has_space |= " " in joined
        self.is_ascii &= joined.isascii()
        for value, count in batch.items():
            self.lengths[len(value)] += count
        del batch[""]
        if max(self.lengths) > _MAX_PATTERNED_LENGTH:
            self.shapes, self.misses, self.date_formats = None, {}, []
        if self.shapes is not None:
            self.shapes.update(value.translate(_SHAPE) for value in batch)
            if len(self.shapes) > _MAX_SHAPES:
                self.shapes = None
        for name in list(self.misses):
            search = PATTERNS[name].search
            self.misses[name] += sum(count for value, count in batch.items() if not search(value))
            if self.misses[name] > max(self.values / 2, 500):
                del self.misses[name]
        self.date_formats = [form for form in self.date_formats if _all_dates(batch, form)]

    def _add_documents(self, batch: Counter[str]) -> None:
        for text, count in batch.items():
            if self.fields is None:
                return
            document = _parsed(text)
            if isinstance(document, dict | list):
                self._add_fields(self.fields, document, (), count)
            elif self.column.family is not Family.JSON or self.column.path:
                self.fields = None

    def _add_fields(self, fields: Counter[Path], value: object, path: Path, count: int) -> None:
        if isinstance(value, dict | list):
            self.nested.add(path)
        if isinstance(value, dict) and len(path) < _MAX_FIELD_DEPTH:
            for key, inner in value.items():
                inside = (*path, key)
                if inside in fields or (len(fields) < _MAX_FIELDS and len(key) <= 100):
                    fields[inside] += count
                    self._add_fields(fields, inner, inside, count)


def _all_dates(values: Iterable[str], form: str) -> bool:
    try:
        return all(dt.datetime.strptime(value, form) for value in values)
    except ValueError:
        return False


def _parsed(text: str) -> object:
    try:
        # int refuses NaN and Infinity, which are not JSON.
        return json.loads(text, parse_constant=int)
    except (ValueError, RecursionError):
        return None
