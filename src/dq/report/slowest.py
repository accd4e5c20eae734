"""Where a result's time went."""

from typing import NamedTuple

from dq.model.results import CheckResult
from dq.privacy.redacted import RedactedResult

_SHOWN = 5


class TimeSpent(NamedTuple):
    """Of the queries that served the same checks. Nothing tells each one's part in those."""

    checks: list[CheckResult]
    queries: int
    seconds: float
    share: float
    """Of the time of all queries."""


def slowest(result: RedactedResult) -> list[TimeSpent]:
    total = sum(sum(each.ms) for each in result.queries)
    timed = sorted(result.queries, key=lambda each: sum(each.ms), reverse=True)[:_SHOWN]
    return [
        TimeSpent(
            [result.checks[place] for place in each.checks], len(each.ms), ms / 1000, ms / total
        )
        for each in timed
        if (ms := sum(each.ms))
    ]
