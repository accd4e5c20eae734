"""The size of a long history, and what it adds to the time of a check."""

import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.support import long_history
from tests.support.checking import SqliteDatabase
from tests.support.running import publish

TABLES = 20
ROUNDS = 9


def of_hourly_results(_, days):
    """hourly results of 20 tables of 15 checks, in SQLite"""
    with ExitStack() as stack:
        short, long = (
            _project(Path(stack.enter_context(tempfile.TemporaryDirectory())), each)
            for each in (1, days)
        )
        small, large = (
            (each.root / "uncommitted/history.db").stat().st_size / 1e6 for each in (short, long)
        )
        a_year = small + (large - small) * 364 / (days - 1)
        print(f"  {days} days take {large:.1f} MB, which makes {a_year:.0f} MB a year")
        rounds = [(_seconds(short), _seconds(long)) for _ in range(ROUNDS)]
    first, later = map(statistics.median, zip(*rounds, strict=True))
    print(f"  a check takes {first:.2f} s of CPU after a day, and {later:.2f} s after {days}")
    print(f"  {later / first:.2f} times the time")


def _project(folder, days):
    project = SqliteDatabase(folder)
    long_history.orders(project)
    checked = [long_history.check(project, f"orders_{n}") for n in range(TABLES)]
    long_history.fill(project.settings, checked, days * 24)
    return project


def _seconds(project):
    started = time.process_time()
    publish(project.settings, long_history.check(project, "orders_0"))
    return time.process_time() - started
