"""Sends each recipient what is news to them, and remembers what arrived."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from dq.alerts.message import Message
from dq.alerts.news import news
from dq.alerts.observations import Observation, Outcome
from dq.alerts.services import notify
from dq.history import History, Present
from dq.history.alerts import remember, sent_by_recipient
from dq.model.errors import DqError
from dq.model.results import Status, now
from dq.privacy.redacted import RedactedResult
from dq.project.routes import DefaultRoute, Recipient, Route, owners_routes, recipients_of
from dq.project.services import unusable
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


def with_owner(history: History, result: RedactedResult) -> RedactedResult:
    if result.error and not result.owner and (present := Present.of(history, result.id)):
        return replace(result, owner=present.owner)
    return result


def is_of_past_day(history: History, result: RedactedResult) -> bool:
    present = Present.of(history, result.id)
    return present is not None and present.is_later_than(result)


def send_alerts(
    runner: Runner, scope: str, outcome: Outcome, link: str, deliver: Deliver
) -> Faults:
    """Does all that it can, whatever fails. Runs of one `scope`, such as a DAG, share a memory."""
    faults, default, routes, before = Faults(), Route(), {}, {}
    with faults.noted():
        default = DefaultRoute.from_env()
    with faults.noted():
        routes = owners_routes(runner.settings.root)
    recipients = recipients_of(default, *routes.values())
    faults += unusable(recipients)
    status = Status.ERROR if faults else Status.PASS
    outcome.add(
        Observation(subject="", title="alert routes", status=status, detail="; ".join(faults))
    )
    with faults.noted(), runner.history.open() as history:
        before = sent_by_recipient(history, scope)

    for recipient in recipients:
        alarms = [
            each
            for each in outcome.observations.values()
            if not each.is_snoozed
            and routes.get(each.owner or "", default).tells(recipient, each.status)
        ]
        earlier = before.get(str(recipient), [])
        lines, sent = news(outcome, alarms, earlier, now())
        with faults.noted():
            if lines:
                message = Message.about(scope, lines, link)
                send(recipient, message, deliver)
                log.info("Sent to %s: %s", recipient, message.headline)
            with runner.history.open() as history:
                remember(history, scope, str(recipient), earlier, sent)
    return faults


def send(recipient: Recipient, message: Message, deliver: Deliver) -> None:
    if recipient.channel == "log":
        log.warning("%s", message)
        return
    try:
        (notify if recipient.url else deliver)(recipient, message)
    # The clients and the network share no narrower class.
    except Exception as error:
        raise DqError(f"the alert to {recipient} was not delivered: {error}") from None
