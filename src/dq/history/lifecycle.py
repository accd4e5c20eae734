"""What each result does to its table's incidents: which it opens, and why it ends others."""

import datetime as dt
import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from dq.history.order import day_of, is_of_future_day
from dq.model.exact_json import to_json
from dq.model.incidents import Ending, Incident, Trouble
from dq.model.results import NO_ROW_MATCHES, CheckResult, Status, TableResult, on_day
from dq.privacy.redacted import RedactedResult
from dq.project.suites import HAS_ROWS
from dq.project.suites.placeholders import without_dates

_TITLES = {Trouble.LOAD: "the last file", Trouble.UNCHECKED: "the whole table"}


class Place(NamedTuple):
    """Of a result among its suite's. One that others come after says nothing of the present."""

    number: int
    is_last: bool
    is_last_checked: bool
    """Of those in which checks ran."""


class Seen(NamedTuple):
    """A check in its result."""

    result: TableResult
    check: CheckResult

    @property
    def dated(self) -> bool:
        """Whether the run's date picked its rows, which need not hold for its whole suite."""
        written = self.scope + self.arguments
        return bool(self.result.dated) and without_dates(written, self.result.run.date) != written

    @property
    def at(self) -> dt.datetime:
        checked_at = self.result.checked_at
        return on_day(day_of(self.result), checked_at) if self.dated else checked_at

    @property
    def scope(self) -> str:
        return to_json([self.result.table, self.result.where, self.check.where])

    @property
    def arguments(self) -> str:
        return to_json([sorted(self.check.arguments.items()), self.check.hidden_arguments])

    @property
    def judged_nothing(self) -> bool:
        result, check = self
        # An incremental check has no counts of its own.
        counts = (
            [result.row_count] if check.is_incremental else [check.row_count, check.checked_count]
        )
        return check.note == NO_ROW_MATCHES or (0 in counts and check.observed_value is None)

    @property
    def is_good(self) -> bool:
        check = self.check
        is_excused = check.accepted_count or check.carried or check.of_file
        return check.status is Status.PASS and not (is_excused or self.judged_nothing)


