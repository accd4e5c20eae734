"""A JSON Schema validator whose patterns keep the time limit, which jsonschema's own would not."""

import re
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

import jsonschema
import referencing
from jsonschema.protocols import Validator

from dq.model import matching
from dq.model.errors import DqError

_Errors = Iterator[jsonschema.ValidationError]
_object: ContextVar[dict[str, Any]] = ContextVar("object")


def validator_of(schema: Any) -> Validator:
    stock = jsonschema.validators.validator_for(schema)
    try:
        stock.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise DqError(f"json_schema is not valid: {error.message}") from None
    ours: dict[str, Any] = {"pattern": _pattern, "patternProperties": _pattern_properties}
    for keyword in stock.VALIDATORS.keys() & {"additionalProperties", "unevaluatedProperties"}:
        ours[keyword] = partial(_other_properties, stock.VALIDATORS[keyword])
    extended = jsonschema.validators.extend(stock, ours)  # type: ignore[no-untyped-call]
    # With a registry of its own, a $ref is never fetched.
    validator: Validator = extended(_prepared(schema), registry=referencing.Registry())
    return validator


class _Patterns(dict[str, Any]):
    """A `patternProperties`."""

    def __iter__(self) -> Iterator[str]:
        """jsonschema hands these to `re`, so they only spell out the object's keys that fit."""
        keys = [re.escape(key) for key, _ in self.fitting(_object.get({}))]
        return iter([rf"\A(?:{'|'.join(keys)})\Z"] if keys else [])

    def fitting(self, keys: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        return ((k, part) for k in keys for each, part in self.items() if matching.search(each, k))


def _pattern(validator: Any, pattern: str, value: Any, _: object) -> _Errors:
    if isinstance(value, str) and not matching.search(pattern, value):
        yield jsonschema.ValidationError("it does not match")


def _pattern_properties(validator: Any, patterns: _Patterns, value: Any, _: object) -> _Errors:
    for key, part in patterns.fitting(value) if isinstance(value, dict) else ():
        yield from validator.descend(value[key], part)


def _other_properties(stock: Any, validator: Any, allowed: Any, value: Any, part: Any) -> _Errors:
    outer = _object.set(value)
    try:
        return iter(list(stock(validator, allowed, value, part)))
    finally:
        _object.reset(outer)


def _prepared(part: Any, keyword: str = "") -> Any:
    """Wherever a part names its draft, jsonschema would go back to its own validator."""
    if isinstance(part, list):
        return list(map(_prepared, part))
    if not isinstance(part, dict):
        return part
    if keyword in {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}:
        named = {name: _prepared(inner) for name, inner in part.items()}
        return _Patterns(named) if keyword == "patternProperties" else named
    return {
        key: inner if key in {"const", "enum"} else _prepared(inner, key)
        for key, inner in part.items()
        if key != "$schema"
    }
