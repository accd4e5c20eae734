"""The JSON Schema that gives editors completion for suites. `python -m dq.schema` prints it."""

import json
from typing import Any

from dq.checks import KINDS
from dq.engine.gx.catalogue import built_in_arguments
from dq.project.suites.file_options import FileOptions
from dq.project.suites.reader import SuiteKeys
from dq.project.suites.syntax import Options


def suite_schema() -> dict[str, Any]:
    options = Options.model_json_schema()["properties"]
    kinds = {
        short.name: _kind(short.meaning, short.arguments.model_json_schema()["properties"])
        for kind in KINDS.values()
        if (short := kind.short)
    }
    shared = {key: {"$ref": f"#/definitions/options/properties/{key}"} for key in options}
    for name, arguments in built_in_arguments().items():
        meaning = name.replace("_", " ").capitalize()
        kinds[name] = _kind(meaning, {key: {} for key in arguments} | shared)
    takes_by = [kind for kind in KINDS.values() if kind.takes_by]
    grouping = {k.expectation for k in takes_by} | {k.short.name for k in takes_by if k.short}
    for name in kinds.keys() - grouping:
        del kinds[name]["properties"]["by"]
    check = {
        "anyOf": [
            {"enum": list(kinds)},
            {
                "type": "object",
                "properties": kinds,
                "maxProperties": 1,
                # A plugin's expectation.
                "patternProperties": {"^expect_": {}},
                "additionalProperties": False,
            },
            {"type": "string", "pattern": "^expect_"},
        ]
    }
    one = {"$ref": "#/definitions/check"}
    checks = {"anyOf": [{"type": "array", "items": one}, one]}
    schema = SuiteKeys.model_json_schema()
    schema["properties"]["columns"] = {"type": "object", "additionalProperties": checks}
    schema["properties"]["checks"] = checks
    schema["properties"]["file"] = FileOptions.model_json_schema()
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **schema,
        "title": "A dq-stack suite",
        "$defs": Options.model_json_schema()["$defs"] | schema["$defs"],
        "definitions": {"check": check, "options": {"properties": options}},
    }


def _kind(meaning: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """With no `type`, it also admits a lone value."""
    return {"description": meaning, "properties": arguments, "additionalProperties": False}


def as_file() -> str:
    return json.dumps(suite_schema(), separators=(",", ":")) + "\n"


if __name__ == "__main__":
    print(as_file(), end="")
