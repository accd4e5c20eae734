"""One try at loading a file, by a connection that holds the table's lock."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from dq.db.errors import ConnectionLost
from dq.db.writer import Writer
from dq.files import open_table
from dq.files.errors import BadFile
from dq.files.table import FileTable
from dq.load.changes import every_row_differs
from dq.load.incoming import receive
from dq.load.job import Job
from dq.load.keeping import keep_old_rows
from dq.load.merge import merge
from dq.load.outcome import Load, Refused
from dq.load.plan import Plan
from dq.load.receipt import Receipt
from dq.load.rejects import Rejects
from dq.load.staging import Staging
from dq.load.verdicts import Verdicts
from dq.model.errors import DqError
from dq.model.marks import ANY
from dq.model.results import Status
from dq.privacy.policy import Policy

Progress = Callable[[str, float | None], None]
"""Is told the step, and how much of it is done if that is known."""

_ROWS_WORTH_A_THREAD = 50_000


class Attempt:
    def __init__(self, job: Job, db: Writer, path: Path, progress: Progress) -> None:
        self._job, self._db, self._path, self._progress = job, db, path, progress
        self._verdicts = Verdicts(job, db.target, path.name)
        self._rejects: Rejects | None = None
        self._all_differ = False

    def run(
        self, rejects_path: Path, receipt: Receipt | None = None, if_refused: Path | None = None
    ) -> Load:
        """`if_refused` is another place for the rejected rows of a file that is not loaded."""
        policy = self._job.resolve_policy()
        try:
            file = open_table(self._path, self._job.options, self._db.target.fields)
            staging = self._write(file, policy)
            self._progress("Auditing", None)
            if self._verdicts.audit(staging.stand_in):
                self._progress("Writing to the table", None)
                return self._merge(staging, file, rejects_path, receipt)
        except (BadFile, Refused) as refusal:
            self._verdicts.refuse(refusal, self._rejects)
        finally:
            # The next load drops what this one cannot.
            with suppress(DqError, ConnectionLost):
                self._db.drop(self._db.name_for("staging"))
        return self._refused(if_refused or rejects_path)

    def _refused(self, rejects_path: Path) -> Load:
        load, rejects = Load(file=self._path, checked=self._verdicts.checked()), self._rejects
        if rejects is None:
            return load
        load = replace(load, rows_rejected=rejects.rows_read)
        self._verdicts.add_failed_rows(rejects)
        if not rejects or load.result.status is Status.ERROR:
            return load
        try:
            rejects.write(rejects_path)
        except DqError as error:
            return replace(load, unwritten=str(error))
        return replace(load, rejects=rejects_path)

    def _write(self, file: FileTable, policy: Policy) -> Staging:
        job, db = self._job, self._db
        plan = Plan.of(db.target, file, job.mode, is_sensitive=bool(policy.why(ANY)))
        self._verdicts.add_columns(plan.doubts)
        self._rejects = rejects = Rejects(file, db.target, policy)
        reading = partial(self._progress, "Reading")
        staging = Staging(db, plan)
        receive(db, plan, file, rejects, job.not_null_columns(db.target), reading)
        file.file.assert_unchanged()
        if not rejects.rows_read:
            raise Refused("the file has a header and no rows")
        with self._importing("dq.engine.gx.catalogue") if job.suite else nullcontext():
            staging.complete(rejects, partial(self._progress, "Staging"))
            kept = keep_old_rows(staging, file, rejects)
            self._verdicts.add_rows(rejects, kept.note)
            # A file that is cut off may well end in a line whose key cannot be read.
            rows = rejects.rows_read - len(rejects) + (kept.rows if kept.by_key else 0)
            staging.refuse_to_shrink(rows, file.options.max_shrink)
            self._all_differ = every_row_differs(staging)
        return staging

    def _merge(
        self, staging: Staging, file: FileTable, rejects_path: Path, receipt: Receipt | None
    ) -> Load:
        rejects = self._rejects
        assert rejects is not None
        counts = rejects.rows_read - len(rejects), len(rejects)
        if rejects:
            rejects.write(rejects_path)
            file.file.assert_unchanged()
        job = self._job
        noting = job.runner.history.noting_load(job.source.name, job.table)
        with self._importing("dq.report.recording"), noting:
            merge(
                staging,
                job.source,
                self._all_differ,
                self._audited_columns(),
                lambda: receipt.write(*counts) if receipt else None,
            )
        return Load(
            file=self._path,
            checked=self._verdicts.checked(),
            loaded=True,
            rows_loaded=counts[0],
            rows_rejected=counts[1],
            rejects=rejects_path if rejects else None,
        )

    def _audited_columns(self) -> list[str]:
        suites, names = self._job.suites, self._db.target.fields
        checked = {name.lower() for suite in suites for name in suite.checked_columns}
        return [n for n in names if n.lower() in checked or any(s.names_in_sql(n) for s in suites)]

    @contextmanager
    def _importing(self, module: str) -> Iterator[None]:
        """A slow import passes unnoticed while the database is at work."""
        with ThreadPoolExecutor(max_workers=1) as importer:
            if self._rejects is not None and self._rejects.rows_read > _ROWS_WORTH_A_THREAD:
                importer.submit(import_module, module)
            yield
