import signal
import subprocess
import sys
from dataclasses import replace

import pytest
import sqlalchemy as sa

from dq.history import HistoryStore
from dq.history.schema import results, templates
from dq.model.results import Samples, Status, TableResult
from tests.support import old_history
from tests.support.made_up import result
from tests.support.running import publish, record

KILLED_MIDWAY = """
import os, signal, sys
import sqlalchemy as sa
from dq.history import database

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def kill(connection, cursor, statement, *_):
    if "DROP COLUMN document" in statement:
        os.kill(os.getpid(), signal.SIGKILL)

with database.Database(sys.argv[1]).connect():
    pass
"""


def with_check(day, **fields):
    made = result(day, "fail")
    return replace(made, checks=[replace(made.checks[0], **fields)])


@pytest.fixture
def stored(history_settings):
    """More results than the migration takes at once, at revision 0010. The oldest come first."""
    samples = Samples(["id", "c"], [[10**30, "\x00'é😀"]])
    down = TableResult.unchecked(result(0).id, result(120).run, "no connection")
    made = [with_check(day, samples=samples, title=f"c: {day // 50}") for day in range(120)]
    made.append(replace(down, checked_at=result(120).checked_at))
    with old_history.at_revision(history_settings.history_url.get_secret_value(), "0010") as old:
        old_history.store(old, made)
    return made


def test_a_migration_that_is_killed_loses_nothing_and_is_done_again(history_settings, stored):
    url = history_settings.history_url.get_secret_value()
    killed = subprocess.run([sys.executable, "-c", KILLED_MIDWAY, url], check=False)
    assert killed.returncode == -signal.SIGKILL
    with HistoryStore(history_settings).open() as history:
        assert history.results() == stored[::-1]
        assert len(history.series(history.recent(stored[0].id, 9))["c"]) == 8


def test_a_template_goes_with_the_last_of_its_results(history_settings):
    def kept():
        return "".join(history.connection.scalars(sa.select(templates.c.checks)))

    with HistoryStore(history_settings).open() as history:
        record(history, [with_check(0, title="old"), with_check(1, title="old"), with_check(2)])
        with history.locked():
            history.prune(result(1).checked_at)
            assert kept().count("old") == 1
            history.prune(result(2).checked_at)
        assert "old" not in kept()
        assert history.results()[0].checks[0].title == "c: not_null"


def test_sql_still_finds_each_checks_figures(history_settings):
    made = with_check(0, unexpected_count=None, observed_value=2.5, bounds=(1, None))
    with HistoryStore(history_settings).open() as history:
        record(
            history,
            [
                replace(
                    made,
                    checks=[*made.checks, *with_check(0, id='["é"]', status=Status.PASS).checks],
                )
            ],
        )
        rows = history.connection.exec_driver_sql(
            "SELECT suite, position, check_id, c.status, figure, low, high "
            "FROM results JOIN check_results c USING (revision) ORDER BY position"
        ).all()
    assert rows == [("t", 0, "c", "fail", 2.5, 1, None), ("t", 1, '["é"]', "pass", 1, None, None)]


def test_erasing_leaves_no_packed_value_and_no_reading_of_it(sqlite):
    sqlite.table("id INT PRIMARY KEY, pay INT", [(1, 987654)])
    suite = "columns: {pay: [between: {max_value: 1}, steady: sum]}\nchecks: [steady]"
    publish(sqlite.settings, sqlite.check(suite))
    with HistoryStore(sqlite.settings).open() as history:
        packed = history.connection.scalar(sa.select(results.c.packed_checks))
    assert packed in (sqlite.root / "uncommitted/history.db").read_bytes()
    publish(sqlite.settings, sqlite.check(f"sensitive: [pay]\n{suite}"))
    assert packed not in (sqlite.root / "uncommitted/history.db").read_bytes()
    with HistoryStore(sqlite.settings).open() as history:
        assert history.connection.exec_driver_sql("SELECT figure FROM readings").all() == [(1,)] * 2
