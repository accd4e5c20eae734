"""Writes suites for a source's tables, from what their schema states and their rows show."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost
from dq.db.snapshot import Snapshot
from dq.db.writer import is_ours
from dq.model.errors import DqError
from dq.model.results import now
from dq.profile.catalogue import Catalogue
from dq.profile.choices import Choices, choose
from dq.profile.daily import daily_series, prefix_of
from dq.profile.draft import Draft
from dq.profile.saving import Folder, additions
from dq.profile.table import Progress, draft_suite
from dq.project.folder import Project
from dq.project.sensitive import sensitive_in
from dq.project.sources import Source


@dataclass(frozen=True)
class Profiled:
    table: str
    path: Path
    draft: Draft
    additions: Draft | None
    """Where the table had a suite already, what that lacks."""
    restarts: int


@dataclass(frozen=True)
class Failed:
    table: str
    error: str


def profile(
    project: Project,
    source: Source,
    table: str | None = None,
    exclude: Sequence[str] = (),
    not_null: Sequence[str] = (),
    progress: Callable[[str, int, int], None] = lambda table, read, rows: None,
) -> Iterator[Profiled | Failed]:
    """One table or all. A mistake in the arguments is raised before anything is written."""
    folder = Folder(project, source.name)

    def plan(db: Snapshot) -> tuple[Catalogue, list[str], dict[str, Choices]]:
        catalogue, names = _survey(db, table)
        return catalogue, names, _choices(db, names, exclude, not_null)

    try:
        catalogue, names, choices = read_giving_way(source, plan, profiled=table or "all")
    except ConnectionLost as error:
        raise DqError(str(error)) from None
    for name in names:
        try:
            yield _profile(source, name, catalogue, choices[name], folder, partial(progress, name))
        except (DqError, ConnectionLost) as error:
            yield Failed(name, str(error))


def _survey(db: Snapshot, wanted: str | None) -> tuple[Catalogue, list[str]]:
    """What the source holds, and which of its tables to profile."""
    if not db.exact:
        raise DqError("profiling works on MySQL, MariaDB, PostgreSQL, SQLite and files only")
    names = sorted(name for name in db.table_names() if not is_ours(name))
    series = daily_series(names, now().date())
    lasting = [name for name in names if prefix_of(name) not in series]
    if wanted is None:
        if not names:
            raise DqError(
                "found no table: does the url name the database, and may its user read it?"
            )
        chosen = sorted([*lasting, *series.values()])
    elif wanted in names:
        chosen = [wanted]
    elif daily := [name for prefix, name in series.items() if prefix.rstrip("_") == wanted]:
        chosen = daily
    elif (table := db.table(wanted)).schema:
        return Catalogue([], {}, []), [wanted]
    else:  # SQLite takes a name in any letter case.
        chosen = [next((name for name in names if name.lower() == table.name.lower()), wanted)]
    return Catalogue(lasting, db.indexes(), [*series.values()]), chosen


def _choices(
    db: Snapshot, names: list[str], exclude: Sequence[str], not_null: Sequence[str]
) -> dict[str, Choices]:
    tables = {}
    for name in names if exclude or not_null else []:
        with suppress(DqError):  # It is reported when its turn comes.
            tables[name] = db.table(name)
    chosen = choose(tables, exclude, not_null) if tables else {}
    return {name: chosen.get(name, Choices()) for name in names}


def _profile(
    source: Source,
    name: str,
    catalogue: Catalogue,
    choices: Choices,
    folder: Folder,
    progress: Progress,
) -> Profiled:
    series = prefix_of(name) if name in catalogue.daily else None
    suites = folder.suites_of(name, series)
    sensitive = sensitive_in(folder.project.root, source.name)
    restarts = 0

    def read(db: Snapshot) -> Draft:
        progress(0, 0)
        return replace(
            draft_suite(db, name, catalogue, choices, sensitive, progress), series=series
        )

    def count_restart() -> None:
        nonlocal restarts
        restarts += 1

    suite = next(iter(suites), None)
    draft = read_giving_way(
        source, read, suite, folder.suite_named, profiled=name, on_restart=count_restart
    )
    if suites:
        return Profiled(name, suites[0].path, draft, additions(draft, suites), restarts)
    return Profiled(name, folder.create(draft), draft, None, restarts)
