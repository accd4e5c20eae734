"""Delivers a message to an Apprise URL, which holds secrets: no error or log line may quote it."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import StringIO
from typing import TYPE_CHECKING

from dq.alerts.message import Message, fitted, inert
from dq.model.errors import DqError
from dq.project.env_file import filled_in
from dq.project.routes import Recipient

if TYPE_CHECKING:
    from apprise import NotifyBase

_CLIENTS = ("apprise", "urllib3")
_TONES = {
    "Failing": "failure",
    "Could not check": "failure",
    "Warning": "warning",
    "Recovered": "success",
}


def notify(recipient: Recipient, message: Message) -> None:
    from apprise import Apprise, NotifyFormat
    from apprise.conversion import convert_between

    service = _service(recipient)
    form = service.resolve_format(NotifyFormat.TEXT)
    title = inert(message.headline)
    convert: Callable[[str], str] = partial(convert_between, NotifyFormat.TEXT, form)

    def written(lines: list[str]) -> str:
        lines = list(map(convert, lines))
        if form is NotifyFormat.MARKDOWN:
            return "\n\n".join([*lines, f"[Open the report]({message.link})"])
        return ("<br/>" if form is NotifyFormat.HTML else "\n").join(
            [*lines, convert(message.link)]
        )

    # Many services put the title in the body, with some markup around it.
    body = fitted(message, written, service.body_maxlen - len(title) - 16)
    labels = {line.label for line in message.lines}
    tone = next((tone for label, tone in _TONES.items() if label in labels), "info")
    with _muted() as log:
        arrived = Apprise(service).notify(body, title, tone, body_format=form)
    if not arrived:
        status = re.search(r"error=(\d{3})\b", log.getvalue())
        raise DqError(
            f"{service.service_name} answered {status[1]}"
            if status
            else f"{service.service_name} could not be reached, or refused it"
        )


def unusable(recipients: Iterable[Recipient]) -> Iterator[str]:
    """What is wrong with their URLs, as far as that shows without sending."""
    for recipient in recipients:
        try:
            if recipient.url:
                _service(recipient)
        except DqError as error:
            yield f"the alerts' {recipient}: {error}"


def _service(recipient: Recipient) -> "NotifyBase":
    from apprise import Apprise

    with _muted():
        service = Apprise.instantiate(filled_in(recipient.url, "it"))
    if service is None:
        raise DqError("Apprise knows no such service, or a part of the URL is missing")
    return service


@contextmanager
def _muted() -> Iterator[StringIO]:
    """Keeps the clients' log lines, which quote URLs, out of the log."""
    kept = StringIO()
    loggers = {logging.getLogger(name): logging.StreamHandler(kept) for name in _CLIENTS}
    propagated = {logger: logger.propagate for logger in loggers}
    for logger, handler in loggers.items():
        logger.addHandler(handler)
        logger.propagate = False
    try:
        yield kept
    finally:
        for logger, handler in loggers.items():
            logger.removeHandler(handler)
            logger.propagate = propagated[logger]
