"""The short names for checks, and the arguments that each takes."""

from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def as_list(value: object) -> object:
    return value if isinstance(value, list) else [] if value is None else [value]


def _lower(word: object) -> object:
    return word.lower() if isinstance(word, str) else word


def _dotted(written: str) -> str:
    if "." not in written.strip("."):
        raise ValueError("write the parent as table.column")
    return written


Severity = Annotated[Literal["critical", "warning", "info"], BeforeValidator(_lower)]
Scalar = bool | int | Decimal | str | None


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Options(Strict):
    """What any check takes."""

    name: str | None = Field(None, description="Tells apart two checks of one kind on one column.")
    description: str | None = Field(None, description="Shown in the report.")
    severity: Severity = Field("critical", description="Below critical, a broken check only warns.")
    where: str | None = Field(None, description="A SQL condition: check only these rows.")


class _Column(Options):
    column: str
    mostly: Decimal = Field(Decimal(1), gt=0, le=1, description="The share that must be good.")


class _Bounds(Options):
    min_value: Scalar = None
    max_value: Scalar = None
    strict_min: bool = Field(False, description="Leave out min_value itself.")
    strict_max: bool = Field(False, description="Leave out max_value itself.")


class _Between(_Column, _Bounds):
    pass


class _InSet(_Column):
    value_set: list[Scalar]


class _Matches(_Column):
    regex: str


class _References(_Column):
    to: Annotated[str, AfterValidator(_dotted)] = Field(description="The parent, as table.column.")


class _Sql(Options):
    query: str = Field(description="A SELECT of the bad rows. {batch} stands for the table.")


class _Fresh(Options):
    column: str
    max_age: str = Field(description="Such as 90m, 26h or 2d.")
    time_zone: str | None = Field(
        None, description="Of values that name none, such as Europe/Berlin. Default: the server's."
    )


class _Steady(Options):
    column: str | None = None
    of: Annotated[Literal["row_count", "null_share", "mean", "sum"], BeforeValidator(_lower)] = (
        "row_count"
    )

    @model_validator(mode="after")
    def _has_a_column_if_it_needs_one(self) -> Self:
        if self.column is not None and self.of == "row_count":
            raise ValueError("say what of the column is steady: null_share, mean or sum")
        if self.column is None and self.of != "row_count":
            raise ValueError(f"a steady {self.of} needs a `column`")
        return self


class ShortName(NamedTuple):
    expectation: str
    arguments: type[Options]
    meaning: str


STEADY = {
    "row_count": "expect_table_row_count_to_be_steady",
    **{of: f"expect_column_{of}_to_be_steady" for of in ("null_share", "mean", "sum")},
}
_VALUES = "expect_column_values_to_"
SHORT_NAMES = {
    "not_null": ShortName(f"{_VALUES}not_be_null", _Column, "No value is NULL."),
    "not_blank": ShortName(
        f"{_VALUES}not_be_blank", _Column, "No value is NULL, empty or only white space."
    ),
    "unique": ShortName(f"{_VALUES}be_unique", _Column, "No value is repeated."),
    "between": ShortName(f"{_VALUES}be_between", _Between, "Each value is within bounds."),
    "in_set": ShortName(f"{_VALUES}be_in_set", _InSet, "Each value is in a list."),
    "matches": ShortName(f"{_VALUES}match_regex", _Matches, "Each value fits a pattern."),
    "length": ShortName(
        "expect_column_value_lengths_to_be_between", _Between, "Each length is within bounds."
    ),
    "references": ShortName(
        f"{_VALUES}have_a_parent", _References, "Each value is in another table's column."
    ),
    "row_count": ShortName(
        "expect_table_row_count_to_be_between", _Bounds, "The row count is within bounds."
    ),
    "fresh": ShortName("expect_column_to_be_fresh", _Fresh, "The newest value is recent."),
    "steady": ShortName(STEADY["row_count"], _Steady, "A figure is in line with its history."),
    "sql": ShortName("unexpected_rows_expectation", _Sql, "A query finds no bad rows."),
}
SHORT_NAME_OF = {short.expectation: name for name, short in SHORT_NAMES.items()}


# What a lone value stands for, by the end of the expectation's name. The first that fits counts.
_MAIN_ARGUMENTS = {
    "pair_values_to_be_in_set": "value_pairs_set",
    "columns_to_match_set": "column_set",
    "_set": "value_set",
    "_regex": "regex",
    "_regex_list": "regex_list",
    "_like_pattern": "like_pattern",
    "_like_pattern_list": "like_pattern_list",
    "_strftime_format": "strftime_format",
    "_of_type": "type_",
    "_type_to_be": "type_",
    "_type_list": "type_list",
    "_ordered_list": "column_list",
    "columns_to_be_unique": "column_list",
    "_within_record": "column_list",
    "multicolumn_values_to_be_equal": "column_list",
    "_other_table": "other_table_name",
    "_to_equal": "value",
    "_parent": "to",
    "_fresh": "max_age",
    "row_count_to_be_steady": "of",
    "unexpected_rows_expectation": "query",
}


def lone_value(expectation: str, value: Any) -> dict[str, Any]:
    """The arguments that `in_set: [a, b]`, `between: [1, 9]` or `not_null: ID` stands for."""
    if expectation.endswith("_between"):
        low, high = value if isinstance(value, list) and len(value) == 2 else (value, value)
        return {"min_value": low, "max_value": high}
    fitting = (main for end, main in _MAIN_ARGUMENTS.items() if expectation.endswith(end))
    return {next(fitting, "column"): value}
