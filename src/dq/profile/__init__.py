"""Writes suites for a source's tables, from what their schema states and their rows show."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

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
from dq.profile.editing import Editor
from dq.profile.old_rows import accept_old_rows
from dq.profile.saving import Folder, additions
from dq.profile.table import Progress, column_types, draft_suite
from dq.profile.updating import (
    Migration,
    Update,
    about_new_columns,
    listed_columns,
    lost_parents,
    lost_rules,
)
from dq.project.accepted import read_accepted, write_accepted
from dq.project.folder import Project
from dq.project.sources import Source
from dq.project.suites import Suite

T = TypeVar("T")


@dataclass(frozen=True)
class Profiled:
    table: str
    path: Path
    draft: Draft
    additions: Draft | None
    """Where the table had a suite already, what that lacks."""
    restarts: int


@dataclass(frozen=True)
class Updated:
    table: str
    path: Path | None
    done: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    """What a person must decide."""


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
    update: bool = False,
) -> Iterator[Profiled | Updated | Failed]:
    """One table or all. A mistake in the arguments is raised before anything is written."""
    folder = Folder(project, source.name)

    def plan(db: Snapshot) -> tuple[Catalogue, list[str], dict[str, Choices]]:
        catalogue, names = _survey(db, table)
        names = [name for name in names if table or not source.ignores(name)]
        return catalogue, names, _choices(db, names, exclude, not_null)

    try:
        catalogue, names, choices = read_giving_way(source, plan, profiled=table or "all")
    except ConnectionLost as error:
        raise DqError(str(error)) from None
    profiler = _Profiler(source, folder, catalogue)
    undecided = folder.predates_record
    if undecided:
        every = map(profiler.key_of, [*catalogue.tables, *catalogue.daily])
        folder.record.note({key: [] for key in every})
    for number, name in enumerate(names, 1):
        try:
            suites = folder.suites_of(name, profiler.series_of(name))
            told = partial(progress, f"{name} ({number} of {len(names)})")
            job = _Job(name, suites, choices[name], told)
            if update and suites:
                yield from profiler.update(job)
            elif not update or table or profiler.key_of(name) not in folder.record.tables:
                yield profiler.write(job)
            elif undecided:
                cause = "it has no suite, and nothing tells whether that was deleted"
                yield Updated(
                    name, None, left=[f"{cause}; for one: dq profile {source.name}.{name}"]
                )
        except (DqError, ConnectionLost) as error:
            yield Failed(name, str(error))
    for suite in profiler.without_table if update and not table else []:
        yield Updated(
            suite.table, suite.path, left=[f"it is gone; if so meant, delete {suite.path}"]
        )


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


@dataclass
class _Job:
    name: str
    suites: list[Suite]
    choices: Choices
    progress: Progress
    restarts: int = 0


@dataclass(frozen=True)
class _Profiler:
    source: Source
    folder: Folder
    catalogue: Catalogue

    def series_of(self, name: str) -> str | None:
        return prefix_of(name) if name in self.catalogue.daily else None

    def key_of(self, name: str) -> str:
        return self.series_of(name) or name

    @cached_property
    def without_table(self) -> list[Suite]:
        """The suites of tables that were seen, and are gone."""
        there = {*self.catalogue.tables, *map(self.key_of, self.catalogue.daily)}
        gone = self.folder.record.tables.keys() - there if there else set()
        return [suite for suite in self.folder.finder.readable if suite.table in gone]

    @cached_property
    def _marks_without_table(self) -> set[str]:
        """A new table may be one of those that are gone, under another name."""
        return {
            name.lower()
            for suite in self.without_table
            for name in self._marked(suite, self.folder.record.tables[suite.table])
        }

    def write(self, job: _Job) -> Profiled:
        """A new suite, or else what the table's suites lack."""
        marks = self._marks_without_table

        def read(db: Snapshot) -> tuple[Draft, list[str]]:
            table = db.table(job.name)
            renamed = [name for name in table.fields if name.lower() in marks]
            return self._draft(db, job, renamed), list(table.fields)

        (draft, columns), key = self._read(job, read), self.key_of(job.name)
        record = self.folder.record
        if job.suites:
            record.note({key: record.tables.get(key, [])})
            lacking = additions(draft, job.suites)
            return Profiled(job.name, job.suites[0].path, draft, lacking, job.restarts)
        draft = self.folder.yielding_to_rules(draft, columns)
        path = self.folder.create(draft)
        self.folder.take_marks_of(path)
        record.note({key: columns})
        self._accept(path, draft)
        return Profiled(job.name, path, draft, None, job.restarts)

    def update(self, job: _Job) -> Iterator[Updated]:
        key, record = self.key_of(job.name), self.folder.record
        seen = [*record.tables.get(key, []), *(n for s in job.suites for n in listed_columns(s))]

        def read(db: Snapshot) -> tuple[Migration, Draft]:
            table = db.table(job.name)
            types = column_types(db, table)
            kept = {name: types[name] for name in types if not job.choices.excludes(name)}
            migration = Migration(table, kept, seen, list(lost_parents(db, job.suites)))
            if not migration.new:
                return migration, Draft(job.name, 0, [], [])
            marked = (name for suite in job.suites for name in self._marked(suite, seen))
            lost_mark = any(map(migration.is_gone, marked))
            draft = self._draft(db, job, migration.new if lost_mark else [])
            return migration, additions(about_new_columns(draft, migration), job.suites)

        migration, draft = self._read(job, read)
        # The first takes the new marks, before any other gives up an old one.
        for suite in sorted(job.suites, key=lambda suite: not listed_columns(suite)):
            yield self._edit(suite, migration, draft)
            draft, migration = Draft(job.name, 0, [], []), replace(migration, lost_parents=[])
        record.note({key: list(migration.table.fields)})

    def _marked(self, suite: Suite, columns: list[str]) -> list[str]:
        """Its own marks, and those of `columns` that a rule or a reference makes sensitive."""
        known = self.folder.sensitive.certain
        return [*suite.sensitive, *filter(known.of(suite.table, {}, suite.checks).why, columns)]

    def _edit(self, suite: Suite, migration: Migration, draft: Draft) -> Updated:
        if suite.path.suffix.lower() == ".json":
            if changed := [*migration.new, *filter(migration.is_gone, migration.seen)]:
                raise DqError(
                    f"GX's JSON is not edited; see to {', '.join(changed)} in {suite.path}"
                )
            return Updated(suite.table, suite.path)
        update = Update(Editor(suite.path), migration)
        update.follow_marks(draft.sensitive)
        update.add(draft)
        update.follow_columns()
        update.drop_what_is_gone()
        if update.done:
            file = self.folder.file_at(suite.path)
            update.editor.save(lambda path: self.folder.read(replace(file, path=path)))
            self.folder.take_marks_of(suite.path)
            titles = {check.title for check in self.folder.read(file).checks}
            dropped = {check.title for check in suite.checks} - titles
            rows = read_accepted(self.folder.project.root, file.id)
            if (kept := [row for row in rows if row.check not in dropped]) != rows:
                write_accepted(self.folder.project.root, file.id, kept)
            self._accept(suite.path, draft)
        left = [
            *update.left,
            *lost_rules(suite, migration),
            *migration.lost_parents,
            *draft.problems,
        ]
        return Updated(suite.table, suite.path, update.done, left)

    def _accept(self, path: Path, draft: Draft) -> None:
        try:
            accept_old_rows(self.source, self.folder, path, draft)
        except DqError as error:
            cause = f"{path} is written, but its bad rows are not accepted: {error}"
            raise DqError(cause) from None

    def _draft(self, db: Snapshot, job: _Job, renamed: list[str]) -> Draft:
        job.progress(0, 0)
        known = self.folder.sensitive
        draft = draft_suite(db, job.name, self.catalogue, job.choices, known, job.progress, renamed)
        return replace(draft, series=self.series_of(job.name))

    def _read(self, job: _Job, read: Callable[[Snapshot], T]) -> T:
        def count_restart() -> None:
            job.restarts += 1

        suite, named = next(iter(job.suites), None), self.folder.suite_named
        return read_giving_way(
            self.source, read, suite, named, profiled=job.name, on_restart=count_restart
        )
