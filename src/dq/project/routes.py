"""Who is told: a default route from the environment, and a route for each owner in alerts.yml."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict
from pydantic_settings import SettingsConfigDict

from dq.model.errors import Mistakes
from dq.model.results import Status
from dq.project.settings import FromEnvironment
from dq.project.yaml_file import read_yaml


@dataclass(frozen=True, order=True)
class Recipient:
    channel: Literal["slack", "email", "url", "log"]
    address: str = ""
    """Fit to be shown and stored."""
    url: str = field(default="", repr=False)
    """As it was written, with any `${NAME}` still in it."""

    def __str__(self) -> str:
        return f"{self.channel} {self.address}".strip()


def _listed(written: object) -> object:
    if written is None:
        raise ValueError("it has no value; put a name that starts with # in quotes")
    return re.split(r"\s*[,;]\s*", written.strip(",; ")) if isinstance(written, str) else written


def _slack_channel(written: str) -> str:
    if not re.fullmatch(r"#?[\w.-]{1,80}", written):
        raise ValueError(f"{written!r} is not a channel's name or id")
    return written


def _email_address(written: str) -> str:
    if not re.fullmatch(r"[\w.+'=-]+@[\w.-]+", written, re.ASCII):
        raise ValueError(f"{written!r} is not a plain email address")
    return written


def _listed_urls(written: object) -> object:
    """A URL may hold commas, so only white space parts one from the next."""
    return [url.rstrip(",") for url in written.split()] if isinstance(written, str) else written


def _url(written: str) -> str:
    if not re.match(r"[\w+.-]+://|\$\{\w+", written):
        raise ValueError("expected an Apprise URL, such as json://host/path, or ${NAME}")
    return written


def _name_of(url: str) -> str:
    """Tells one URL from another, and gives away none of its secrets."""
    if re.fullmatch(r"\$\{\w+\}", url):
        return url
    start = re.match(r"[\w+.-]+://", url)
    return f"{start[0] if start else ''}…{hashlib.sha256(url.encode()).hexdigest()[:6]}"


class Route(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    slack: Annotated[
        list[Annotated[str, AfterValidator(_slack_channel)]], BeforeValidator(_listed)
    ] = []
    email: Annotated[
        list[Annotated[str, AfterValidator(_email_address)]], BeforeValidator(_listed)
    ] = []
    url: Annotated[list[Annotated[str, AfterValidator(_url)]], BeforeValidator(_listed_urls)] = []
    warnings: bool = False

    @property
    def recipients(self) -> list[Recipient]:
        return [
            *(Recipient("slack", channel) for channel in self.slack),
            *(Recipient("email", address) for address in self.email),
            *(Recipient("url", _name_of(url), url) for url in self.url),
        ] or [Recipient("log")]

    def tells(self, recipient: Recipient, status: Status) -> bool:
        wanted = self.warnings if status is Status.WARN else status is not Status.PASS
        return wanted and recipient in self.recipients


class DefaultRoute(Route, FromEnvironment):
    model_config = SettingsConfigDict(env_prefix="DQ_ALERT_")


def recipients_of(*routes: Route) -> list[Recipient]:
    return sorted({recipient for route in routes for recipient in route.recipients})


def owners_routes(root: Path) -> dict[str, Route]:
    routes, mistakes = {}, Mistakes()
    for path in sorted(root.glob("alerts.y*ml")):
        file = read_yaml(path, mistakes)
        if not isinstance(file.content, dict | None):
            raise file.error(
                (), "expected an owner's name, with `url`, `slack` or `email` below it"
            )
        for owner, written in (file.content or {}).items():
            with mistakes.noted():
                routes[owner] = file.validate(Route, written, (owner,))
    mistakes.raise_any()
    return routes
