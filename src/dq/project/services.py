"""The service behind a route's Apprise URL, which no error or log line may quote."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING

from dq.model.errors import DqError, FileError
from dq.project.env_file import filled_in
from dq.project.routes import Recipient, owners_routes, recipients_of

if TYPE_CHECKING:
    from apprise import NotifyBase

_CLIENTS = ("apprise", "urllib3")


def problems_of_routes(root: Path) -> list[FileError]:
    """Those of alerts.yml itself. The variables that it names may be unset here, as in CI."""
    try:
        recipients = recipients_of(*owners_routes(root).values())
    except FileError as error:
        return [error]
    whole = (each for each in recipients if "${" not in each.url)
    return [FileError(root / "alerts.yml", None, fault) for fault in unusable(whole)]


def unusable(recipients: Iterable[Recipient]) -> Iterator[str]:
    """What is wrong with their URLs, as far as that shows without sending."""
    for recipient in recipients:
        try:
            if recipient.url:
                service_of(recipient)
        except DqError as error:
            yield f"the alerts' {recipient}: {error}"


def service_of(recipient: Recipient) -> "NotifyBase":
    from apprise import Apprise

    with muted():
        service = Apprise.instantiate(filled_in(recipient.url, "it"))
    if service is None:
        raise DqError("Apprise knows no such service, or a part of the URL is missing")
    return service


@contextmanager
def muted() -> Iterator[StringIO]:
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
