"""Services that keep incidents of their own. Each of ours opens one there, and closes it."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from dq.alerts.message import Line, inert, shortened
from dq.alerts.news import Notice, Urgency
from dq.alerts.services import post
from dq.history.alerts import SentAlert
from dq.model.errors import DqError
from dq.model.results import Status
from dq.project.routes import Recipient
from dq.project.services import service_of

# By Apprise's name for each service, its setting that tells one incident from another.
_KEYS = {"pagerduty": "dedup", "opsgenie": "alias", "jira": "alias", "splunk": "entity_id"}
_TIMEOUT_SECONDS = 10


def is_pager(recipient: Recipient) -> bool:
    return bool(recipient.url) and _name(service_of(recipient)) in _KEYS


def page(
    recipient: Recipient, notices: Sequence[Notice], before: Sequence[SentAlert]
) -> Iterator[Notice]:
    """Yields each as it arrives. Those that share a key open together, and close with the last."""
    keys = {sent.key: sent.pager_key for sent in before}
    sharing = Counter(each.sent.pager_key for each in notices)
    opened = set()
    for notice in (each for each in notices if each.urgency is not Urgency.TOLD):
        sent = notice.sent
        if notice.urgency is Urgency.ENDED:
            del keys[sent.key]
            if sent.pager_key and sent.pager_key not in keys.values():
                _close(recipient, sent.pager_key, notice.line)
        else:
            keys[sent.key] = sent.pager_key
            if sent.pager_key not in opened:
                others = sharing[sent.pager_key] - 1
                _open(recipient, sent.pager_key, notice.line, sent.status, others)
                opened.add(sent.pager_key)
        yield notice


def try_out(recipient: Recipient, line: Line) -> None:
    key = f"dq-trial-{secrets.token_hex(4)}"
    _open(recipient, key, line, Status.FAIL)
    _close(recipient, key, line)


def _open(recipient: Recipient, key: str, line: Line, status: Status, others: int = 0) -> None:
    service, more = _keyed(recipient, key), f" And {others:,} more like it." if others else ""
    _post(service, line, "warning" if status is Status.WARN else "failure", more)


def _close(recipient: Recipient, key: str, line: Line) -> None:
    service = _keyed(recipient, key)
    if _KEYS[_name(service)] == "alias":
        _close_by_alias(service, key, line)
    else:
        _post(service, line, "success")


def _keyed(recipient: Recipient, key: str) -> Any:
    """A new one each time, because Apprise makes each wait seconds between its messages."""
    service: Any = service_of(recipient)
    setattr(service, _KEYS[_name(service)], key)
    service.action = "map"
    return service


def _post(service: Any, line: Line, tone: str, more: str = "") -> None:
    text, link = inert(f"{line}{more}"), f"\n{line.link}" if line.link else ""
    # A link that leaves no room for the words is left out.
    link = link if len(link) < service.body_maxlen * 2 // 3 else ""
    title = shortened(text, service.title_maxlen) if service.title_maxlen else ""
    post(service, shortened(text, service.body_maxlen - len(link)) + link, title, tone)


def _close_by_alias(service: Any, alias: str, line: Line) -> None:
    """Apprise closes only what the same process has opened."""
    regions = getattr(
        import_module(type(service).__module__), f"{_name(service).upper()}_API_LOOKUP"
    )
    request = Request(
        f"{regions[service.region_name]}/{alias}/close?identifierType=alias",
        json.dumps({"note": inert(str(line))}).encode(),
        {"Authorization": f"GenieKey {service.apikey}", "Content-Type": "application/json"},
    )
    try:
        urlopen(request, timeout=_TIMEOUT_SECONDS).close()
    except HTTPError as error:
        error.close()
        raise DqError(f"{service.service_name} answered {error.code}") from None
    # An error's own words may quote the header that holds the key.
    except (OSError, ValueError):
        raise DqError(f"{service.service_name} could not be reached") from None


def _name(service: object) -> str:
    return type(service).__module__.rpartition(".")[2]
