"""Writes suites for a source's tables, from what their schema states and their rows show."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from dq.db import read_giving_way
from dq.db.errors import ConnectionLost, LoginRefused, loss_as_error
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.db.writer import is_ours
from dq.model.errors import DqError
from dq.model.marks import Certainty
from dq.model.names import SuiteId
from dq.model.results import now
from dq.privacy.resolving import policy_of
from dq.profile.ailments import constraints_check
from dq.profile.authorship import parts_of
from dq.profile.catalogue import Catalogue
from dq.profile.choices import Choices, choose
from dq.profile.daily import daily_series, prefix_of
from dq.profile.draft import Draft
from dq.profile.editing import Editor
from dq.profile.migration import Migration
from dq.profile.old_rows import accept_old_rows, forget_old_rows
from dq.profile.record import Seen
from dq.profile.saving import Folder, additions
from dq.profile.table import Progress, column_types, draft_suite
from dq.profile.updating import Update, about_new_columns, listed_columns, lost_parents, lost_rules
from dq.profile.wrong import Wrong
from dq.project.sources import Source
from dq.project.suites import Suite
from dq.runner import Runner

T = TypeVar("T")


@dataclass(frozen=True)
class Profiled:
    table: str
    path: Path
    draft: Draft
    additions: Draft | None
    """Where the table had a suite already, what that lacks."""
    restarts: int

    @property
    def wrong(self) -> Sequence[Wrong]:
        return self.draft.wrong


@dataclass(frozen=True)
class Updated:
    table: str
    path: Path | None
    done: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    """What a person must decide."""
    wrong: Sequence[Wrong] = ()


@dataclass(frozen=True)
class Failed:
    table: str
    error: str


def profile(
    runner: Runner,
    source_name: str,
    table: str | None = None,
    exclude: Sequence[str] = (),
    not_null: Sequence[str] = (),
    progress: Callable[[str, int, int], None] = lambda table, read, rows: None,
    update: bool = False,
) -> Iterator[Profiled | Updated | Failed]:
    """One table or all. A mistake in the arguments is raised before anything is written."""
    source, folder = runner.source(source_name), Folder(runner.project, source_name)

    def plan(db: Snapshot) -> tuple[Catalogue, list[str], dict[str, Choices]]:
        catalogue, names = _survey(db, table)
        names = [name for name in names if table or not source.ignores(name)]
        # Views come last, when the marks of their tables are known.
        names.sort(key=set(db.view_names()).__contains__)
        return catalogue, names, _choices(db, names, exclude, not_null)

    with loss_as_error():
        catalogue, names, choices = read_giving_way(source, plan, profiled=table or "all")
    profiler = _Profiler(runner, source, folder, catalogue)
    undecided, known = folder.predates_record, set(folder.record.tables)
    if undecided:
        every = map(profiler.key_of, [*catalogue.tables, *catalogue.daily])
        folder.record.note({key: Seen() for key in every})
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
        left = [f"it is gone; if so meant, delete {suite.path}"]
        for name in profiler.successors(suite.table, known):
            command = shlex.join(["dq", "rename", f"{source.name}.{suite.table}", name])
            left.append(f"if {name} is its new name, this keeps its checks and history: {command}")
        yield Updated(suite.table, suite.path, left=left)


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
    runner: Runner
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

    def successors(self, gone: str, known: set[str]) -> Iterator[str]:
        """The tables that are new beside the `known` ones, and have most of its columns."""
        record = self.folder.record
        columns = set(record.of(gone).columns)
        for name in sorted(record.tables.keys() - known):
            theirs = set(record.of(name).columns)
            if len(columns & theirs) > len(columns | theirs) * 2 / 3:
                yield name

    @cached_property
    def _marks_without_table(self) -> set[str]:
        """A new table may be one of those that are gone, under another name."""
        return {
            name.lower()
            for suite in self.without_table
            for name in (
                *suite.sensitive,
                *self._marked(suite, self.folder.record.of(suite.table).columns),
            )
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
            record.note({key: record.of(key)})
            lacking = additions(draft, job.suites)
            return Profiled(job.name, job.suites[0].path, draft, lacking, job.restarts)
        draft = self.folder.yielding_to_rules(draft, columns)
        path = self.folder.create(draft)
        record.note({key: Seen(columns, sorted(parts_of(Editor(path)).values()))})
        draft = replace(draft, doubts=[*draft.doubts, *self._accept(path, draft)])
        return Profiled(job.name, path, draft, None, job.restarts)

    def update(self, job: _Job) -> Iterator[Updated]:
        key, record = self.key_of(job.name), self.folder.record
        seen: dict[str, str | None] = dict.fromkeys(record.of(key).columns)
        for suite in job.suites:
            seen |= {n: t or seen.get(n) for n, t in listed_columns(suite).items()}

        def read(db: Snapshot) -> tuple[Migration, Draft, list[str]]:
            table = db.table(job.name)
            policy = policy_of(
                self.runner.privacy, db, replace(job.suites[0], table=job.name)
            ).policy
            types = column_types(db, table, policy)
            kept = {name: types[name] for name in types if not job.choices.excludes(name)}
            check = constraints_check(db, table, job.choices)
            elsewhere = partial(self._elsewhere, job)
            migration = Migration(table, kept, seen, elsewhere, check.arguments if check else {})
            parents = list(lost_parents(db, job.suites))
            if not migration.new:
                return migration, Draft(job.name, 0, [], []), parents
            marked = {name for suite in job.suites for name in self._marked(suite, seen)}
            gone = [name for name in seen if name in marked and migration.lacks(name)]
            draft = self._draft(db, job, [n for name in gone for n in migration.successors(name)])
            # The draft may have marked a new ENUM.
            types = column_types(db, table, policy)
            migration = replace(migration, types={name: types[name] for name in kept})
            return migration, additions(about_new_columns(draft, migration), job.suites), parents

        (migration, draft, parents), written = self._read(job, read), set[str]()
        for old, new in migration.renames:
            command = shlex.join(
                ["dq", "rename", f"{self.source.name}.{job.suites[0].id.name}.{old}", new]
            )
            parents.append(
                f"if {new} is {old} renamed, this keeps its checks and history: {command}"
            )
        # The first takes the new marks, before any other gives up an old one.
        for suite in sorted(job.suites, key=lambda suite: not listed_columns(suite)):
            updated, ours = self._edit(suite, migration, draft, record.of(key).written)
            yield replace(
                updated, left=[*updated.left, *parents, *draft.problems], wrong=draft.wrong
            )
            draft, parents, written = Draft(job.name, 0, [], []), [], written | ours
        needed = [name for name in seen if migration.lacks(name) and migration.still_needed(name)]
        record.note({key: Seen([*migration.table.fields, *needed], sorted(written))})

    @cached_property
    def _sharing(self) -> list[str]:
        sources, folder = self.runner.project.sources, self.source.suites_folder
        return [name for name, each in sources.items() if each.suites_folder == folder]

    def _elsewhere(self, job: _Job) -> dict[str, Table | DqError]:
        def describe(db: Snapshot) -> Table | None:
            # Another source may not have this very day's table.
            return db.table(job.name) if self.series_of(job.name) else db.find(job.name)

        found: dict[str, Table | DqError] = {}
        for name in (name for name in self._sharing if name != self.source.name):
            try:
                if table := read_giving_way(self.runner.source(name), describe, profiled=job.name):
                    found[name] = table
            except (LoginRefused, ConnectionLost) as error:
                self.runner.note_refusal(name, str(error))
                found[name] = DqError(str(error))
            except DqError as error:
                found[name] = error
        return found

    def _marked(self, suite: Suite, columns: Iterable[str]) -> list[str]:
        """Those of `columns` that a suite, a rule or a reference makes sensitive."""
        policy = self.runner.privacy.policy(self.source.name, suite.table, suite.checks)
        return list(filter(replace(policy, least=Certainty.SURE).why, columns))

    def _edit(
        self, suite: Suite, migration: Migration, draft: Draft, written: list[str]
    ) -> tuple[Updated, set[str]]:
        """Also gives the digests of what is now the profiler's in the suite."""
        if suite.path.suffix.lower() == ".json":
            if changed := [*migration.new, *filter(migration.lacks, migration.seen)]:
                raise DqError(
                    f"GX's JSON is not edited; see to {', '.join(changed)} in {suite.path}"
                )
            return Updated(suite.table, suite.path), set()
        update = Update(Editor(suite.path), migration, written)
        update.follow_marks(draft.sensitive)
        update.add(draft)
        update.follow_columns()
        update.drop_what_is_gone()
        update.follow_constraints()
        if update.done:
            file = self.folder.file_at(suite.path)
            update.editor.save(lambda path: self.folder.read(replace(file, path=path)))
            titles = {check.title for check in self.folder.read(file).checks}
            dropped = {check.title for check in suite.checks} - titles
            for source in self._sharing:
                whose = SuiteId(source, file.name)
                update.left += forget_old_rows(self.folder.project.root, whose, dropped)
            update.left += self._accept(suite.path, draft)
        left = [*update.left, *lost_rules(suite, migration)]
        return Updated(suite.table, suite.path, update.done, left), update.written

    def _accept(self, path: Path, draft: Draft) -> list[str]:
        try:
            return accept_old_rows(self.runner, self.folder.file_at(path), draft)
        except DqError as error:
            cause = f"{path} is written, but its bad rows are not accepted: {error}"
            raise DqError(cause) from None

    def _draft(self, db: Snapshot, job: _Job, renamed: list[str]) -> Draft:
        job.progress(0, 0)
        privacy, suite = self.runner.privacy, Suite.blank(self.source.name, job.name)
        draft = draft_suite(db, self.catalogue, job.choices, privacy, suite, job.progress, renamed)
        return replace(draft, series=self.series_of(job.name))

    def _read(self, job: _Job, read: Callable[[Snapshot], T]) -> T:
        def count_restart() -> None:
            job.restarts += 1

        suite, named = next(iter(job.suites), None), self.folder.suite_named
        return read_giving_way(
            self.source, read, suite, named, profiled=job.name, on_restart=count_restart
        )
