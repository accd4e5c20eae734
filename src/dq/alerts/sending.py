"""Sends each recipient what is news to them, and remembers what arrived."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from dq.alerts import pagers
from dq.alerts.alarms import Alarm, Outcome
from dq.alerts.message import Message
from dq.alerts.news import News, Notice, Urgency
from dq.alerts.services import notify
from dq.history.alerts import remember, sent_by_recipient
from dq.model.errors import DqError
from dq.model.results import now
from dq.project.routes import DefaultRoute, Recipient, Route, owners_routes, recipients_of
from dq.project.services import unusable
from dq.report import addresses
from dq.runner import Runner

log = logging.getLogger(__name__)

Deliver = Callable[[Recipient, Message], None]
"""Takes a message to Slack or to a mailbox, and raises if it did not arrive."""


class Faults(list[str]):
    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except DqError as error:
            self.append(str(error))


def send_alerts(runner: Runner, scope: str, outcome: Outcome, deliver: Deliver) -> Faults:
    """Does all that it can, whatever fails. Runs of one `scope`, such as a DAG, share a memory."""
    faults, default, routes, before, incidents = Faults(), Route(), {}, {}, {}
    with faults.noted():
        default = DefaultRoute.from_env()
    with faults.noted():
        routes = owners_routes(runner.settings.root)
    recipients = recipients_of(default, *routes.values())
    faults += unusable(recipients)
    outcome.add_fault("", "alert routes", "; ".join(faults))
    with faults.noted(), runner.history.open() as history:
        before = sent_by_recipient(history, scope)
        incidents = history.incidents.named({each.key for its in before.values() for each in its})
    news, link = News(scope, outcome, incidents, now()), outcome.link_to(addresses.FRONT)

    def wants(recipient: Recipient, alarm: Alarm) -> bool:
        theirs = (routes.get(owner or "", default) for owner in alarm.owners)
        return any(route.tells(recipient, alarm.status) for route in theirs)

    for recipient in recipients:
        earlier, arrived = before.get(str(recipient), []), list[Notice]()
        if not (notices := news.for_one(partial(wants, recipient), earlier)):
            continue
        with faults.noted(), _delivering(recipient):
            if pagers.is_pager(recipient):
                # Those that arrived before a failure are remembered too.
                arrived += pagers.page(recipient, notices, earlier)
            else:
                _send(
                    recipient, Message.about(scope, [each.line for each in notices], link), deliver
                )
                arrived = notices
            log.info("Sent to %s.", recipient)
        with faults.noted(), runner.history.open() as history:
            told = {e.sent.key: None if e.urgency is Urgency.ENDED else e.sent for e in arrived}
            remember(history, scope, str(recipient), told)
    return faults


def send_trial(recipient: Recipient, message: Message, deliver: Deliver) -> None:
    with _delivering(recipient):
        if pagers.is_pager(recipient):
            pagers.try_out(recipient, message.lines[0])
        else:
            _send(recipient, message, deliver)


def _send(recipient: Recipient, message: Message, deliver: Deliver) -> None:
    if recipient.channel == "log":
        log.warning("%s", message)
    else:
        (notify if recipient.url else deliver)(recipient, message)


@contextmanager
def _delivering(recipient: Recipient) -> Iterator[None]:
    try:
        yield
    # The clients and the network share no narrower class.
    except Exception as error:
        raise DqError(f"the alert to {recipient} was not delivered: {error}") from None
