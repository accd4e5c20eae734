"""Arguments that several kinds of check take."""

from decimal import Decimal
from typing import Annotated, Any, TypeAlias
from zoneinfo import available_timezones

from pydantic import BeforeValidator, Field

from dq.model.errors import DqError, did_you_mean
from dq.model.scales import Scale, in_utc, moment_text, scale_of, typed_as
from dq.project.suites.syntax import Options
from dq.project.yaml_file import as_list

Arguments: TypeAlias = dict[str, Any]
Names = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
Scalar = bool | int | Decimal | str | None


class CountsRows(Options):
    max_bad_rows: int = Field(0, ge=0, strict=True, description="So many bad rows are allowed.")


class EachRow(CountsRows):
    mostly: Decimal = Field(Decimal(1), gt=0, le=1, description="The share that must be good.")


class Collated(Options):
    use_collation: bool = Field(
        False, description="Text compares as its column's collation says, and not exactly."
    )


class EachValue(EachRow):
    column: str


def allows_bad_rows(arguments: Arguments) -> bool:
    return arguments.get("mostly", 1) != 1 or bool(arguments.get("max_bad_rows"))


def check_allowance(arguments: Arguments) -> None:
    most = arguments.get("max_bad_rows", 0)
    if type(most) is not int or most < 0:
        raise DqError("max_bad_rows: write a whole number, 0 or more")
    if arguments.get("mostly") == 0:
        raise DqError("with mostly: 0 the check could never fail")
    if "max_bad_rows" in arguments and arguments.get("mostly", 1) != 1:
        raise DqError("give mostly or max_bad_rows, not both")


class Bounds(Options):
    min_value: Scalar = None
    max_value: Scalar = None
    strict_min: bool = Field(False, description="Leave out min_value itself.")
    strict_max: bool = Field(False, description="Leave out max_value itself.")


def check_bounds(arguments: Arguments) -> None:
    low, high = arguments.get("min_value"), arguments.get("max_value")
    bounds = [bound for bound in (low, high) if bound is not None]
    if not bounds:
        raise DqError("give min_value, max_value or both")
    scale = scale_of(bounds)
    first, last = typed_as(scale, bounds[0]), typed_as(scale, bounds[-1])
    if scale is Scale.MOMENT:
        first, last = (
            in_utc(bounds[0]) or moment_text(first),
            in_utc(bounds[-1]) or moment_text(last),
        )
        if len({in_utc(bound) is None for bound in bounds}) > 1:
            raise DqError("give both bounds a time zone, or neither")
    if first > last:
        raise DqError(f"min_value {low} is above max_value {high}")


def check_set(arguments: Arguments) -> None:
    if any(isinstance(member, list | dict) for member in arguments["value_set"]):
        raise DqError("value_set takes single values, not lists or mappings")


def check_filled_set(arguments: Arguments) -> None:
    if all(member is None for member in arguments["value_set"] or []):
        raise DqError(
            "with no value in value_set the check could never fail; for NULL use not_null"
        )
    check_set(arguments)


def check_time_zone(arguments: Arguments) -> None:
    zone = arguments.get("time_zone")
    if zone is not None and zone not in (zones := available_timezones()):
        raise DqError(f"unknown time_zone {zone!r}{did_you_mean(zone, zones)}")
