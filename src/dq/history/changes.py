"""How a result's columns differ from those of the one before it."""

from collections.abc import Iterator
from dataclasses import replace

from dq.privacy.redacted import RedactedResult


def with_schema_changes(result: RedactedResult, before: RedactedResult | None) -> RedactedResult:
    old_columns = before.columns if before and not result.of_refused_load else {}
    return replace(result, schema_changes=list(_schema_changes(old_columns, result.columns)))


def _schema_changes(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    if not (old and new):
        return
    for name in old | new:
        if name not in old:
            yield f"column {name} was added"
        elif name not in new:
            yield f"column {name} was dropped"
        elif old[name] != new[name]:
            yield f"column {name} was changed from {old[name]} to {new[name]}"
