"""One comparison, from the first read to the differences that last."""

import datetime as dt
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from operator import attrgetter
from typing import TypeVar

from dq.compare.buckets import Picker, Summed, every_row, summed
from dq.compare.columns import paired
from dq.compare.matching import Difference, Fetched
from dq.compare.request import Request
from dq.compare.side import Sides, opened
from dq.compare.suspects import QUIET_READS, Suspects
from dq.db import giving_way
from dq.db.lineage import derived_columns
from dq.db.replication import Lag, Replication
from dq.db.spill import Spill
from dq.db.table_limit import TableLimit
from dq.model import progress
from dq.model.errors import DqError
from dq.model.wording import counted
from dq.privacy.resolving import policy_of

T = TypeVar("T")

MAX_READ_AGAIN = 100_000
PATIENCE = dt.timedelta(seconds=30)


@contextmanager
def compared(request: Request) -> Iterator["Comparison"]:
    """Both snapshots have ended by the time that it is given."""
    with ExitStack() as spills:
        yield Comparison(request, spills)


class Comparison:
    def __init__(self, request: Request, spills: ExitStack) -> None:
        self.request, self._spills = request, spills
        self._limits = [
            TableLimit.from_now(each.source) for each in (request.original, request.copy)
        ]
        self.restarts = 0
        self.notes: list[str] = []
        self.unjudged = 0
        """The rows that kept changing in both tables, and were never seen to agree."""
        self._suspects: Suspects | None = None
        self._reading(self._read_first)
        # A file does not catch up.
        if request.options.lag and not (request.original.source.path or request.copy.source.path):
            (self._allow_for_lag if self.columns.key else self._compare_until_settled)()

    def differences(self) -> Iterator[Difference]:
        found = self._fetched.differences()
        return found if self._suspects is None else self._suspects.confirmed(found)

    def _reading(self, read: Callable[[Sides], T]) -> T:
        def attempt() -> T:
            with opened(self.request, self._limits) as sides:
                return read(sides)

        def count_restart() -> None:
            self.restarts += 1

        return giving_way(attempt, count_restart)

    def _read_first(self, sides: Sides) -> None:
        if len({(s.db.whereabouts(s.table), *map(str, s.place.where)) for s in sides}) == 1:
            raise DqError(
                f"{self.request.original} and {self.request.copy} are the very same table, so "
                "they cannot differ; check the addresses in sources.yml"
            )
        self._started = time.monotonic()
        self._replication = [side.db.replication() for side in sides]
        self.tables = [side.table for side in sides]
        self.origins = [derived_columns(side.db, side.table) for side in sides]
        privacy = self.request.privacy
        self.policy, _ = [policy_of(privacy, side.db, side.place.suite).sound() for side in sides]
        self.columns = paired(self.request.options, *sides)
        self._has_stopped = any(side.db.lag() == Lag() for side in sides)
        self._compare(sides)

    def _compare(self, sides: Sides) -> None:
        self._summed: Summed | None = summed(sides, self.columns) if sides.are_on_servers else None
        self._fetch(sides, self._summed.pick if self._summed else every_row)
        self.row_counts = (self._summed or self._fetched).row_counts

    def _fetch(self, sides: Sides, pick: Picker) -> None:
        self._spills.close()
        spill = self._spills.enter_context(closing(Spill()))
        self._fetched = Fetched(sides, self.columns, pick, spill)

    def _compare_until_settled(self) -> None:
        """A row with no key cannot be followed through a write, so all are compared again."""
        lag = self.request.options.lag.total_seconds()
        pause, before = max(self._started + lag - time.monotonic(), 0), None
        for _ in range(QUIET_READS):
            found = [(e.key, e.kind) for e in islice(self.differences(), MAX_READ_AGAIN + 1)]
            if not found or found == before or len(found) > MAX_READ_AGAIN:
                return
            progress.tell("comparing the rows again, in case of lag")
            self._wait(time.monotonic() + pause)
            self._reading(self._compare_again)
            pause, before = min(lag, 2), found
        if any(self.differences()):
            self.notes.append(
                "its rows kept changing, and with no key, lag looks like a difference"
            )

    def _compare_again(self, sides: Sides) -> None:
        self._assert_same_columns(sides)
        self._compare(sides)

    def _wait(self, until: float) -> None:
        if (limit := min(self._limits, key=attrgetter("ends_at"))).ends_at < until:
            raise limit.error()
        time.sleep(max(until - time.monotonic(), 0))

    def _assert_same_columns(self, sides: Sides) -> None:
        if any(side.table.declared != self.tables[side.number].declared for side in sides):
            raise DqError("a table's columns changed while they were compared; try again")

    def _allow_for_lag(self) -> None:
        if sum(1 for _ in islice(self.differences(), MAX_READ_AGAIN + 1)) > MAX_READ_AGAIN:
            self.notes.append(f"past {MAX_READ_AGAIN:,} differences, none is read again for lag")
            return
        lag = self.request.options.lag.total_seconds()
        suspects = self._suspects = Suspects(self.differences(), len(self.columns.key), lag)
        due = max(self._started + lag, time.monotonic())
        self._last_due = due + (0 if self._has_stopped else PATIENCE.total_seconds())
        self._behind: str | None = None
        self._is_live = False
        quiet_reads = 0
        while suspects.are_in_flux or (
            suspects and quiet_reads < (QUIET_READS if self._is_live else 1)
        ):
            progress.tell(f"reading {counted(len(suspects), 'row')} again, in case of lag")
            self._wait(due)
            is_last = time.monotonic() >= self._last_due
            if replication := self._reading(lambda sides: self._read_again(sides, suspects)):
                has_advanced = suspects.update(self._fetched.differences(), time.monotonic())
                quiet_reads = 0 if has_advanced else quiet_reads + 1
                self._is_live |= suspects.has_moved
                if suspects.has_original_just_moved:
                    self._replication = replication
                if is_last:
                    break
            due = time.monotonic() + min(lag / 4, 2)
        self.unjudged = suspects.unjudged
        self.notes += self._notes_on_lag(suspects)

    def _read_again(self, sides: Sides, suspects: Suspects) -> list[Replication] | None:
        """It does not, while a replica is known to lack what an earlier read saw."""
        now = [side.db.replication() for side in sides]
        self._is_live |= now != self._replication
        self._behind = None
        for side, own, other in zip(sides, now, self._replication[::-1], strict=True):
            if own.is_behind(other):
                self._behind = side.place.source.name
        if self._behind and time.monotonic() < self._last_due:
            return None
        self._assert_same_columns(sides)
        self._fetch(sides, self._summed.picker_of(suspects.keys) if self._summed else every_row)
        return now

    def _notes_on_lag(self, suspects: Suspects) -> Iterator[str]:
        if suspects.cleared:
            yield f"{counted(suspects.cleared, 'row')} only lagged"
        if suspects and self._behind:
            waited = time.monotonic() - self._started
            yield f"after {waited:.0f} s, replication had not brought {self._behind} up to date"
