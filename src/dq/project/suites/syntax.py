"""How a kind of check is written in a suite. The kinds themselves are in `dq.checks`."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from dq.model.durations import duration
from dq.model.results import now
from dq.project.yaml_file import as_list

BOUNDS = "[min_value, max_value]"


IN_ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


def _day(written: object) -> dt.date:
    try:
        return dt.date.fromisoformat(str(written))
    except ValueError:
        raise ValueError("write a day, such as 2027-01-08") from None


def _past_moment(written: object) -> dt.datetime:
    try:
        moment = dt.datetime.fromisoformat(str(written))
    except ValueError:
        raise ValueError("write a moment in UTC, such as 2027-01-08 14:30") from None
    if (moment := moment.replace(tzinfo=moment.tzinfo or dt.UTC)) > now():
        raise ValueError("that is in the future; it is read in UTC")
    return moment


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


Duration = Annotated[dt.timedelta, BeforeValidator(duration), WithJsonSchema({"type": "string"})]


class Incremental(Strict):
    """Checks on rows read only the rows that changed, and those that were bad."""

    column: str = Field(description="The time at which a row was last written.")
    full_every: Duration = Field(dt.timedelta(days=1), description="How often to read every row.")
    overlap: Duration = Field(dt.timedelta(hours=1), description="How late a commit may be.")
    trusted_after: Annotated[dt.datetime | None, BeforeValidator(_past_moment)] = Field(
        None, description="When the writes that did not set the column were mended, in UTC."
    )


class SnoozeKeys(Strict):
    until: Annotated[dt.date, BeforeValidator(_day)] = Field(description="Its last day, in UTC.")
    reason: str = Field(pattern=r"\S", description="Why, such as a ticket's number.")


class Options(Strict):
    """What any check takes."""

    name: str | None = Field(None, description="Tells apart two checks of one kind on one column.")
    description: str | None = Field(None, description="Shown in the report.")
    severity: Annotated[Literal["critical", "warning", "info"], IN_ANY_CASE] = Field(
        "critical", description="Below critical, a broken check only warns."
    )
    where: str | None = Field(None, description="A SQL condition: check only these rows.")
    by: Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])] = (
        Field([], min_length=1, description="Judge it for each value of this column, or these.")
    )
    allow_empty: bool = Field(False, description="Having no row or value to judge is fine.")
    owner: str | None = Field(None, description="Who answers for it, if not the table's owner.")
    snooze: SnoozeKeys | None = Field(None, description="For now it only warns, with no alert.")
    every: Duration | None = Field(None, description="Run it only this often, such as 1d.")

    def chosen_kind(self) -> str | None:
        """Where kinds share a short name, GX's name for the one that the arguments ask for."""
        return None


class ShortName(NamedTuple):
    name: str
    arguments: type[Options]
    meaning: str


class SqlPart(Flag):
    """What an argument holds."""

    CONDITION = auto()
    """On a row of the check's own table."""
    QUERY = auto()
    OTHERS_CONDITION = auto()
    """On a row of another table."""
    TABLE_NAME = auto()

    ON_OWN_TABLE = CONDITION | QUERY
    ANY_SQL = ON_OWN_TABLE | OTHERS_CONDITION


@dataclass(frozen=True)
class Syntax:
    expectation: str
    """GX's name for the kind."""
    lone: str = "column"
    """The argument that a lone value stands for, or `BOUNDS`."""
    short: ShortName | None = None
    title: str | None = None
    """Where it is not the short name."""
    sql: Mapping[str, SqlPart] = field(default_factory=dict)
    """The arguments that go into SQL. Dates are filled in there."""
    naming_columns: tuple[str, ...] = ()
    """Its own arguments that name columns of the table: as text, in lists, or as keys."""
    naming_parents: tuple[str, ...] = ()
    """Those whose values are a table.column."""
    other_table: str | None = None
    """The argument that names another table which it reads."""
    refers: bool = False
    """Its `to` names a parent for each of its columns."""
    reads_values: bool = True
    """If not, the schema answers it, and the columns that it names need not exist."""
    named_by: str | None = None
    """The argument that is the name of a check with none."""
    name_prefix: str = ""
    compares: bool = False
    """It reads two sources, each in a snapshot of its own, and has no rule."""
    audits: bool = True
    """It judges a load. One that does not keeps its last result."""
    columns_read: Callable[[dict[str, Any], Sequence[str]], Iterable[str]] | None = None
    """Of the table's columns, where its arguments do not name them."""
    learns: bool = False
    """It is judged against its own history."""
    remembers: bool = False
    """It uses its earlier figures where there is a history, and needs none."""
    takes_by: bool = False
    """Its rule reads only through the aggregates that it yields, which no answer changes."""

    def sql_keys(self, part: SqlPart) -> list[str]:
        """The arguments that hold such SQL, by GX's name and as the short form writes them."""
        keys = [key for key, holds in self.sql.items() if holds & part]
        fields = self.short.arguments.model_fields if self.short else {}
        return keys + [alias for key in keys if key in fields and (alias := fields[key].alias)]

    def sql_in(self, arguments: Mapping[str, Any], part: SqlPart) -> list[str]:
        return [str(arguments[key]) for key in self.sql_keys(part) if arguments.get(key)]

    def lone_value(self, value: Any) -> dict[str, Any]:
        """The arguments that `in_set: [a, b]`, `between: [1, 9]` or `not_null: ID` stands for."""
        if self.lone != BOUNDS:
            return {self.lone: value}
        low, high = value if isinstance(value, list) and len(value) == 2 else (value, value)
        return {"min_value": low, "max_value": high}
