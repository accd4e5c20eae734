"""What a run found broken, in the one shape that alerts need."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from dq.history import History
from dq.model import wording
from dq.model.incidents import Incident, Trouble
from dq.model.names import SuiteId
from dq.model.results import CheckResult, Run, Status
from dq.privacy.redacted import RedactedResult
from dq.report import addresses

PROBLEM = "problem_"
"""Starts the subject of a fault in the project."""
OTHER_DAY = "@"
"""Starts the subject of a run that is not its table's present state, such as a backfill."""

_LABELS = {Status.ERROR: "Could not check", Status.FAIL: "Failing", Status.WARN: "Warning"}


@dataclass(frozen=True, kw_only=True)
class Alarm:
    key: str
    """Its incident's id, if it has one."""
    subject: str
    """What did the checking, such as a task's id."""
    title: str
    status: Status
    detail: str
    owners: frozenset[str | None] = frozenset([None])
    link: str = ""
    incident: Incident | None = None
    is_snoozed: bool = False
    own_label: str = ""
    cause: str = ""
    """Alarms that share one page someone only once."""

    @property
    def label(self) -> str:
        return self.own_label or _LABELS[self.status]

    @property
    def bad_rows(self) -> int:
        return (self.incident and self.incident.bad_rows) or 0

    def pager_key(self, scope: str) -> str:
        if self.incident and not self.cause:
            return f"dq-{self.incident.id}"
        return f"dq-{hashlib.sha256(f'{scope} {self.cause or self.key}'.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class Outcome:
    link_to: Callable[[str], str]
    """Gives the address of a page of the report."""
    is_partial: bool = False
    """The run had only some of the subjects, and says nothing of the others."""
    alarms: dict[str, Alarm] = field(default_factory=dict)
    ran: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)
    """The tasks that succeeded, and leave no result."""

    def add(self, subject: str, *alarms: Alarm) -> None:
        """All of this subject's, which are none if it is well."""
        self.ran.add(subject)
        self.alarms.update({each.key: each for each in alarms})

    def add_fault(self, subject: str, title: str, detail: str, label: str = "") -> None:
        """With no `detail`, there is none."""
        key, error = f"{subject} {label}".strip(), Status.ERROR
        alarm = Alarm(
            key=key, subject=subject, title=title, status=error, detail=detail, own_label=label
        )
        self.add(subject, *[alarm] if detail else [])

    def add_recorded(self, history: History, subject: str, suite: SuiteId, run: Run) -> None:
        """The suite's last result in this run, if it has one."""
        if not (summary := history.last_of_run(suite, run.id, run.dag_id)):
            return
        result, page = history.whole(summary), addresses.result(suite, summary.number)
        incidents = {each.id: each for each in history.incidents.open(suite)}
        self.add(subject, *self._of_incidents(subject, result, incidents))
        for incident in incidents.values():
            if incident.trouble is Trouble.LOAD and incident.id not in self.alarms:
                load = history.result(suite, incident.number)
                # Another DAG run has told of its own load. None has of one by hand, or by cron.
                if not load.run.dag_id or (load.run.dag_id, load.run.id) == (run.dag_id, run.id):
                    self.add(subject, *self._of_incidents(subject, load, {incident.id: incident}))
        if not result.is_load:
            day = result.run.date
            other, of_day = f"{OTHER_DAY}{day} {subject}", f", in the run for {day}"
            alarms = self._with_no_incident(other, result, page)
            self.alarms.update({e.key: replace(e, title=e.title + of_day) for e in alarms})
            self.ran.update([] if result.error else [other])

    def add_unrecorded(self, subject: str, result: RedactedResult) -> None:
        """While the history is down."""
        self.add(subject, *self._with_no_incident(subject, result, addresses.FRONT))

    def _of_incidents(
        self, subject: str, result: RedactedResult, incidents: dict[str, Incident]
    ) -> Iterator[Alarm]:
        """Those of the result that are still open, which they need not be for a cleared task."""
        for check in (None, *result.broken):
            if not (incident := incidents.get((check or result).incident or "")):
                continue
            alarm = replace(
                _alarm(subject, result, check),
                key=incident.id,
                status=incident.status,
                owners=frozenset([incident.owner]),
                link=self.link_to(addresses.incident(incident)),
                incident=incident,
            )
            yield _of_load(alarm, result) if incident.trouble is Trouble.LOAD else alarm

    def _with_no_incident(self, subject: str, result: RedactedResult, page: str) -> Iterator[Alarm]:
        for check in (*([None] if result.error else []), *result.broken):
            if not (check or result).incident:
                yield replace(_alarm(subject, result, check), link=self.link_to(page))


def _alarm(subject: str, result: RedactedResult, check: CheckResult | None) -> Alarm:
    table = str(result.id) if result.table == result.suite else f"{result.id} ({result.table})"
    return Alarm(
        key=f"{subject} {check.id if check else ''}",
        subject=subject,
        title=f"{table}, {check.title}" if check else table,
        status=check.status if check else Status.ERROR,
        detail=(check.error or wording.finding(check)) if check else result.error or "",
        owners=frozenset([(check and check.owner) or result.owner]),
        is_snoozed=bool(check and check.snooze),
        cause=f"{result.source} {result.error}" if result.error else "",
    )


def _of_load(alarm: Alarm, result: RedactedResult) -> Alarm:
    """Each file is news, even if the one before it had the same fault."""
    broken = [c for c in reversed(result.broken) if c.is_of_load or result.of_refused_load]
    return replace(
        alarm,
        title=f"{alarm.title}, load at {result.checked_at.isoformat(' ', 'milliseconds')}",
        detail=wording.of_load(result, broken),
        owners=alarm.owners | {c.owner for c in broken if c.owner and c.status is alarm.status},
    )
