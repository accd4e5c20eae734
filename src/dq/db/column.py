"""A column's comparable value. Every check reads its data through here."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import sqlalchemy as sa

from dq.db.schema import Declared, Family
from dq.model.cells import MAX_CELL_LENGTH, plain
from dq.model.errors import DqError
from dq.model.exact_json import from_json
from dq.model.scales import (
    EVERY_DIGIT,
    LAX_MOMENT_PATTERN,
    ZERO_MOMENT,
    Scale,
    as_number,
    moment_text,
)

Sql: TypeAlias = sa.ColumnElement[Any]
JsonPath: TypeAlias = tuple[str | int, ...]


_SCALES = {
    Family.EXACT: Scale.NUMBER,
    Family.FLOAT: Scale.NUMBER,
    Family.DOUBLE: Scale.NUMBER,
    Family.DATE: Scale.MOMENT,
    Family.DATETIME: Scale.MOMENT,
    Family.TIME: Scale.TIME,
}


def json_path(written: str) -> JsonPath:
    """The steps of `.tags[0].name`."""
    steps = re.findall(r"\[(\d+)\]|\.((?:(?!\[\d+\])[^.])*)", written)
    return tuple(int(index) if index else key for index, key in steps)


def folded(text: Sql) -> Sql:
    """In lower case, where Greek has a second form of one letter."""
    sigmas = "\N{GREEK SMALL LETTER FINAL SIGMA}", "\N{GREEK SMALL LETTER SIGMA}"
    return sa.func.replace(sa.func.lower(text), *sigmas)


@dataclass(frozen=True, eq=False)
class Column(ABC):
    """A stored column, or the field at `path` in its JSON."""

    name: str
    stored: Sql
    declared: Declared
    path: JsonPath = ()
    is_indexed: bool = False

    same_operator: ClassVar[str]
    sorted_whole: ClassVar[frozenset[Family]] = frozenset()
    """The server sorts these along with any key that is taken from them, and runs out of room."""

    @property
    def family(self) -> Family:
        return Family.JSON if self.path else self.declared.family

    @property
    def scale(self) -> Scale:
        return _SCALES.get(self.family, Scale.TEXT)

    @property
    def natural_scale(self) -> Scale:
        """What its values are meant as, even if checks read them as text."""
        return self.scale

    @property
    def holds_json(self) -> bool:
        return self.family is Family.JSON

    @property
    def never_null(self) -> bool:
        return not self.declared.nullable and self.family is not Family.JSON

    @property
    def repeats_as_stored(self) -> bool:
        """Whether values with the same `key` are also the same to an index."""
        return self.family is not Family.JSON

    @property
    def value(self) -> Sql:
        """NULL exactly where a check sees NULL."""
        return self.json if self.family is Family.JSON else self.stored

    @property
    def present(self) -> Sql:
        return sa.true() if self.never_null else self.value.is_not(None)

    @property
    def missing(self) -> Sql:
        # Not IS NULL, which MySQL also says of a zero date.
        return self.same(self.value, sa.null())

    @property
    def malformed(self) -> Sql | None:
        """Whether the row holds text that is not JSON in place of a document, where it could."""
        return None

    @property
    def holds_instants(self) -> bool:
        """Whether its moments can know their zone, and so tell apart an hour that comes twice."""
        return self.declared.zoned or self.scale is Scale.TEXT

    @cached_property
    def in_utc(self) -> Self:
        """Its moments in UTC, as a column. Those that name no zone are in the server's."""
        return self._derived(self._utc, Family.DATETIME)

    @property
    def _utc(self) -> Sql:
        return self.on(Scale.MOMENT)

    @cached_property
    def dates_in_full(self) -> Self:
        """Its moments as text, to compare with a date that some `sql_mode` or other refuses."""
        moment: Sql = sa.cast(self.on(Scale.MOMENT), sa.Text)
        if not self.always_on(Scale.MOMENT):
            is_lax = self.matches(rf"^{LAX_MOMENT_PATTERN}\Z")
            moment = sa.func.coalesce(moment, sa.case((is_lax, self.text)), type_=sa.Text)
        rest = sa.func.substr(ZERO_MOMENT, sa.func.length(moment) + 1)
        return self._derived(moment.concat(rest), Family.TEXT)

    def as_text(self) -> Self:
        return self._derived(self.text, Family.TEXT)

    def reaching(self, numbers: list[Decimal]) -> Self:
        """Its text, read so that it compares with these numbers, however large or small."""
        return self

    def may_hold(self, text: str) -> bool:
        """Whether a value can be this text, which is not on the column's scale."""
        return False

    def bytes_literal(self, digits: str) -> Sql:
        """From hexadecimal digits."""
        return sa.literal_column(f"X'{digits}'")

    def same(self, a: Sql, b: Sql) -> Sql:
        """Equality under which NULL equals NULL. SQLAlchemy's own cannot be printed as SQL."""
        return a.op(self.same_operator, precedence=5, is_comparison=True)(b)

    def on(self, scale: Scale) -> Sql:
        """The value on `scale`, or NULL where it isn't on it."""
        if scale is not Scale.TEXT and self.scale not in {scale, Scale.TEXT}:
            raise DqError(f"the check needs {scale.value}, and {self.name} is {self.declared.type}")
        return self._on(scale)

    @property
    def has_case(self) -> bool:
        return self.family in {Family.TEXT, Family.JSON, Family.BINARY}

    @property
    def has_collation(self) -> bool:
        """Whether the server's own = may take other text for the same."""
        return self.family is Family.TEXT and bool(self.declared.collation)

    @property
    def collation_ignores_case(self) -> bool:
        return self.has_collation and str(self.declared.collation).endswith("_ci")

    @property
    def key_by_collation(self) -> Sql:
        return self.key

    @property
    def key_in_any_case(self) -> Sql:
        """Like `key`, but equal for texts that differ only in letter case."""
        return self._folded_key if self.has_case else self.key

    @property
    def _folded_key(self) -> Sql:
        return folded(self.text)

    def text_up_to(self, characters: int) -> Sql:
        return sa.func.substr(self.text, 1, characters)

    @property
    def whole(self) -> Sql:
        """Like `shown`, but never cut."""
        if self.family is Family.JSON:
            return sa.cast(self.stored, sa.Text)
        if self.family is Family.GEOMETRY:
            return self.text
        return self.stored if self.scale is Scale.TEXT else self.shown

    def start(self, characters: int) -> Self:
        """Its first characters, as a column of text."""
        return self._derived(self.text_up_to(characters), Family.TEXT)

    @property
    def size(self) -> tuple[Sql, int]:
        """A value's, in the unit of the column's width, and the most that a character adds."""
        return self.length, 1

    def serialized(self) -> Self:
        """The JSON text, as a column of text."""
        return self._derived(sa.cast(self.json, sa.Text), Family.TEXT)

    def _derived(self, value: Sql, family: Family) -> Self:
        declared = Declared(self.name, family.name.lower(), family)
        return type(self)(self.name, value, declared)

    def read(self, scale: Scale, fetched: Any) -> Any:
        """What the database returned for `on(scale)`, as a value on that scale."""
        if fetched is None or scale in {Scale.TEXT, Scale.TIME}:
            return fetched
        if scale is Scale.MOMENT:
            return moment_text(fetched)
        number = Decimal(str(fetched))
        if self.family is Family.EXACT:
            return number
        return Decimal(f"{number.normalize(EVERY_DIGIT):f}")

    def show(self, fetched: Any) -> Any:
        """What the database returned for `shown`, as the user should see it."""
        if self.family is Family.JSON and fetched is not None:
            if fetched.startswith('"') and len(fetched) <= MAX_CELL_LENGTH:
                return from_json(fetched, str)
            number = as_number(fetched)
            return plain(fetched if number is None else number)
        return plain(fetched)

    @abstractmethod
    def _on(self, scale: Scale) -> Sql: ...

    @abstractmethod
    def literal(self, scale: Scale, value: Any) -> Sql:
        """A value on `scale`, fit to compare with `on(scale)`."""

    @abstractmethod
    def always_on(self, scale: Scale) -> bool:
        """Whether the schema proves that every value is on `scale`."""

    @abstractmethod
    def matches(self, pattern: str) -> Sql: ...

    @property
    @abstractmethod
    def json(self) -> Sql:
        """The JSON text of the document or field, or NULL for JSON's null."""

    @property
    @abstractmethod
    def text(self) -> Sql:
        """The value's characters, or NULL where its bytes spell none."""

    @property
    @abstractmethod
    def length(self) -> Sql: ...

    @property
    @abstractmethod
    def key(self) -> Sql:
        """Equal for exactly equal values, and safe to group by."""

    @property
    @abstractmethod
    def shown(self) -> Sql: ...


Match: TypeAlias = tuple[Column, Column, Scale]
"""A child's column, its parent's, and the scale on which they compare."""


def has_match(matches: Sequence[Match], *also: Sql) -> Sql:
    same = (parent.on(scale) == child.on(scale) for child, parent, scale in matches)
    parents = sa.select(matches[0][1].stored).get_final_froms()
    return sa.exists().where(*also, *same).correlate_except(*parents)


def is_collated(match: Match) -> bool:
    return match[0].has_collation and match[1].has_collation


def is_among_by_collation(matches: Sequence[Match]) -> Sql:
    """As a foreign key compares."""
    sides = [
        [column.stored if is_collated(match) else column.on(match[2]) for column in match[:2]]
        for match in matches
    ]
    ours, theirs = zip(*sides, strict=True)
    parents = sa.select(*theirs).where(*(each.is_not(None) for each in theirs)).correlate(None)
    return sa.tuple_(*ours).in_(parents)
