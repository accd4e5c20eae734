"""What a result says beside the one before it."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace

from dq.model.results import CheckResult, Status, on_day
from dq.privacy.redacted import RedactedResult


def with_since(result: RedactedResult, before: RedactedResult | None) -> RedactedResult:
    """`before` is the result before it, of those in which the checks ran."""
    earlier = {check.id: check.failing_since for check in before.checks} if before else {}
    began = on_day(result.data_day, result.checked_at) if result.data_day else result.checked_at

    def since(check: CheckResult) -> dt.datetime | None:
        """A check that could not be run neither starts a spell of failure nor ends one."""
        if check.status is Status.PASS:
            return None
        return earlier.get(check.id) or (None if check.error else began)

    return replace(result, checks=[replace(c, failing_since=since(c)) for c in result.checks])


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
