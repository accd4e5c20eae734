"""sources.yml: the databases to check."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from dq.errors import DqError
from dq.yaml_file import read_yaml

if TYPE_CHECKING:
    from sqlalchemy import URL

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _duration(written: object) -> timedelta:
    units = "s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?"
    match = re.fullmatch(rf"(\d{{1,6}}(?:\.\d+)?) *({units})?", str(written), re.IGNORECASE)
    if not match or not float(match[1]):
        raise ValueError("write a length of time such as 30s, 10m or 2h")
    return timedelta(seconds=float(match[1]) * _SECONDS[(match[2] or "s")[0].lower()])


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    url: str = Field(repr=False)
    password: str | None = Field(None, repr=False)
    dag_id: str = Field(pattern=r"^[\w.-]{1,200}$")
    schedule: str | None = None
    timeout: Annotated[timedelta, BeforeValidator(_duration), Field(le=timedelta(days=1))] = (
        timedelta(minutes=10)
    )


class Source(_Entry):
    name: str

    def connection_url(self) -> "URL":
        """The address with its `${VARIABLES}` filled in and its password set."""
        from sqlalchemy import make_url
        from sqlalchemy.exc import ArgumentError

        advice = "write dialect://user@host:port/database, and put the password under `password`"
        try:
            url = make_url(self._expand(self.url))
        except (ArgumentError, ValueError):
            raise DqError(f"the url of source {self.name} cannot be read: {advice}") from None
        # An unescaped @ moves part of a password into these, which drivers quote in their errors.
        if url.password and "@" in f"{url.host}{url.database}{list(url.query)}":
            raise DqError(f"the url of source {self.name} has a second @: {advice}")
        if url.drivername in {"mysql", "mariadb"}:
            url = url.set(drivername="mysql+pymysql")
        password = self._expand(self.password or "")
        return url.set(password=password) if password else url

    def _expand(self, text: str) -> str:
        def value(reference: re.Match[str]) -> str:
            name, default = reference.groups()
            found: str | None = os.getenv(name) or default
            if found is None:
                raise DqError(f"source {self.name} needs the variable {name}: set it in .env")
            return found

        return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)


def read_sources(path: Path) -> dict[str, Source]:
    file = read_yaml(path)
    if not isinstance(file.content, dict) or not file.content:
        raise file.error((), "names no source; write a source's name, and its `url` below it")
    sources = {}
    for name, written in file.content.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
            raise file.error((name,), "a source's name may hold only letters, digits, _ and -")
        if isinstance(written, dict):
            written = {"dag_id": f"{name}_quality"} | written
        entry = file.validate(_Entry, written, (name,))
        sources[name] = Source.model_construct(name=name, **dict(entry))
    return sources
