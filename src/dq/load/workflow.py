"""Loads a file, and publishes what came of it. A refusal and an error are results too."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from dq.db import giving_way, open_writer
from dq.db.errors import BadRow, ConnectionLost, QueryError, QueryTimeout, TryAgain
from dq.db.writer import Writer
from dq.files.errors import StillWritten
from dq.files.text import version_of
from dq.load.attempt import Attempt, Progress
from dq.load.inbox import Delivery, Inbox
from dq.load.job import Job
from dq.load.outcome import Load, Mode
from dq.load.receipt import Receipt
from dq.load.verdicts import Verdicts
from dq.model.errors import DqError
from dq.model.figures import Remembered
from dq.model.results import CheckResult, Status
from dq.project.sources import Source
from dq.report.rejects import rejects_path
from dq.runner import Runner

_FAILURES = (DqError, ConnectionLost, BadRow, OSError)


def _no_progress(step: str, done: float | None) -> None:
    pass


def load_file(
    runner: Runner,
    source: Source,
    table: str,
    path: Path,
    *,
    mode: Mode = Mode.REPLACE,
    progress: Progress = _no_progress,
) -> Load:
    """Leaves the file where it is."""
    job = Job(runner, source, table, mode)
    rejects = rejects_path(runner.settings.root, table, runner.run)
    was_opened = False

    def attempt() -> Load:
        nonlocal was_opened
        progress("Waiting for any other load", None)
        with _writing(job) as db:
            was_opened = True
            return Attempt(job, db, path, progress).run(rejects)

    try:
        load = giving_way(attempt, partial(_restart, job, progress))
    except _FAILURES as error:
        load = _failed(job, path, error)
        if not (was_opened or job.is_known):
            # A mistyped name would stay in the history and the report for good.
            return load
    progress("Publishing the report", None)
    return _published(job, load)


def load_from_inbox(
    runner: Runner,
    source: Source,
    table: str,
    inbox: Inbox,
    name: str,
    *,
    mode: Mode = Mode.REPLACE,
) -> Load | None:
    """None if the file is not ready. It is archived or set aside, or after an error it stays."""
    job = Job(runner, source, table, mode)
    path = inbox.folder / name

    def attempt() -> Load | None:
        with _writing(job) as db:
            # The load that held the lock may have taken the file.
            return _take(job, db, Delivery.of(path)) if inbox.is_ready(name) else None

    try:
        return giving_way(attempt, partial(_restart, job)) if inbox.is_ready(name) else None
    except _FAILURES as error:
        return _published(job, _failed(job, path, error))


def _restart(job: Job, progress: Progress = _no_progress) -> None:
    job.restarts += 1
    progress("Giving way to a schema change", None)


@contextmanager
def _writing(job: Job) -> Iterator[Writer]:
    """A session that ran out of time was ended, and could not drop its copy of the file."""
    db = None
    try:
        with open_writer(job.source, job.table, job.suites or [job.blank_suite]) as db:
            yield db
    finally:
        if db and isinstance(db.ended_by, QueryTimeout):
            with suppress(*_FAILURES), open_writer(job.source, job.table, []) as another:
                another.drop(another.name_for("staging"))


def _take(job: Job, db: Writer, delivery: Delivery) -> Load:
    """After a crash between any two steps, the next try finds the file and goes on from there."""
    receipt = Receipt(db, delivery.id)
    if counts := receipt.find():
        load = _loaded_earlier(job, db, delivery, *counts)
    else:
        load = Attempt(job, db, delivery.path, _no_progress).run(
            delivery.rejects(loaded=True), receipt, delivery.rejects(loaded=False)
        )
    if not load.loaded and version_of(delivery.path) != delivery.version:
        raise StillWritten(f"{delivery.path.name} changed while it was being read")
    load = _published(job, load)
    if load.loaded or load.result.status is not Status.ERROR:
        load = replace(load, moved_to=delivery.put_away(load.loaded))
    with suppress(DqError, ConnectionLost):
        receipt.discard(is_spent=delivery.has_archived)
    return load


def _loaded_earlier(
    job: Job, db: Writer, delivery: Delivery, rows_loaded: int, rows_rejected: int
) -> Load:
    verdicts = Verdicts(job, db.target, delivery.path.name)
    verdicts.audit(None)
    return Load(
        file=delivery.path,
        checked=verdicts.checked(),
        loaded=True,
        rows_loaded=rows_loaded,
        rows_rejected=rows_rejected,
        rejects=delivery.rejects(loaded=True) if rows_rejected else None,
    )


def _failed(job: Job, path: Path, error: Exception) -> Load:
    message, detail = str(error), None
    if isinstance(error, BadRow):
        message = f"a row that the table already has {error}"
    if isinstance(error, QueryError | BadRow):
        detail = error.detail
    result = replace(
        job.blank_result(),
        error=message,
        error_detail=detail,
        retryable=isinstance(error, ConnectionLost | TryAgain | StillWritten),
    )
    return Load(file=path, checked=job.redacted(result, Remembered()))


def _published(job: Job, load: Load) -> Load:
    restarts = load.result.restarts + job.restarts
    result = replace(load.result, of_refused_load=not load.loaded, restarts=restarts)
    if load.loaded and job.suite:
        done = {check.id for check in result.checks}
        carried = [check for check in _not_audited(job) if check.id not in done]
        result = replace(result, checks=[*result.checks, *carried])
    try:
        (recorded,) = job.runner.record(load.checked._replace(result=result))
    except DqError as error:
        return replace(load, unpublished=str(error))
    own = replace(recorded, checks=recorded.checks[: len(load.result.checks)])
    return replace(load, checked=load.checked._replace(result=own))


def _not_audited(job: Job) -> list[CheckResult]:
    """A load does not run these checks, and must not pass for their mending."""
    assert job.suite
    wanted, last = {c.id for c in job.suite.possible_checks if not c.kind.audits}, None
    if wanted:
        # Recording the result will tell of a history that is down.
        with suppress(DqError), job.runner.history.open() as history:
            last = history.last_checked(job.suite.id, or_refused_load=False)
    return [last.carry(check) for check in last.checks if check.id in wanted] if last else []
