"""How a run's checks ended, in the one shape that alerts need."""

import datetime as dt
from dataclasses import dataclass, field, replace

from dq.model.results import Status
from dq.model.wording import finding
from dq.privacy.redacted import RedactedResult

PROBLEM = "problem_"
"""Starts the subject of a fault in the project."""
PAST = "@"
"""Starts the subject of an earlier day's data, which is told of once and never recovers."""

Key = tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Observation:
    """How a check ended. With no `check_id`, it is about the table or the task as a whole."""

    subject: str
    """What did the checking, such as a task's id."""
    check_id: str = ""
    title: str
    status: Status
    detail: str = ""
    bad_rows: int = 0
    """Those that are not accepted."""
    is_snoozed: bool = False
    since: dt.datetime | None = None
    dated: bool | None = None
    owner: str | None = None
    link: str = ""

    @property
    def key(self) -> Key:
        return self.subject, self.check_id


@dataclass(frozen=True)
class Outcome:
    observations: dict[Key, Observation] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    is_partial: bool = False
    """The run had only some of the subjects, and says nothing of the others."""

    def add(self, *observations: Observation) -> None:
        self.observations.update({each.key: each for each in observations})

    def settles(self, key: Key) -> bool:
        """Whether the run says how a check stands. Not if it is snoozed, or was not checked."""
        if observed := self.observations.get(key):
            return not observed.is_snoozed
        subject, _ = key
        whole = self.observations.get((subject, ""))
        unchecked = whole.status is Status.ERROR if whole else self.is_partial
        return not unchecked and subject not in self.skipped


def of_table(result: RedactedResult, subject: str, link: str) -> list[Observation]:
    """Of the table as a whole, and then of each check."""
    table = str(result.id) if result.table == result.suite else f"{result.id} ({result.table})"
    whole = Observation(
        subject=subject,
        title=table,
        status=Status.ERROR if result.error else Status.PASS,
        detail=result.error or "",
        dated=result.dated,
        owner=result.owner,
        link=link,
    )
    return [whole] + [
        replace(
            whole,
            check_id=check.id,
            title=f"{table}, {check.title}",
            status=check.status,
            detail=check.error or finding(check),
            bad_rows=check.unaccepted_count,
            is_snoozed=bool(check.snooze) and check.status is not Status.PASS,
            since=check.failing_since,
            owner=check.owner or result.owner,
        )
        for check in result.checks
    ]


def of_past_day(result: RedactedResult, subject: str, link: str) -> list[Observation]:
    day = result.run.date
    return [
        replace(each, title=f"{each.title}, in the run for {day}")
        for each in of_table(result, f"{PAST}{day} {subject}", link)
    ]


def of_load(result: RedactedResult, subject: str, link: str) -> list[Observation]:
    """Each file is news, even if the one before it had the same fault."""
    whole, *checks = of_table(result, subject, link)
    if result.error:
        return [whole, *checks]
    fate = {Status.FAIL: "the file was refused", Status.ERROR: "the file was not loaded"}
    title = f"{whole.title}, load at {result.checked_at.isoformat(' ', 'milliseconds')}"
    awake = [check for check in reversed(result.broken) if not check.snooze]

    def told_to(owner: str | None) -> Observation:
        """The table's owner hears of all checks, and a check's owner of theirs."""
        broken = [check for check in awake if owner in {None, check.owner}]
        findings = [f"{check.title}: {finding(check)}" for check in broken]
        only_snoozed = result.status is Status.WARN and not broken
        status = Status.worst(c.status for c in broken) if owner or only_snoozed else result.status
        detail = "; ".join([fate.get(result.status, "the file was loaded"), *findings])
        return replace(
            whole,
            check_id=owner or "",
            title=f"{title} ({owner})" if owner else title,
            status=status,
            detail=detail,
            owner=owner or result.owner,
        )

    owners = {c.owner for c in result.checks if c.owner and c.owner != result.owner}
    return [told_to(owner) for owner in (None, *sorted(owners))]
