"""An alert, and its forms for each channel. Names in it stay plain text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Self

from jinja2 import Template

# Slack takes 50 blocks, 150 characters in a header and 3,000 in a section. It is also seen to
# refuse blocks that add up to some 13,000 characters.
SLACK_LINES = 15
SLACK_LINE_LENGTH = 400
SLACK_HEADER_LENGTH = 150
EMAIL_LINES = 200
SERVICE_LINES = 50
SERVICE_LINE_LENGTH = 400

UNPUBLISHED = "Could not publish"

_EMAIL: Template = Template(
    """<h3>{{ message.headline }}</h3>
<ul>
{%- for line in message.lines[:limit] %}
  <li><b>{{ line.label }}</b>: {{ line.text }}
    {%- if line.link %} <a href="{{ line.link }}">Details</a>{% endif %}</li>
{%- endfor %}
</ul>
<p>{{ rest }} <a href="{{ message.link }}">Open the report</a></p>""",
    autoescape=True,
)


@dataclass(frozen=True)
class Line:
    label: str
    text: str
    link: str = ""
    is_new: bool = False

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


@dataclass(frozen=True)
class Message:
    headline: str
    lines: Sequence[Line]
    link: str

    @classmethod
    def about(cls, scope: str, lines: Sequence[Line], link: str) -> Self:
        counts = Counter(line.label.lower() for line in lines)
        new = Counter(line.label.lower() for line in lines if line.is_new)
        tally = ", ".join(
            f"{count:,} {label}" + (f" ({new[label]:,} new)" if 0 < new[label] < count else "")
            for label, count in counts.items()
        )
        return cls(f"Data quality: {tally} in {scope}", lines, link)

    def __str__(self) -> str:
        lines = (f"{line} {line.link}".rstrip() for line in self.lines)
        return "\n".join([self.headline, *lines, self.link])


def email_body(message: Message) -> str:
    return _EMAIL.render(message=message, limit=EMAIL_LINES, rest=_rest(message, EMAIL_LINES))


def slack_post(message: Message) -> dict[str, Any]:
    """The arguments of chat.postMessage, but for the channel."""
    text = escape(message.headline, quote=False)
    return {"text": text, "blocks": _slack_blocks(message), "unfurl_links": False}


def inert(text: str) -> str:
    """Some chats find mentions and links even in plain text. A zero-width space breaks them."""
    return re.sub(r"(@|<|\](?=\())(?=\S)", "\\1\u200b", " ".join(text.split()))


def fitted(
    message: Message, written: Callable[[list[tuple[str, str]], str], str], limit: int
) -> str:
    """As many lines as fit in `limit` characters, or a part of the first, which may lose its link.

    `written` is given each line's text and link, and what is to be said of the others.
    """
    lines = [(inert(str(line)), line.link) for line in message.lines[:SERVICE_LINES]]
    tries = [(shown, SERVICE_LINE_LENGTH, True) for shown in range(len(lines), 0, -1)]
    for shown, length, has_link in [*tries, (1, 200, True), (1, 100, False), (1, 50, False)]:
        kept = [(shortened(text, length), link * has_link) for text, link in lines[:shown]]
        if len(body := written(kept, _rest(message, shown))) <= limit:
            break
    return body


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit * 3 // 4 - 1]}…{text[-(limit // 4) :]}"


def _rest(message: Message, shown: int) -> str:
    total = len(message.lines)
    return f"And {total - shown:,} more, of {total:,} in all." if total > shown else ""


def _slack_blocks(message: Message) -> list[dict[str, Any]]:
    blocks = [{"type": "header", "text": _plain(message.headline, SLACK_HEADER_LENGTH)}]
    lines = message.lines[:SLACK_LINES]
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        blocks.append({"type": "section", "text": _plain(str(line), SLACK_LINE_LENGTH)})
        if line.link and (following is None or following.link != line.link):
            blocks.append(_slack_note(_slack_link(line.link, "Details")))
    closing = f"{_rest(message, SLACK_LINES)} {_slack_link(message.link, 'Open the report')}"
    return [*blocks, _slack_note(closing.strip())]


def _plain(text: str, limit: int) -> dict[str, Any]:
    escaped = escape(text, quote=False)
    if len(escaped) > limit:
        # From the middle, because a line ends with its count and date, and not through an &entity;.
        head = re.sub(r"&\w*$", "", escaped[: limit * 3 // 4 - 1])
        tail = re.sub(r"^\w*;", "", escaped[-(limit // 4) :])
        escaped = f"{head}…{tail}"
    return {"type": "plain_text", "text": escaped, "emoji": False}


def _slack_link(address: str, words: str) -> str:
    return f"<{escape(address, quote=False)}|{words}>"


def _slack_note(markup: str) -> dict[str, Any]:
    return {"type": "context", "elements": [{"type": "mrkdwn", "text": markup, "verbatim": True}]}
