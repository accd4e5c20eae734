"""What one recipient should hear about a run, given what they were told before."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dq.airflow.alerts.findings import Finding, Outcome
from dq.airflow.operators import ProblemOperator
from dq.history.alerts import Told
from dq.model.results import Status
from dq.project.suites import HAS_ROWS

# A little under a day, or a daily run that ends a minute earlier would skip its reminder.
REMIND_AFTER = dt.timedelta(hours=23, minutes=30)

_LABELS = {Status.ERROR: "Could not check", Status.FAIL: "Failing", Status.WARN: "Warning"}


@dataclass(frozen=True)
class Line:
    label: str
    text: str
    link: str = ""

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


@dataclass(frozen=True)
class Message:
    headline: str
    lines: Sequence[Line]
    link: str

    @classmethod
    def about(cls, dag_id: str, lines: Sequence[Line], link: str) -> Self:
        counts = Counter(line.label.lower() for line in lines)
        tally = ", ".join(f"{count:,} {label}" for label, count in counts.items())
        return cls(f"Data quality: {tally} in {dag_id}", lines, link)


def news(
    outcome: Outcome, alarms: Sequence[Finding], before: Sequence[Told], now: dt.datetime
) -> tuple[list[Line], list[Told]]:
    """The lines to send, which are none if nothing is new or due, and what is then told.

    `alarms` are the findings that this recipient has asked to hear of.
    """
    earlier = {told.key: told for told in before}

    def is_due(alarm: Finding) -> bool:
        told = earlier.get(alarm.key)
        # The title tells one day's table, or one load, from the next.
        is_new = not told or (told.status, told.title) != (alarm.status, alarm.title)
        return is_new or now - earlier[alarm.key].told_at >= REMIND_AFTER

    def since(alarm: Finding) -> dt.datetime:
        return alarm.since or (earlier[alarm.key].since if alarm.key in earlier else now)

    alarming = {alarm.key for alarm in alarms}
    quiet = [told for told in before if told.key not in alarming]
    undecided = [told for told in quiet if not outcome.settles(told.key)]
    endings = [line for told in quiet if (line := _ending(outcome, told))]
    if not endings and not any(map(is_due, alarms)):
        return [], [*undecided, *(earlier[key] for key in alarming)]

    # A long message is cut, so what is new and what is worst comes first.
    alarms = sorted(alarms, key=lambda alarm: (not is_due(alarm), -alarm.status.rank))
    lines = [
        Line(_LABELS[a.status], f"{a.title}: {a.detail} (since {_minute(since(a))})", a.link)
        for a in alarms
    ]
    told = [Told(a.subject, a.check_id, a.title, a.status, since(a), now) for a in alarms]
    return [*lines, *endings], [*undecided, *told]


def _ending(outcome: Outcome, told: Told) -> Line | None:
    if not outcome.settles(told.key):
        return None
    finding = outcome.findings.get(told.key)
    if finding is None:
        # These two exist only while they are broken, so they end by going away.
        mended = told.subject.startswith(ProblemOperator.PREFIX) or told.check_id == HAS_ROWS.id
        return Line("Recovered" if mended else "No longer checked", told.title)
    if finding.status is Status.PASS or Status.WARN is finding.status != told.status:
        text = f"{finding.title} (broken since {_minute(told.since)})"
        return Line("Recovered", text, finding.link)
    # It is still broken, but its alerts now go to someone else.
    return None


def _minute(moment: dt.datetime) -> str:
    return f"{moment.astimezone(dt.UTC):%Y-%m-%d %H:%M} UTC"
