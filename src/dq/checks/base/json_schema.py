"""JSON Schema, with patterns that keep the time limit, which jsonschema's own would not."""

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from threading import Lock
from typing import Any

import jsonschema
import referencing
from jsonschema.protocols import Validator
from referencing.exceptions import Unresolvable

from dq.model import matching
from dq.model.errors import DqError

# jsonschema has no hook that reaches the patterns in every keyword and draft.
_MATCHING = [import_module(f"jsonschema.{n}") for n in ("_keywords", "_legacy_keywords", "_utils")]
_lending = Lock()


def fits(schema: Any) -> Callable[[Any], bool]:
    """Tells whether a document does."""
    draft = jsonschema.validators.validator_for(schema)
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise DqError(f"json_schema is not valid: {error.message}") from None
    # With a registry of its own, a $ref is never fetched.
    is_valid = partial(_is_valid, draft(schema, registry=referencing.Registry()))
    try:
        is_valid({})
    except RecursionError:
        raise DqError("json_schema refers to itself without end") from None
    return is_valid


def _is_valid(validator: Validator, document: Any) -> bool:
    """jsonschema has our matcher for only this long."""
    with _lending:
        try:
            _match_with(matching)
            return validator.is_valid(document)
        except Unresolvable as error:
            missing = error.ref or "an anchor"
            raise DqError(f"json_schema refers to {missing}, which it does not hold") from None
        finally:
            _match_with(re)


def _match_with(matcher: object) -> None:
    for module in _MATCHING:
        vars(module)["re"] = matcher
