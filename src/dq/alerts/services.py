"""Delivers a message to an Apprise URL, which holds secrets: no error or log line may quote it."""

import re
from collections.abc import Callable
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from dq.alerts.message import UNPUBLISHED, Message, fitted, inert
from dq.model.errors import DqError
from dq.project.routes import Recipient
from dq.project.services import muted, service_of

if TYPE_CHECKING:
    from apprise import NotifyBase

_TONES = {
    "Failing": "failure",
    "Could not check": "failure",
    UNPUBLISHED: "failure",
    "Warning": "warning",
    "Recovered": "success",
}


def notify(recipient: Recipient, message: Message) -> None:
    from apprise import NotifyFormat
    from apprise.conversion import convert_between

    service = service_of(recipient)
    form = service.resolve_format(NotifyFormat.TEXT)
    title = inert(message.headline)
    convert: Callable[[str], str] = partial(convert_between, NotifyFormat.TEXT, form)

    def linked(text: str, link: str, words: str) -> str:
        if link and form is NotifyFormat.MARKDOWN:
            return f"{convert(text)} [{words}]({link})".lstrip()
        if link and form is NotifyFormat.HTML:
            return f'{convert(text)} <a href="{escape(link)}">{words}</a>'.lstrip()
        return convert(f"{text} {link}".strip())

    def written(lines: list[tuple[str, str]], rest: str) -> str:
        parts = [linked(text, link, "Details") for text, link in lines]
        between = {NotifyFormat.MARKDOWN: "\n\n", NotifyFormat.HTML: "<br/>"}.get(form, "\n")
        return between.join([*parts, linked(rest, message.link, "Open the report")])

    # Many services put the title in the body, with some markup around it.
    body = fitted(message, written, service.body_maxlen - len(title) - 16)
    labels = {line.label for line in message.lines}
    post(
        service,
        body,
        title,
        next((t for label, t in _TONES.items() if label in labels), "info"),
        form,
    )


def post(service: "NotifyBase", body: str, title: str, tone: str, form: str | None = None) -> None:
    from apprise import Apprise

    with muted() as log:
        arrived = Apprise(service).notify(body, title, tone, body_format=form)
    if not arrived:
        status = re.search(r"error=(\d{3})\b", log.getvalue())
        raise DqError(
            f"{service.service_name} answered {status[1]}"
            if status
            else f"{service.service_name} could not be reached, or refused it"
        )
