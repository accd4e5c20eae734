"""What one recipient should hear about a run, given what they were told before."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from dq.alerts.alarms import OTHER_DAY, PROBLEM, Alarm, Outcome
from dq.alerts.message import Line
from dq.history.alerts import SentAlert
from dq.model import wording
from dq.model.incidents import Ending, Incident, Trouble
from dq.model.results import Status
from dq.report import addresses

# A little under a day, or a daily run that ends a minute earlier would skip its reminder.
REMIND_AFTER = dt.timedelta(hours=23, minutes=30)


class Urgency(IntEnum):
    """A long message is cut, so its lines come in this order."""

    NEW = 0
    CHANGED = 1
    ENDED = 2
    REMINDER = 3
    TOLD = 4
    """It goes along only when there is something else to say."""


class Notice(NamedTuple):
    urgency: Urgency
    line: Line
    sent: SentAlert
    """What is to be remembered, or once it has ended, forgotten."""


@dataclass(frozen=True)
class News:
    scope: str
    outcome: Outcome
    incidents: Mapping[str, Incident]
    """Those that anyone was told of, as they are now."""
    now: dt.datetime

    def for_one(self, wants: Callable[[Alarm], bool], before: Sequence[SentAlert]) -> list[Notice]:
        """There are none if nothing is new or due."""
        earlier = {sent.key: sent for sent in before}
        alarms = [a for a in self.outcome.alarms.values() if wants(a) and not a.is_snoozed]
        notices = [self._of_alarm(alarm, earlier.pop(alarm.key, None)) for alarm in alarms]
        notices += self._endings(earlier)
        notices.sort(key=lambda each: (each.urgency, -each.sent.status.rank))
        return notices if notices and notices[0].urgency is not Urgency.TOLD else []

    def _of_alarm(self, alarm: Alarm, sent: SentAlert | None) -> Notice:
        incident, text = alarm.incident, f"{alarm.title}: {alarm.detail}"
        has_doubled = bool(sent and 0 < 2 * sent.bad_rows <= alarm.bad_rows)
        if sent and has_doubled:
            text += f"; up from {sent.bad_rows:,}"
        since = incident.since if incident else sent.since if sent else self.now
        if not alarm.subject.startswith(OTHER_DAY):
            text += f" ({wording.since(since, bool(incident and incident.dated))})"
        if not sent:
            urgency = Urgency.NEW
        # The title tells one day's table, or one load, from the next.
        elif has_doubled or (sent.status, sent.title) != (alarm.status, alarm.title):
            urgency = Urgency.CHANGED
        else:
            is_recent = dt.timedelta() <= self.now - sent.told_at < REMIND_AFTER
            urgency = Urgency.TOLD if is_recent else Urgency.REMINDER
        pager_key = (sent and sent.pager_key) or alarm.pager_key(self.scope)
        return Notice(
            urgency,
            Line(alarm.label, text, alarm.link, is_new=not sent),
            SentAlert(
                alarm.key,
                alarm.subject,
                alarm.title,
                alarm.status,
                since,
                self.now,
                alarm.bad_rows,
                pager_key,
            ),
        )

    def _endings(self, quiet: Mapping[str, SentAlert]) -> Iterator[Notice]:
        for sent in quiet.values():
            if alarm := self.outcome.alarms.get(sent.key):
                line = None if alarm.is_snoozed else _elsewhere(alarm, sent)
            elif incident := self.incidents.get(sent.key):
                is_ours = self._speaks_of(sent) or incident.ending is Ending.NO_LONGER_CHECKED
                line = self._of_ended(incident, sent) if incident.ending and is_ours else None
            else:
                line = self._of_gone(sent) if self._speaks_of(sent) else None
            if line:
                yield Notice(Urgency.ENDED, line, sent)

    def _speaks_of(self, sent: SentAlert) -> bool:
        return sent.subject in self.outcome.ran or not self.outcome.is_partial

    def _of_ended(self, incident: Incident, sent: SentAlert) -> Line:
        assert incident.ending
        # What was told may name one day's table.
        title = ", ".join([str(incident.suite_id), *[incident.title] * bool(incident.check_id)])
        title = sent.title if incident.trouble is Trouble.LOAD else title
        text = ": ".join(filter(None, [title, wording.why_ended(incident)]))
        was = "unchecked" if incident.trouble is Trouble.UNCHECKED else "broken"
        text += f" ({was} {wording.since(incident.since, incident.dated)})"
        if any(a.incident and a.incident.is_like(incident) for a in self.outcome.alarms.values()):
            text += "; it has since broken again"
        link = self.outcome.link_to(addresses.incident(incident))
        return Line(incident.ending.capitalize(), text, link)

    def _of_gone(self, sent: SentAlert) -> Line | None:
        """Of trouble that has no incident."""
        outcome, subject = self.outcome, sent.subject
        if subject in outcome.passed:
            return Line("Recovered", f"{sent.title} (broken {wording.since(sent.since, False)})")
        # A fault in the project has a task only while it lasts.
        if subject in outcome.ran or subject.startswith(PROBLEM):
            return Line("Resolved", sent.title)
        if subject in outcome.skipped or subject.startswith(OTHER_DAY):
            return None
        return Line("No longer checked", sent.title)


def _elsewhere(alarm: Alarm, sent: SentAlert) -> Line:
    """It is still broken, but this recipient's route does not ask for it."""
    is_lowered = alarm.status is Status.WARN and sent.status is not Status.WARN
    label = "Now a warning" if is_lowered else "No longer sent here"
    return Line(label, f"{alarm.title}: {alarm.detail}", alarm.link)