class Lifecycle:
    """Takes one suite's open incidents through its results, in the order they were recorded."""

    def __init__(self, open_now: Iterable[Incident], recall: Callable[[int], TableResult]) -> None:
        """`recall` gives the stored result of a number."""
        self.open = {(each.trouble, each.check_id): each for each in open_now}
        self.changed: dict[str, Incident] = {}
        self._recall = recall

    @property
    def broken(self) -> set[str]:
        """The ids of the checks that have an open incident."""
        return {check_id for _, check_id in self.open if check_id}

    def follow(self, result: RedactedResult, place: Place) -> RedactedResult:
        """Returns the result, with the incidents that it belongs to."""
        self._result, self._number = result, place.number
        self._not_mended: set[str] = set()
        self._shown: dict[str, str] = {}
        if result.is_load:
            self._follow_load()
        if not result.of_refused_load:
            if place.is_last_checked and not result.error:
                self._follow_checks()
            elif not result.error:
                self._follow_backfill()
            if place.is_last:
                self._follow_table()
        return self._stamped()

    def _follow_load(self) -> None:
        result, key = self._result, (Trouble.LOAD, "")
        status = Status.worst(c.status for c in result.checks if c.is_of_load and not c.snooze)
        if result.of_refused_load:
            status = Status.ERROR if result.status is Status.ERROR else Status.FAIL
        elif key in self.open and (status is Status.PASS or self.open[key].state == "refused"):
            self._end(self.open[key], Ending.RECOVERED)
        if status is not Status.PASS:
            self.keep(
                replace(self._open_or_continue(Trouble.LOAD, status), worsened_at=result.checked_at)
            )

    def _follow_table(self) -> None:
        result = self._result
        if result.error:
            self._open_or_continue(Trouble.UNCHECKED, Status.ERROR)
        elif (incident := self.open.get((Trouble.UNCHECKED, ""))) and not result.is_partial:
            # Where each day has its own table, the one that was missed may be missing still.
            is_same = self._recall(incident.number).table in {result.table, result.suite}
            is_good = is_same and self._is_all_good
            self._end(incident, Ending.RECOVERED if is_good else Ending.CHECKED_AGAIN)

    def _follow_backfill(self) -> None:
        """A check with no date has seen today's rows. It may raise the alarm, but not end one."""
        for check in self._result.broken:
            seen = Seen(self._result, check)
            if not self._result.dated or check.is_of_load or seen.dated or check.error:
                continue
            if incident := self.open.get((Trouble.BAD_DATA, check.id)):
                self._shown[check.id] = incident.id
            else:
                self._open_or_continue(Trouble.BAD_DATA, check.status, seen)

    def _follow_checks(self) -> None:
        result = self._result
        own = (check for check in result.checks if not check.is_of_load)
        checks = {check.id: check for check in sorted(own, key=lambda check: check.status.rank)}
        for check in checks.values():
            self._follow_check(Seen(result, check))
        absent = [e for e in self.open.values() if e.check_id and e.check_id not in checks]
        for incident in sorted(absent, key=lambda each: each.trouble):
            if ending := self._ending_of_absent(incident):
                self._end(incident, ending)

    def _follow_check(self, now: Seen) -> None:
        check = now.check
        if check.error:
            self._open_or_continue(Trouble.UNCHECKED, Status.ERROR, now)
            return
        incident = self.open.get((Trouble.BAD_DATA, check.id))
        was = self._last_seen(incident) if incident else None
        if not was or _speaks_of(now, was):
            if incident and was and (ending := _ending(was, now)):
                accepted = check.acceptances if ending is Ending.ACCEPTED else None
                self._end(incident, ending, accepted.last_reason if accepted else None)
            if check.status is not Status.PASS:
                self._open_or_continue(Trouble.BAD_DATA, check.status, now)
        if (error := self.open.get((Trouble.UNCHECKED, check.id))) and not check.of_file:
            is_good = now.is_good and not self._doubts(check.id)
            self._end(error, Ending.RECOVERED if is_good else Ending.CHECKED_AGAIN)

    def _ending_of_absent(self, incident: Incident) -> Ending | None:
        result, was = self._result, self._last_seen(incident)
        if incident.check_id == HAS_ROWS.id and incident.trouble is Trouble.BAD_DATA:
            # The engine adds this check only to an empty table.
            now = Seen(result, replace(was.check, status=Status.PASS, row_count=result.row_count))
            if (result.is_load and now.dated) or not _speaks_of(now, was):
                return None
            return Ending.CHECK_CHANGED if result.row_count == 0 else _ending(was, now)
        if result.is_load:
            return None
        return Ending.CHECKED_AGAIN if was.check.is_action else Ending.NO_LONGER_CHECKED

    @property
    def _is_all_good(self) -> bool:
        seen = (Seen(self._result, check) for check in self._result.checks)
        return not self._not_mended and all(
            each.is_good and not self._doubts(each.check.id) for each in seen
        )

    def _doubts(self, check_id: str) -> bool:
        return check_id in self._not_mended or (Trouble.BAD_DATA, check_id) in self.open

    def _last_seen(self, incident: Incident) -> Seen:
        result = self._recall(incident.number)
        return Seen(result, check_of(incident, result))

    def _open_or_continue(
        self, trouble: Trouble, status: Status, seen: Seen | None = None
    ) -> Incident:
        result, check = self._result, seen.check if seen else None
        check_id, of_data = check.id if check else "", seen if trouble is Trouble.BAD_DATA else None
        at = of_data.at if of_data else result.checked_at
        start = _first_bad(of_data) if of_data and check_id in self._not_mended else at
        new = Incident(
            id=_new_id(result, self._number, trouble, check_id),
            source=result.source,
            suite=result.suite,
            trouble=trouble,
            check_id=check_id,
            title=check.title if check else _TITLES[trouble],
            owner=(check and check.owner) or result.owner,
            status=status,
            dated=bool(of_data and of_data.dated),
            opened_at=start,
            broken_since=start,
            failing_since=start if status is Status.FAIL else None,
            worsened_at=result.checked_at,
            seen_at=min(check.carried.at, at) if check and check.carried else at,
            number=self._number,
            bad_rows=check.unaccepted_count if check and check.counts_rows else None,
        )
        before = self.open.get((trouble, check_id))
        incident = _continued(before, new, bool(check and check.snooze)) if before else new
        self._shown[check_id] = incident.id
        return self.keep(incident)

    def keep(self, incident: Incident) -> Incident:
        self.open[incident.trouble, incident.check_id] = self.changed[incident.id] = incident
        return incident

    def _end(self, incident: Incident, ending: Ending, reason: str | None = None) -> None:
        at = self._result.checked_at
        at = on_day(day_of(self._result), at) if incident.dated else at
        del self.open[incident.trouble, incident.check_id]
        self.changed[incident.id] = ended(incident, ending, at, reason)
        if incident.trouble is Trouble.BAD_DATA and ending is not Ending.RECOVERED:
            self._not_mended.add(incident.check_id)

    def _stamped(self) -> RedactedResult:
        def stamped(check: CheckResult) -> CheckResult:
            incident = None if check.status is Status.PASS else self._shown.get(check.id)
            of_data = self.open.get((Trouble.BAD_DATA, check.id))
            since = of_data.since if incident and of_data else None
            if (incident, since) == (check.incident, check.failing_since):
                return check
            return replace(check, incident=incident, failing_since=since)

        checks = list(map(stamped, self._result.checks))
        return replace(self._result, checks=checks, incident=self._shown.get(""))


