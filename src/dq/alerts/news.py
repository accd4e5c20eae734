"""What one recipient should hear about a run, given what they were told before."""

import datetime as dt
from collections.abc import Sequence

from dq.alerts.message import Line
from dq.alerts.observations import PAST, PROBLEM, Observation, Outcome
from dq.history.alerts import SentAlert
from dq.model import wording
from dq.model.results import Status
from dq.project.suites import HAS_ROWS

# A little under a day, or a daily run that ends a minute earlier would skip its reminder.
REMIND_AFTER = dt.timedelta(hours=23, minutes=30)

_LABELS = {Status.ERROR: "Could not check", Status.FAIL: "Failing", Status.WARN: "Warning"}


def news(
    outcome: Outcome, alarms: Sequence[Observation], before: Sequence[SentAlert], now: dt.datetime
) -> tuple[list[Line], list[SentAlert]]:
    """The lines to send, which are none if nothing is new or due, and what is then told.

    `alarms` are the observations that this recipient has asked to hear of.
    """
    earlier = {sent.key: sent for sent in before}

    def has_doubled(alarm: Observation) -> bool:
        return alarm.key in earlier and 0 < 2 * earlier[alarm.key].bad_rows <= alarm.bad_rows

    def is_due(alarm: Observation) -> bool:
        sent = earlier.get(alarm.key)
        # The title tells one day's table, or one load, from the next.
        if not sent or (sent.status, sent.title) != (alarm.status, alarm.title):
            return True
        return has_doubled(alarm) or now - sent.told_at >= REMIND_AFTER

    def since(alarm: Observation) -> dt.datetime:
        return alarm.since or (earlier[alarm.key].since if alarm.key in earlier else now)

    alarming = {alarm.key for alarm in alarms}
    quiet = [sent for sent in before if sent.key not in alarming]
    undecided = [sent for sent in quiet if not outcome.settles(sent.key)]
    endings = [line for sent in quiet if (line := _ending(outcome, sent))]
    if not endings and not any(map(is_due, alarms)):
        return [], [*undecided, *(earlier[key] for key in alarming)]

    # A long message is cut, so what is new and what is worst comes first.
    alarms = sorted(alarms, key=lambda alarm: (not is_due(alarm), -alarm.status.rank))
    lines = [_line(a, since(a), earlier[a.key].bad_rows if has_doubled(a) else 0) for a in alarms]
    sent = [
        SentAlert(a.subject, a.check_id, a.title, a.status, since(a), now, a.bad_rows)
        for a in alarms
    ]
    return [*lines, *endings], [*undecided, *sent]


def _line(alarm: Observation, since: dt.datetime, up_from: int) -> Line:
    text = f"{alarm.title}: {alarm.detail}"
    if up_from:
        text += f"; up from {up_from:,}"
    if not alarm.subject.startswith(PAST):
        text += f" ({wording.since(since, alarm.dated)})"
    return Line(_LABELS[alarm.status], text, alarm.link)


def _ending(outcome: Outcome, sent: SentAlert) -> Line | None:
    if sent.subject.startswith(PAST) or not outcome.settles(sent.key):
        return None
    observed = outcome.observations.get(sent.key)
    if observed is None:
        # These two exist only while they are broken, so they end by going away.
        mended = sent.subject.startswith(PROBLEM) or sent.check_id == HAS_ROWS.id
        return Line("Recovered" if mended else "No longer checked", sent.title)
    only_warns_now = observed.status is Status.WARN and sent.status is not Status.WARN
    if observed.status is Status.PASS or only_warns_now:
        text = f"{observed.title} (broken {wording.since(sent.since, observed.dated)})"
        return Line("Recovered", text, observed.link)
    # It is still broken, but its alerts now go to someone else.
    return None
