"""A long history is small, and adds nothing to the work of a check."""

import sqlalchemy as sa

from tests.support import long_history
from tests.support.checking import SqliteDatabase
from tests.support.running import publish

A_YEAR_OF_RESULTS = 20 * 24 * 365


def size_and_steps(folder, hours):
    """Of the history, and of SQLite's machine while a table is checked and published."""
    folder.mkdir()
    project, steps = SqliteDatabase(folder), []
    long_history.orders(project)
    long_history.fill(project.settings, [long_history.check(project)], hours)
    size = (folder / "uncommitted/history.db").stat().st_size

    def count(connection):
        if connection.engine.url.database == str(folder / "uncommitted/history.db"):
            connection.connection.set_progress_handler(lambda: steps.append(1), 10)

    sa.event.listen(sa.Engine, "engine_connect", count)
    try:
        publish(
            project.settings.model_copy(update={"retention_days": 999}),
            long_history.check(project),
        )
    finally:
        sa.event.remove(sa.Engine, "engine_connect", count)
    return size, len(steps)


def test_a_year_fits_in_400_megabytes_and_a_check_reads_no_more_of_it(tmp_path):
    small, few = size_and_steps(tmp_path / "short", 60 * 24)
    large, many = size_and_steps(tmp_path / "long", 120 * 24)
    assert (large - small) / (60 * 24) * A_YEAR_OF_RESULTS < 400e6
    assert 0 < many < few * 1.03
