"""Writes suites for a source's tables, from what their schema states and their rows show."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dq.engine.databases import open_snapshot
from dq.engine.errors import ConnectionLost
from dq.errors import DqError
from dq.profile.choices import Choices, choose
from dq.profile.draft import Draft
from dq.profile.saving import Folder, additions
from dq.profile.schema import read_schema
from dq.profile.table import Catalogue, Progress, draft_suite
from dq.project import Project
from dq.sources import Source

_INTERNAL = ("sqlite_", "dq_staging_", "dq_receipt_")


@dataclass(frozen=True)
class Profiled:
    table: str
    path: Path
    draft: Draft
    additions: Draft | None
    """Where the table had a suite already, what that lacks."""


@dataclass(frozen=True)
class Failed:
    table: str
    error: str


def profile(
    project: Project,
    source: Source,
    table: str | None = None,
    exclude: list[str] | None = None,
    not_null: list[str] | None = None,
    progress: Callable[[str, int, int], None] = lambda table, read, rows: None,
) -> Iterator[Profiled | Failed]:
    """One table or all. A mistake in the arguments is raised before anything is written."""
    try:
        catalogue, choices = _survey(source, table, exclude or [], not_null or [])
    except ConnectionLost as error:
        raise DqError(str(error)) from None
    folder = Folder.read(project, source.name)
    for name in choices:
        try:
            yield _profile(source, name, catalogue, choices[name], folder, partial(progress, name))
        except (DqError, ConnectionLost) as error:
            yield Failed(name, str(error))


def _survey(
    source: Source, wanted: str | None, exclude: list[str], not_null: list[str]
) -> tuple[Catalogue, dict[str, Choices]]:
    with open_snapshot(source) as db:
        if wanted is not None:
            table = db.table(wanted)
            names = sorted(db.table_names()) if not table.schema else []
            if wanted not in names:  # SQLite takes a name in any letter case.
                wanted = next((name for name in names if name.lower() == wanted.lower()), wanted)
                table = db.table(wanted)
            choices = choose([table], exclude, not_null)
            return Catalogue(names, read_schema(db, table.schema)), {wanted: choices[table.name]}
        names = sorted(name for name in db.table_names() if not name.startswith(_INTERNAL))
        if not names:
            raise DqError(f"source {source.name} has no tables, or none that its user may read")
        tables = []
        for name in names if exclude or not_null else []:
            with suppress(DqError):  # It is reported when its turn comes.
                tables.append(db.table(name))
        choices = {name: Choices() for name in names} | choose(tables, exclude, not_null)
        return Catalogue(names, read_schema(db, None)), choices


def _profile(
    source: Source,
    name: str,
    catalogue: Catalogue,
    choices: Choices,
    folder: Folder,
    progress: Progress,
) -> Profiled:
    suites = folder.suites_of(name)
    sensitive = [column for suite in suites for column in suite.sensitive]
    progress(0, 0)
    with open_snapshot(source, next(iter(suites), None)) as db:
        draft = draft_suite(db, name, catalogue, choices, sensitive, progress)
    if suites:
        return Profiled(name, suites[0].path, draft, additions(draft, suites))
    return Profiled(name, folder.create(draft), draft, None)
