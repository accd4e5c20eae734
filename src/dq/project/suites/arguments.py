"""Faults in a check's arguments that GX lets through, and that would make the check meaningless."""

import re
from typing import Any
from zoneinfo import available_timezones

from dq.model.durations import duration
from dq.model.errors import DqError, did_you_mean
from dq.model.patterns import check_pattern
from dq.model.scales import Scale, as_number, scale_of, typed_as

_COMMENTS = r"(?:\s|--[^\n]*\n|#[^\n]*\n|/\*(?!!).*?\*/)*+"
QUERY_START = re.compile(rf"{_COMMENTS}(?:(WITH\b(?:\s+RECURSIVE\b)?)|SELECT\b|\()", re.I | re.S)


def check_arguments(expectation: str, arguments: dict[str, Any]) -> None:
    for key, value in arguments.items():
        if isinstance(value, dict) and "$PARAMETER" in value:
            raise DqError(f"{key}: suite parameters are not supported; write the value itself")
    if "quantile_ranges" in arguments:
        _check_quantiles(arguments["quantile_ranges"])
    elif expectation.endswith("_between"):
        _check_bounds(arguments.get("min_value"), arguments.get("max_value"))
    if arguments.get("mostly") == 0:
        raise DqError("with mostly: 0 the check could never fail")
    if arguments.get("regex") == "(?s).*":
        raise DqError("regex is missing")
    never_fails = expectation.endswith(("not_be_in_set", "contain_set"))
    if never_fails and all(member is None for member in arguments.get("value_set") or []):
        raise DqError(
            "with no value in value_set the check could never fail; for NULL use not_null"
        )
    for key in ("regex_list", "like_pattern_list", "type_list"):
        if key in arguments and not arguments[key]:
            raise DqError(f"{key} is empty")
    for pattern in [arguments["regex"]] if "regex" in arguments else []:
        check_pattern(pattern)
    for pattern in arguments.get("regex_list", []):
        check_pattern(pattern)
    if any(isinstance(member, list | dict) for member in arguments.get("value_set", [])):
        raise DqError("value_set takes single values, not lists or mappings")
    if "max_age" in arguments:
        _check_age(arguments["max_age"], arguments.get("time_zone"))
    if not QUERY_START.match(arguments.get("unexpected_rows_query", "SELECT")):
        raise DqError("the query must be a SELECT of the bad rows")


def _check_bounds(low: object, high: object) -> None:
    bounds = [bound for bound in (low, high) if bound is not None]
    if not bounds:
        raise DqError("give min_value, max_value or both")
    scale = scale_of(bounds)
    first, last = typed_as(scale, bounds[0]), typed_as(scale, bounds[-1])
    if scale is Scale.MOMENT and (first.tzinfo is None) != (last.tzinfo is None):
        raise DqError("give both bounds a time zone, or neither")
    if first > last:
        raise DqError(f"min_value {low} is above max_value {high}")


def _check_age(max_age: object, zone: str | None) -> None:
    try:
        duration(max_age)
    except ValueError as error:
        raise DqError(f"max_age: {error}") from None
    if zone is not None and zone not in (zones := available_timezones()):
        raise DqError(f"unknown time_zone {zone!r}{did_you_mean(zone, zones)}")


def _check_quantiles(written: dict[str, Any]) -> None:
    quantiles, ranges = written["quantiles"], written["value_ranges"]
    if not quantiles or len(quantiles) != len(ranges) or any(len(pair) != 2 for pair in ranges):
        raise DqError("give one [min, max] in value_ranges for each of quantiles")
    if any((share := as_number(q)) is None or not 0 <= share <= 1 for q in quantiles):
        raise DqError("each quantile must be between 0 and 1")
    for low, high in ranges:
        _check_bounds(low, high)