def check_of(incident: Incident, result: TableResult) -> CheckResult:
    """In the last result that showed it."""
    return next(check for check in reversed(result.broken) if check.id == incident.check_id)


def ended(incident: Incident, ending: Ending, at: dt.datetime, reason: str | None) -> Incident:
    return replace(incident, ending=ending, reason=reason, ended_at=max(at, incident.since))


def _continued(before: Incident, new: Incident, is_snoozed: bool) -> Incident:
    """No time stays later than the new one, since a clock may have been ahead."""
    failing = [before.failing_since, new.failing_since] if new.failing_since or is_snoozed else []
    is_worse = before.status.rank < new.status.rank
    return replace(
        new,
        id=before.id,
        opened_at=min(before.opened_at, new.opened_at),
        broken_since=min(before.broken_since, new.broken_since),
        failing_since=min(filter(None, failing), default=None),
        worsened_at=new.worsened_at if is_worse else min(before.worsened_at, new.worsened_at),
    )


def _speaks_of(now: Seen, was: Seen) -> bool:
    """Whether a result says anything of the rows that were bad."""
    if now.check.of_file:
        return False
    if now.check.carried and now.check.status is Status.PASS:
        return now.check.carried.at > was.result.checked_at
    return not (now.dated and is_of_future_day(now.result) and not is_of_future_day(was.result))


def _ending(was: Seen, now: Seen) -> Ending | None:
    """None if it goes on. If the check is broken although it ends, that is a new incident."""
    if _is_accepted(was, now):
        return Ending.ACCEPTED
    if now.check.status is Status.FAIL or (now.check.snooze and now.check.status is Status.WARN):
        return None
    if now.judged_nothing and (now.check.status is Status.PASS or not was.judged_nothing):
        return Ending.OUT_OF_SCOPE
    if now.check.status is Status.WARN:
        return None

    def differ(before: str, after: str) -> bool:
        undated = (
            without_dates(before, was.result.run.date),
            without_dates(after, now.result.run.date),
        )
        return before != after and len({*undated}) > 1

    is_earlier = now.dated and was.dated and now.result.run.date < was.result.run.date
    if is_earlier or now.check.has_left_bad_rows or differ(was.scope, now.scope):
        return Ending.OUT_OF_SCOPE
    return Ending.CHECK_CHANGED if differ(was.arguments, now.arguments) else Ending.RECOVERED


def _is_accepted(was: Seen, now: Seen) -> bool:
    """`dq accept` takes all of a check's bad rows, so any that are left came after it."""
    old, new = was.check.acceptances, now.check.acceptances
    day = was.result.run.date if was.dated else None
    is_newer = new and (new.last_at > old.last_at if old else not was.check.accepted_count)
    if new and is_newer and not (day and new.last_day and new.last_day < day):
        return True
    if day and day != now.result.run.date:
        return False
    more = (now.check.accepted_count or 0) - (was.check.accepted_count or 0)
    return more > 0 and (now.check.status is Status.PASS or more >= was.check.unaccepted_count)


def _first_bad(seen: Seen) -> dt.datetime:
    """Of the rows that an acceptance left. Runs may have seen them before it was merged."""
    arrivals, accepted = None if seen.dated else seen.check.arrivals, seen.check.acceptances
    later = (each.at for each in arrivals or () if accepted and each.at > accepted.last_at)
    return min([*later, seen.at])


def _new_id(result: TableResult, number: int, trouble: Trouble, check_id: str) -> str:
    parts = [result.source, result.suite, number, result.checked_at, trouble, check_id]
    return hashlib.sha256(to_json(parts).encode()).hexdigest()[:12]
