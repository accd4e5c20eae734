"""How a result's columns differ from those of the one before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dq.model.renames import Rename
from dq.privacy.redacted import RedactedResult


def with_schema_changes(
    result: RedactedResult, before: RedactedResult | None, renames: Sequence[Rename]
) -> RedactedResult:
    old = before.columns if before and not result.of_refused_load else {}
    changes, new = [], result.columns
    for each in renames:
        was, now = each.column or "", each.to
        if (
            each.is_of(result.source, result.table)
            and was in old.keys() - new
            and now in new.keys() - old
        ):
            changes.append(f"column {was} was renamed to {now}")
            old = {now if name == was else name: type_ for name, type_ in old.items()}
    return replace(result, schema_changes=[*changes, *_schema_changes(old, new)])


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
