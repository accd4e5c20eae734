"""Delivers a message to an Apprise URL, which holds secrets: no error or log line may quote it."""

import re
from collections.abc import Callable
from functools import partial

from dq.alerts.message import Message, fitted, inert
from dq.model.errors import DqError
from dq.project.routes import Recipient
from dq.project.services import muted, service_of

_TONES = {
    "Failing": "failure",
    "Could not check": "failure",
    "Warning": "warning",
    "Recovered": "success",
}


def notify(recipient: Recipient, message: Message) -> None:
    from apprise import Apprise, NotifyFormat
    from apprise.conversion import convert_between

    service = service_of(recipient)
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
    with muted() as log:
        arrived = Apprise(service).notify(body, title, tone, body_format=form)
    if not arrived:
        status = re.search(r"error=(\d{3})\b", log.getvalue())
        raise DqError(
            f"{service.service_name} answered {status[1]}"
            if status
            else f"{service.service_name} could not be reached, or refused it"
        )
