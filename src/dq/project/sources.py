"""sources.yml: the databases and folders to check."""

import re
from collections.abc import Iterator
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dq.model.durations import duration
from dq.model.errors import DqError, FileError, Mistakes, did_you_mean
from dq.model.names import slug
from dq.model.results import now
from dq.project.env_file import filled_in
from dq.project.schedule import next_time
from dq.project.yaml_file import YamlFile, as_list, read_yaml


def _seconds_or_duration(written: object) -> timedelta:
    return duration(f"{written}s" if str(written)[-1:].isdigit() else written)


def _limit_or_any(written: object) -> timedelta | None:
    return None if str(written).lower() == "any" else _seconds_or_duration(written)


def _none_as_empty(written: object) -> object:
    return {} if written is None else written


Names = Annotated[list[str], BeforeValidator(as_list)]


def matches(table: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(table.casefold(), pattern.casefold()) for pattern in patterns)


class Login(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    url: str | None = Field(None, repr=False)
    password: str | None = Field(None, repr=False)
    conn_id: str | None = None

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        keys = [key for key in ("url", "conn_id", "path") if key in type(self).model_fields]
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"give exactly one of {', '.join(keys)}")
        if self.password is not None and self.url is None:
            raise ValueError("`password` goes with `url`")
        return self


class _Entry(Login):
    path: Path | None = None
    loader: Login | None = None
    no_hidden_children: bool = False
    """No table that its logins cannot see has a foreign key to one that is loaded."""
    dag_id: str = Field(pattern=r"^[\w.-]+$", max_length=200)
    schedule: str | None = None
    owner: str | None = None
    """Of its suites that name none."""
    ignore: Names = []
    """Patterns of tables that need no suite."""
    suites: str | None = None
    """Another source, whose suites and rules this one uses."""
    vars: Annotated[dict[str, Any], BeforeValidator(_none_as_empty)] = {}
    checked_elsewhere: Annotated[dict[str, str | None], BeforeValidator(_none_as_empty)] = {}
    """Suites that a DAG file runs in place of the source's DAG, each with that DAG's schedule."""
    actions: list[dict[str, Any]] = Field([], repr=False)
    """GX's `ValidationAction`s, each as its `type` and its arguments."""
    max_parallel_checks: int = Field(4, ge=1, le=100)
    connections: int = Field(1, ge=1, le=100)
    """How many one table's check may read on. Each counts towards `max_parallel_checks`."""
    timeout: Annotated[
        timedelta, BeforeValidator(_seconds_or_duration), Field(le=timedelta(days=1))
    ] = timedelta(minutes=10)
    table_timeout: Annotated[timedelta, BeforeValidator(_seconds_or_duration)] | None = None
    """Of one table's check or profile in all. By default three times `timeout`."""
    max_lag: Annotated[timedelta | None, BeforeValidator(_limit_or_any)] = timedelta(minutes=15)
    """How far behind a replica may be."""
    max_threads_running: int = Field(25, ge=2)
    """A table waits while its server has more."""


class Source(_Entry):
    name: str
    lender: "Source | None" = Field(None, repr=False)
    """The source that `suites` names."""

    @property
    def suites_folder(self) -> str:
        return self.suites or self.name

    @property
    def readers(self) -> int:
        """The most connections that one table's check reads on."""
        return 1 if self.path else min(self.connections, self.max_parallel_checks)

    def ignores(self, table: str) -> bool:
        return matches(table, self.ignore)

    def for_loading(self) -> Self:
        """The source with the login that may write."""
        if self.loader is None:
            return self
        return self.model_copy(update={**dict(self.loader), "loader": None})

    def schedule_of(self, suite: str) -> str | None:
        return self.checked_elsewhere.get(suite, self.schedule)

    def expand(self, text: str) -> str:
        """Fills in `${NAME}` and `${NAME:-default}`."""
        return filled_in(text, f"source {self.name}")


def read_sources(path: Path) -> dict[str, Source]:
    mistakes = Mistakes()
    file = read_yaml(path, mistakes)
    if not isinstance(file.content, dict | None):
        raise file.error((), "names no source; write a source's name, and its `url` below it")
    sources = {}
    for name, written in (file.content or {}).items():
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
            cause = "a source's name may hold only letters, digits, _ and -"
            mistakes.append(file.error((name,), cause))
        if isinstance(written, dict):
            written = {"dag_id": f"{slug(name)}_quality"} | written
        with mistakes.noted():
            keys = dict(file.validate(_Entry, written, (name,)))
            if keys["path"]:
                keys["path"] = path.parent / keys["path"]
            sources[name] = Source.model_construct(name=name, **keys)
    lenders = [
        name for name in file.content or {} if not (name in sources and sources[name].suites)
    ]
    for name, source in sources.items():
        if source.suites is not None and source.suites not in lenders:
            hint = did_you_mean(source.suites, lenders)
            cause = f"suites: {source.suites!r} is not a source with suites of its own{hint}"
            mistakes.append(file.error((name, "suites"), cause))
    if mistakes:
        # On its own, a wrong schedule is a fault of one DAG, and keeps nothing from being checked.
        mistakes += _wrong_schedules(file)
    mistakes.raise_any()
    return {
        name: source.model_copy(update={"lender": sources.get(source.suites or "")})
        for name, source in sources.items()
    }


def _wrong_schedules(file: YamlFile) -> Iterator[FileError]:
    for place in file.lines:
        if place[1:] == ("schedule",) or (place[1:-1] == ("checked_elsewhere",)):
            schedule = reduce(getitem, place, file.content)
            try:
                if isinstance(schedule, str):
                    next_time(schedule, now())
            except DqError as error:
                yield file.error(place, f"the schedule of {place[0]}: {error}")
