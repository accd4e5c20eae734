"""Rules with no SQL form, judged in Python on a stream of the column's values."""

import datetime as dt
import json
import warnings
from collections.abc import Callable
from typing import Any

import jsonschema
import referencing
from dateutil.parser import parse
from referencing.exceptions import Unresolvable

from dq.db.schema import Family
from dq.engine.rules.common import row_verdict
from dq.engine.scope import Measuring, Rule, Scope
from dq.engine.stream import Tally
from dq.model.errors import DqError
from dq.model.scales import Scale


def strftime_format(scope: Scope) -> Measuring:
    pattern = scope.arguments["strftime_format"]
    return _each_parses(scope, lambda text: dt.datetime.strptime(text, pattern))


def parseable_date(scope: Scope) -> Measuring:
    def parse_quietly(text: str) -> None:
        # dateutil's warning about an unknown time zone quotes the value.
        with warnings.catch_warnings(action="ignore"):
            parse(text)

    return _each_parses(scope, parse_quietly)


def parseable_json(scope: Scope) -> Measuring:
    return _each_parses(scope, _strict_json, as_json=True)


def json_schema(scope: Scope) -> Measuring:
    schema = scope.arguments["json_schema"]
    validator_class = jsonschema.validators.validator_for(schema)
    try:
        validator_class.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise DqError(f"json_schema is not valid: {error.message}") from None
    # With a registry of its own, a $ref is never fetched.
    validator = validator_class(schema, registry=referencing.Registry())

    def validate(text: str) -> None:
        try:
            if not validator.is_valid(_strict_json(text)):
                raise ValueError
        except Unresolvable as error:
            raise DqError(f"json_schema refers to {error.ref}, which it does not hold") from None

    return _each_parses(scope, validate, as_json=True)


def _strict_json(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(constant)

    return json.loads(text, parse_constant=refuse)


def _each_parses(scope: Scope, parser: Callable[[str], object], as_json: bool = False) -> Measuring:
    def is_good(text: str) -> bool:
        try:
            parser(text)
        except (ValueError, ArithmeticError, RecursionError):
            return False
        return True

    column = scope.column
    if as_json and column.family is Family.JSON:
        column = column.serialized()
    tally = Tally(scope, column.text, is_good)
    scope.stream.join(tally)
    yield ()
    scope.stream.finish()
    if tally.error:
        raise tally.error
    finding = row_verdict(scope, tally.bad, tally.checked, samples=scope.samples(tally.sample_rows))
    if tally.bad_values:
        listed = [column.literal(Scale.TEXT, text.encode()) for text in sorted(tally.bad_values)]
        finding.bad_rows = column.on(Scale.TEXT).in_(listed)
        finding.query_tells_values = True
    return finding


_VALUES = "expect_column_values_to_"
RULES: dict[str, Rule] = {
    f"{_VALUES}match_strftime_format": strftime_format,
    f"{_VALUES}be_dateutil_parseable": parseable_date,
    f"{_VALUES}be_json_parseable": parseable_json,
    f"{_VALUES}match_json_schema": json_schema,
}
