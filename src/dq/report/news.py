"""What is new on the front page: all that got worse in the last day, and is still broken."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from dq.history import History, Present
from dq.history.order import day_of
from dq.history.trends import worsened_since
from dq.model.results import CheckResult, Status, now
from dq.privacy.redacted import RedactedResult

_DAY = dt.timedelta(days=1)


@dataclass(frozen=True)
class News:
    result: RedactedResult
    check: CheckResult | None
    """With none, the table could not be checked, or a file was not loaded into it."""
    new_rows: int
    since: dt.datetime
    owner: str | None

    @property
    def state(self) -> str:
        if self.check:
            return self.check.status
        return "refused" if self.result.of_refused_load else "error"


def news_of(history: History, tables: Sequence[Present]) -> list[News]:
    start = now() - _DAY
    worsened = worsened_since(history.connection, start)

    def of_checks(result: RedactedResult) -> Iterator[News]:
        for check in result.broken:
            days = worsened.get((result.id, check.id), {})
            # A backfill is no news, but the last 24 hours may hold two days.
            counts = [rows for day, rows in days.items() if day >= day_of(result) - _DAY]
            if counts and not check.snooze:
                rows = min(sum(counts), check.unaccepted_count)
                since = check.failing_since or result.checked_at
                yield News(result, check, rows, since, check.owner or result.owner)

    news: list[News] = []
    for present in tables:
        if present.checked:
            news += of_checks(present.checked)
        if (refused := present.refused) and refused.checked_at > start:
            news.append(News(refused, None, 0, refused.checked_at, present.owner))
        if present.own and present.own.error:
            own = (each.result for each in present.recent if not each.result.of_refused_load)
            *_, first = present.own, *takewhile(lambda each: each.error, own)
            if first.checked_at > start:
                news.append(News(present.own, None, 0, first.checked_at, present.owner))
    order = [Status.FAIL, "refused", Status.ERROR, Status.WARN]
    return sorted(news, key=lambda each: (order.index(each.state), -each.new_rows))
