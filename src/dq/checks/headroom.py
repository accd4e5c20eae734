"""The `headroom` check: an integer column is not about to run out."""

import datetime as dt
import re
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from statistics import median

import sqlalchemy as sa
from pydantic import Field

from dq.checks.base.arguments import Arguments
from dq.checks.base.finding import Finding, Measuring, Observed
from dq.checks.base.registry import kind
from dq.checks.base.scope import Scope
from dq.db.column import Column, Sql
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.figures import UNGROUPED, FigureHistory, Figures
from dq.model.results import Origin
from dq.model.scales import Scale
from dq.model.wording import counted
from dq.project.suites.syntax import Options, ShortName

MAX_USED = 80
_DAY, _DAYS_OF_GROWTH = dt.timedelta(days=1), 28


class _Headroom(Options):
    column: str
    max_used: str = Field(f"{MAX_USED}%", description="Of the type's range.")
    min_days: int = Field(90, ge=0, description="Until it runs out, where its growth is known.")


def _check_share(arguments: Arguments) -> None:
    if not 0 < _max_used(arguments) <= 100:
        raise DqError("max_used: write a percentage, such as 80%")


def _max_used(arguments: Arguments) -> float:
    written = re.fullmatch(r"(\d+(\.\d+)?) ?%", str(arguments.get("max_used", f"{MAX_USED}%")))
    return float(written[1]) if written else 0


@kind(
    "expect_column_to_have_headroom",
    "{column} must use at most {max_used} of its range[min_days?, and last {min_days} more days]",
    short=ShortName("headroom", _Headroom, "An integer column is not about to run out."),
    check=_check_share,
    reads_apart=True,
    audits=False,  # The server refuses a number that does not fit.
    remembers=True,
)
def headroom(scope: Scope) -> Measuring:
    yield ()
    db, table, column = scope.db, scope.batch.table, scope.column
    if not (limits := column.declared.whole_range) or column.path:
        raise DqError(f"{column.name} is {column.declared.type}, and the check needs an integer")
    references = (to for name, to in scope.parents if name.lower() == column.name.lower())
    parents = parents_of(db, table, column, references)
    used, cause = most_used(db, table, column, parents, limits)
    percent = float(used * 100)
    origins = [Origin(its.name, each.name) for its, each in [(table, column), *parents]]
    observed = Observed(plain(round(percent, 3)), "% of its range", origins=origins)
    notes = []
    if percent > _max_used(scope.arguments):
        notes.append(f"it is near the end of its range, by {cause}")
    days = _days_left(scope.past, percent) if scope.past else None
    if days is not None and (notes or days < scope.arguments["min_days"]):
        notes.append(f"as it grows, it runs out in about {counted(days, 'day')}")
    finding = Finding(not notes, observed=observed, figures={UNGROUPED: Figures(None, percent)})
    if scope.arguments["min_days"] and scope.batch.policy.why_of(origins):
        notes.append("its values are sensitive, so its growth is not followed")
    if column.declared.is_serial and db.last_serial(table, column.name) is None:
        notes.append("its counter cannot be read; grant SELECT on its sequence")
    return finding.noting(*notes)


def most_used(
    db: Snapshot,
    table: Table,
    column: Column,
    parents: list[tuple[Table, Column]],
    limits: tuple[int, int],
) -> tuple[Fraction, str]:
    """The share of `limits` that is taken, and by what. A parent's next key may come any time."""
    lowest, highest = limits
    shares = [(Fraction(0), "its values")]
    for its, each in [(table, column), *parents]:
        whose = "its" if each is column else f"{its.name}.{each.name}'s"
        ends: list[Sql] = [sa.func.min(each.stored), sa.func.max(each.stored)]
        if each.is_indexed:
            # Apart, or SQLite would not take both from the ends of the index.
            ends = [sa.select(end).scalar_subquery() for end in ends]
        ((low, high),) = db.rows(select(*ends).execution_options(typical=[[0, 0]]))
        shares.append((Fraction(max(int(high or 0), 0), highest), f"{whose} values"))
        shares.append((Fraction(min(int(low or 0), 0), lowest or 1), f"{whose} values"))
        if each.declared.is_serial and (taken := db.last_serial(its, each.name)):
            shares.append((Fraction(taken, highest), f"{whose} counter"))
    return max(shares, key=lambda each: each[0])


def parents_of(
    db: Snapshot, table: Table, column: Column, references: Iterable[str]
) -> list[tuple[Table, Column]]:
    """The numbers that it refers to, by a foreign key or as `references` name them."""
    named, name = set(map(db.split_column, references)), column.name.lower()
    for child, parent in db.foreign_keys(table):
        theirs = ".".join(filter(None, [parent.schema, parent.table]))
        pairs = zip(child.columns, parent.columns, strict=True)
        named |= {(theirs, key) for ours, key in pairs if ours.lower() == name}
    parents = []
    for theirs, key in sorted(named):
        # A parent that is gone or closed to this login is for `references` to report.
        with suppress(DqError):
            parents.append((its := db.table(theirs), its.column(key)))
    return [(its, key) for its, key in parents if key.scale is Scale.NUMBER]


def _days_left(past: FigureHistory, percent: float) -> int | None:
    """By its median day of late, so that one jump of a counter is no growth."""
    last = {each.at.date(): each for each in past.readings if each.at < past.at}
    days = [*last.values()][-_DAYS_OF_GROWTH:]
    rates = [(b.value - a.value) / max((b.at - a.at) / _DAY, 0.5) for a, b in pairwise(days)]
    rate = median(rates) if len(rates) >= 3 else 0
    return max(int((100 - percent) / rate), 0) if rate > 0 else None
