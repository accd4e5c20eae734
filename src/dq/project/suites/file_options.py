"""A suite's `file` key: how to read the table's file."""

import datetime as dt
import re
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from dq.project.suites.syntax import Strict
from dq.project.yaml_file import as_list

DateOrder = Literal["day_first", "month_first"]


def _share(written: object) -> object:
    percent = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", str(written))
    return Decimal(percent[1]) / 100 if percent else written


def _separator(written: object) -> object:
    return "\t" if str(written).lower() in {"tab", r"\t"} else written


def _whole_date(pattern: str) -> str:
    day = dt.datetime(2013, 11, 22, tzinfo=dt.UTC)
    try:
        if dt.datetime.strptime(day.strftime(pattern), pattern).date() == day.date():
            return pattern
    except (ValueError, re.error):
        pass
    raise ValueError("write a format with a day, a month and a year, such as %d/%m/%y")


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("name an encoding, such as windows-1252 or shift_jis") from None
    return name


def _nulls(written: object) -> object:
    words = written if isinstance(written, list) else [written]
    if None in words:
        raise ValueError("put the word in quotes, as in ['NULL'], or write [] for none")
    return [str(word) if type(word) is int else word for word in words]


class FileOptions(Strict):
    """How to read the table's file, where the file itself leaves a doubt."""

    separator: Annotated[str, BeforeValidator(_separator), Field(pattern='^[^"\r\n]$')] | None = (
        Field(default=None, description="The character between fields, or `tab`.")
    )
    encoding: Annotated[str, AfterValidator(_encoding)] = Field(
        default="UTF-8", description="Of a file with no byte-order mark, such as windows-1252."
    )
    header: (
        Annotated[int, Field(ge=1, le=10_000)] | Annotated[list[str], Field(min_length=1)] | None
    ) = Field(
        default=None, description="The header's line, or the columns' names if there is no header."
    )
    nulls: Annotated[list[str] | None, BeforeValidator(_nulls)] = Field(
        default=None, description="The cells that stand for a missing value."
    )
    escape: Literal["backslash", "none"] | None = Field(
        default=None, description="`backslash` for MySQL's exports."
    )
    quote: Literal["double", "none"] | None = Field(
        default=None, description="`none` if quotes are part of the text."
    )
    sheet: Annotated[str, Field(coerce_numbers_to_str=True, strict=False)] | None = Field(
        default=None, description="The name of a workbook's sheet."
    )
    decimal_mark: Literal[".", ","] | None = Field(
        default=None, description="Settles 1.234 and 1,234."
    )
    date_order: DateOrder | None = Field(default=None, description="Settles 03/04/2026.")
    date_format: Annotated[str, AfterValidator(_whole_date)] | None = Field(
        default=None, description="A strptime format, for a spelling that is not read otherwise."
    )
    max_rejects: Annotated[Decimal, BeforeValidator(_share)] = Field(
        default=Decimal(0), ge=0, lt=1, description="The share of rows that a load may leave out."
    )
    max_shrink: Annotated[Decimal, BeforeValidator(_share)] | None = Field(
        default=None,
        ge=0,
        le=1,
        description="The share by which a replace may shrink the table: a fifth, or ten rows.",
    )
    ignore_columns: Annotated[list[str], BeforeValidator(as_list)] = Field(
        default=[],
        description="Columns that a load leaves out, or that the file lacks, on purpose.",
    )
    text_columns: Annotated[list[str], BeforeValidator(as_list)] = Field(
        default=[],
        description="Columns that are text though they look like numbers.",
    )
