"""Tells an outside monitor that a run has ended, so that it notices when none does."""

import logging
from urllib.error import HTTPError
from urllib.request import urlopen

from dq.project.settings import Settings

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 5


def beat(settings: Settings) -> None:
    """A missed beat fails nothing, because the monitor raises that alarm itself."""
    if not settings.heartbeat_url:
        return
    url = settings.heartbeat_url.get_secret_value()
    if not url.startswith(("http://", "https://")):
        log.warning("DQ_HEARTBEAT_URL was not called: it must start with https:// or http://")
        return
    try:
        urlopen(url, timeout=_TIMEOUT_SECONDS).close()
    except HTTPError as error:
        error.close()
        log.warning("DQ_HEARTBEAT_URL answered %s", error.code)
    # An error's own words may quote the URL, whose path is a secret.
    except Exception as error:
        cause = type(getattr(error, "reason", error)).__name__
        log.warning("DQ_HEARTBEAT_URL could not be reached: %s", cause)
