"""Rules with no SQL form, judged in Python on a stream of the column's values."""

import datetime as dt
import json
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from dateutil.parser import parse

from dq.checks.base.common import row_verdict
from dq.checks.base.finding import Measuring
from dq.checks.base.registry import Cost, row_kind
from dq.checks.base.scope import Scope
from dq.checks.base.stream import Inspector, Stream
from dq.db.schema import Family
from dq.model.scales import Scale

_kind = partial(row_kind, portable=True, streams=True, cost=Cost.QUERY)


@_kind(
    "expect_column_values_to_match_strftime_format",
    "{column} must be in the format {strftime_format}",
    "strftime_format",
)
def strftime_format(scope: Scope) -> Measuring:
    pattern = scope.arguments["strftime_format"]
    return _each_parses(scope, lambda text: dt.datetime.strptime(text, pattern))


@_kind("expect_column_values_to_be_dateutil_parseable", "{column} must be readable as a date")
def parseable_date(scope: Scope) -> Measuring:
    def parse_quietly(text: str) -> None:
        # dateutil's warning about an unknown time zone quotes the value.
        with warnings.catch_warnings(action="ignore"):
            parse(text)

    return _each_parses(scope, parse_quietly)


@_kind("expect_column_values_to_be_json_parseable", "{column} must be valid JSON")
def parseable_json(scope: Scope) -> Measuring:
    return _each_parses(scope, _strict_json, as_json=True)


@_kind("expect_column_values_to_match_json_schema", "{column} must fit the schema {json_schema}")
def json_schema(scope: Scope) -> Measuring:
    from dq.checks.base.json_schema import fits

    is_valid = fits(scope.arguments["json_schema"])

    def validate(text: str) -> None:
        if not is_valid(_strict_json(text)):
            raise ValueError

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
    inspector = Inspector(scope, column.text, is_good)
    stream = scope.batch.shared(Stream)
    stream.join(inspector)
    yield ()
    stream.finish()
    if inspector.error:
        raise inspector.error
    evidence = {"collected": inspector.collected, "inspector": inspector}
    finding = row_verdict(scope, inspector.bad, inspector.checked, None, **evidence)
    if not inspector.bad_values:
        return finding
    listed = [column.literal(Scale.TEXT, text.encode()) for text in sorted(inspector.bad_values)]
    return finding.with_rows(condition=column.on(Scale.TEXT).in_(listed), tells_values=True)
