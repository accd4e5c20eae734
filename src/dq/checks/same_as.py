"""The `same_as` check: a table in any source is a true copy of this one."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal

from pydantic import Field

from dq.checks.base.arguments import Arguments, EachRow, Names
from dq.checks.base.registry import KINDS, Kind
from dq.compare import DiffOptions, Tolerance
from dq.model.durations import duration
from dq.model.errors import DqError
from dq.model.names import SAME_AS, loosely, named_in_copy
from dq.project.suites.syntax import ShortName, SqlPart
from dq.project.yaml_file import as_list

_LAG, _LONGEST_LAG = "2s", dt.timedelta(minutes=30)


class _SameAs(EachRow):
    to: str = Field(description="The copy, as source.table.")
    key: Names = Field([], description="The columns that match rows. Default: the primary key.")
    columns: Names = Field([], description="Compare only these.")
    ignore: Names = Field([], description="Compare all columns but these.")
    to_where: str | None = Field(None, description="Picks the copy's rows, in place of `where`.")
    tolerance: dict[str, str | Decimal] = Field({}, description="By column: 0.01, 0.001% or 1s.")
    map: dict[str, str] = Field({}, description="By column, its name in the copy.")
    lag: str = Field(_LAG, description="How long the copy may take to catch up.")


def options_of(arguments: Arguments) -> DiffOptions:
    source, _, table = arguments["to"].strip().partition(".")
    if not (source and table):
        raise DqError(f"write the copy as source.table, and not as {arguments['to']!r}")
    names = (as_list(arguments.get(name)) for name in ("key", "columns", "ignore"))
    key, columns, ignore = ([str(name) for name in each] for each in names)
    tolerance = {name: Tolerance.read(t) for name, t in arguments.get("tolerance", {}).items()}
    lag = _lag(str(arguments.get("lag", _LAG)))
    return DiffOptions(key, columns, ignore, tolerance, lag, named_in_copy(arguments))


def _lag(written: str) -> dt.timedelta:
    try:
        lag = dt.timedelta() if written in {"0", "0s"} else duration(written)
    except ValueError as error:
        raise DqError(f"lag: {error}") from None
    if lag > _LONGEST_LAG:
        raise DqError("lag: a check waits for at most 30m; leave recent rows out with `where`")
    return lag


def _check(arguments: Arguments) -> None:
    options_of(arguments)


def _compared(arguments: Arguments, columns: Sequence[str]) -> list[str]:
    options = options_of(arguments)
    read = {*map(loosely, options.columns or columns)} - {*map(loosely, options.ignore)}
    return [name for name in columns if loosely(name) in read]


KIND = KINDS[SAME_AS] = Kind(
    SAME_AS,
    "to",
    sentence="{to} must hold the same rows[to_where?, where {to_where}]"
    "[columns?, in {columns}][ignore?, apart from {ignore}][tolerance?, within {tolerance}]"
    "[map?, with the names {map}]",
    short=ShortName("same_as", _SameAs, "A table in any source holds the same rows."),
    sql={"to": SqlPart.TABLE_NAME, "to_where": SqlPart.OTHERS_CONDITION},
    naming_columns=("key", "columns", "ignore", "tolerance", "map"),
    named_by="to",
    name_prefix="same as ",
    compares=True,
    audits=False,  # No copy can have the file's rows yet.
    columns_read=_compared,
    check=_check,
)
