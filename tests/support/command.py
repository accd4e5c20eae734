"""Runs `dq` in a process of its own, forked from one that has GX imported already."""

import datetime as dt
import multiprocessing
import os
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import sqlalchemy as sa

from dq.cli import main
from dq.model import results

EXECUTABLE = Path(sys.executable).with_name("dq")

_forks = multiprocessing.get_context("forkserver")
_SLOW_TO_IMPORT = "runner engine.gx.checkpoint profile report.recording load.workflow"
_forks.set_forkserver_preload(
    [__name__, "alembic.command", *(f"dq.{name}" for name in _SLOW_TO_IMPORT.split())]
)


def dq(arguments, cwd, env):
    if "PYTHONIOENCODING" in env:
        # Only a new interpreter reads it.
        started = [EXECUTABLE, *arguments]
        return subprocess.run(started, cwd=cwd, env=env, capture_output=True, text=True)
    with TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _forks.Process(target=_main, args=([*map(str, arguments)], cwd, env, outputs))
        process.start()
        process.join()
        printed = (path.read_text("utf-8") for path in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)


def _main(arguments, cwd, env, outputs):
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: str(value) for name, value in env.items()})
    sys.argv = ["dq", *arguments]
    if moment := os.environ.get("DQ_TEST_NOW"):
        _set_clock(dt.datetime.fromisoformat(moment))
    if statement := os.environ.get("DQ_TEST_DYING_AT"):
        _die_at(int(statement))
    main()


def _set_clock(moment):
    lead = moment.replace(tzinfo=dt.UTC) - results.now()
    clock = SimpleNamespace(
        now=lambda zone: dt.datetime.now(zone) + lead, combine=dt.datetime.combine
    )
    results.dt = SimpleNamespace(**vars(dt) | {"datetime": clock})


def _die_at(statement):
    """Counting those to every database, the history too."""
    sent = count(1)

    @sa.event.listens_for(sa.Engine, "before_cursor_execute")
    def die(*_):
        if next(sent) == statement:
            os.kill(os.getpid(), signal.SIGKILL)
