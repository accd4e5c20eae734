"""How many checks passed on each day, kept as results come, so that no page reads old ones."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import sqlalchemy as sa

from dq.history.order import day_of
from dq.history.schema import check_days, incidents, of_suite, whose
from dq.model.incidents import Ending, Trouble
from dq.model.results import TableResult, now

PERIOD = 30
KEPT_FOR = dt.timedelta(days=90)
_FORGET = check_days.delete().where(of_suite(check_days))
_FORGET_DAY = _FORGET.where(check_days.c.day == sa.bindparam("of_day"))
_FORGET_BEFORE = _FORGET.where(check_days.c.day < sa.bindparam("of_day"))


class Tally(NamedTuple):
    passed: int = 0
    checked: int = 0

    @property
    def share(self) -> float | None:
        return self.passed / self.checked if self.checked else None


class Period(NamedTuple):
    tally: Tally
    mends: list[dt.timedelta]
    """How long each incident lasted that ended as recovered."""

    @property
    def time_to_mend(self) -> dt.timedelta | None:
        seconds = [each.total_seconds() for each in self.mends]
        return dt.timedelta(seconds=median(seconds)) if seconds else None


@dataclass
class Trend:
    days: dict[dt.date, Tally] = field(default_factory=dict)
    mends: list[tuple[dt.date, dt.timedelta]] = field(default_factory=list)

    def period(self, ago: int) -> Period:
        """With 0, the one that ends today."""

        def is_within(day: dt.date) -> bool:
            return (now().date() - day).days // PERIOD == ago

        tallies = [tally for day, tally in self.days.items() if is_within(day)]
        mends = [time for day, time in self.mends if is_within(day)]
        return Period(Tally(*map(sum, zip(*tallies, strict=True))), mends)


def roll_up(
    connection: sa.Connection,
    result: TableResult,
    checked: TableResult | None,
    broken: Collection[str],
) -> None:
    """Of the result's day. `checked` is the last in which checks ran, and `broken` their ids."""
    suite = {"source": result.source, "suite": result.suite}
    day = day_of(result)
    # Apart, because no index serves their OR.
    connection.execute(_FORGET_DAY, whose(result.id) | {"of_day": day})
    connection.execute(_FORGET_BEFORE, whose(result.id) | {"of_day": (now() - KEPT_FOR).date()})
    checks = [c for c in checked.checks if not (c.is_of_load or c.is_action)] if checked else []
    owners = [(c.owner or result.owner or "", c.id) for c in checks]
    passed = Counter(owner for owner, check in owners if not (result.error or check in broken))
    # A table that was never checked counts as one check.
    counts = Counter(owner for owner, _ in owners) or {result.owner or "": int(bool(result.error))}
    place = suite | {"day": day, "checked_at": result.checked_at}
    rows = [place | {"owner": o, "passed": passed[o], "checked": n} for o, n in counts.items()]
    connection.execute(check_days.insert(), rows)


def has_day(connection: sa.Connection, result: TableResult) -> bool:
    query = check_days.select().filter_by(source=result.source, suite=result.suite)
    return connection.execute(query.filter_by(day=day_of(result))).first() is not None


def trends(connection: sa.Connection) -> dict[str | None, Trend]:
    """Of the last two periods, for each owner. None stands for all owners, and "" for nobody."""
    found: dict[str | None, Trend] = defaultdict(Trend)
    start, days = now() - dt.timedelta(days=2 * PERIOD), check_days.c
    sums = (
        sa.select(days.owner, days.day, sa.func.sum(days.passed), sa.func.sum(days.checked))
        .where(days.day > start.date(), days.day <= now().date(), days.checked > 0)
        .group_by(days.owner, days.day)
        .order_by(days.day)
    )
    for owner, day, passed, checked in connection.execute(sums):
        for trend in (found[None], found[owner]):
            so_far = trend.days.get(day, Tally())
            trend.days[day] = Tally(so_far.passed + passed, so_far.checked + checked)
    mended = sa.select(*incidents.c["owner", "broken_since", "ended_at"]).filter_by(
        trouble=Trouble.BAD_DATA, ending=Ending.RECOVERED
    )
    for owner, since, ended_at in connection.execute(mended.where(incidents.c.ended_at > start)):
        for trend in (found[None], found[owner or ""]):
            trend.mends.append((ended_at.date(), ended_at - since))
    return dict(found)
