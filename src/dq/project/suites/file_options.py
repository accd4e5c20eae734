"""A suite's `file` key: how to read the table's file."""

import datetime as dt
import re
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from dq.project.suites.syntax import Strict, as_list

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


class FileOptions(Strict):
    """How to read the table's file, where the file itself leaves a doubt."""

    separator: Annotated[str, BeforeValidator(_separator), Field(pattern='^[^"\r\n]$')] | None = (
        Field(default=None, description="The character between fields, or `tab`.")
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
        description="In a `path` source, columns that are text though they look like numbers.",
    )
