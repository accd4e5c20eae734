"""Restates a suite that GX 1.x or 0.18 saved as JSON, in the keys of our own suites."""

from collections import Counter
from typing import Any

from dq.project.suites.model import Check
from dq.project.suites.syntax import Syntax
from dq.project.yaml_file import Place, YamlFile

# These have no bearing on a verdict here.
_WITHOUT_EFFECT = {
    # How GX should report, or find its batch.
    *("result_format", "catch_exceptions", "include_config", "batch_id", "meta"),
    *("output_strftime_format", "condition_parser"),
    # How its profiler came by the other arguments.
    *("auto", "profiler_config"),
    # Text is always read as whatever its bounds are.
    *("parse_strings_as_datetimes", "allow_cross_type_comparisons"),
}
_NO_BOUND = {"min_value": "-Infinity", "max_value": "Infinity"}
_OLD_NAME = "expect_multicolumn_values_to_be_unique"
_RENAMED = {_OLD_NAME: "expect_select_column_values_to_be_unique_within_record"}
# 0.18 wrote these out when they were off.
_WHEN_OFF = {"row_condition", "windows"}
_FROM_META = ("table", "owner", "sensitive", "where", "allow_empty")


def restated(file: YamlFile) -> YamlFile:
    saved = file.content
    if not isinstance(saved, dict) or not isinstance(saved.get("expectations"), list):
        raise file.error((), 'is not a GX suite: it has no list of "expectations"')
    checks: list[dict[str, Any]] = []
    lines: dict[Place, int] = {}
    seen: Counter[str] = Counter()
    for index, expectation in enumerate(saved["expectations"]):
        place = ("expectations", index)
        kind, arguments = _check(file, expectation, place)
        # GX allows one kind of check twice on a column, and the history must tell them apart.
        identity = Check(kind=Syntax(kind), arguments=arguments).id
        seen[identity] += 1
        if seen[identity] > 1:
            arguments["name"] = f"{kind.removeprefix('expect_').replace('_', ' ')} {seen[identity]}"
        checks.append({kind: arguments})
        lines["checks", index] = file.line(place)
        lines |= {("checks", index, kind, k): file.line((*place, "kwargs", k)) for k in arguments}
    meta = saved["meta"] if isinstance(saved.get("meta"), dict) else {}
    keys = {key: meta[key] for key in _FROM_META if key in meta}
    return YamlFile(file.path, {**keys, "description": _notes(saved), "checks": checks}, lines)


def _check(file: YamlFile, saved: object, place: Place) -> tuple[str, dict[str, Any]]:
    if not isinstance(saved, dict) or not isinstance(saved.get("kwargs"), dict):
        raise file.error(place, 'an expectation needs "kwargs"')
    kind = saved.get("type") or saved.get("expectation_type")
    if not isinstance(kind, str):
        raise file.error(place, 'an expectation needs a "type"')
    arguments = {
        key: value
        for key, value in saved["kwargs"].items()
        if value not in (None, _NO_BOUND.get(key))
        and key not in _WITHOUT_EFFECT
        and (value or key not in _WHEN_OFF)
    }
    if saved["kwargs"].get("exact_match", True) is None:
        arguments["exact_match"] = False
    if severity := saved.get("severity"):
        arguments["severity"] = severity
    return _RENAMED.get(kind, kind), {
        "description": saved.get("description") or _notes(saved)
    } | arguments


def _notes(saved: dict[str, Any]) -> str | None:
    """Notes are text, a list of texts, or either of those under "content"."""
    meta = saved.get("meta")
    notes = saved.get("notes") or (meta.get("notes") if isinstance(meta, dict) else None)
    content = notes.get("content") if isinstance(notes, dict) else notes
    return " ".join(map(str, content)) if isinstance(content, list) else content
