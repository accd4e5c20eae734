"""What would otherwise grow for good."""

import datetime as dt

import sqlalchemy as sa

from dq.history import HistoryStore, bad_rows, schema
from dq.model.baseline import DAYS_KEPT
from dq.project import accepted


def count(db, table):
    with HistoryStore(db.settings).open() as history:
        return history.connection.scalar(sa.select(sa.func.count()).select_from(table))


def test_rows_whose_ids_change_take_bounded_room(sqlite, monkeypatch):
    monkeypatch.setattr(bad_rows, "MAX_REMEMBERED", 25)
    sqlite.suite("checks: [not_null: c]")
    for run in range(6):
        sqlite.table("id INT PRIMARY KEY, c INT", [(10 * run + n, None) for n in range(10)])
        (check,) = sqlite.check_all(record=True).tables[0].checks
    assert (check.new_count, check.fixed_count, count(sqlite, schema.bad_rows)) == (10, 10, 30)


def test_the_figures_of_groups_are_kept_only_while_checks_learn_from_them(sqlite):
    sqlite.suite("checks: [row_count: {min_value: 1, by: id}]")
    today = dt.datetime.now(dt.UTC).replace(tzinfo=None)
    sqlite.check_all(record=True)
    with HistoryStore(sqlite.settings).open() as history:
        (one, *_) = history.connection.execute(schema.group_figures.select()).mappings()
        days = (today - dt.timedelta(days=n) for n in range(1, 200))
        earlier = [{**one, "day": d.date(), "run_date": d.date(), "checked_at": d} for d in days]
        history.connection.execute(schema.group_figures.insert(), earlier)
    sqlite.check_all(record=True)
    assert DAYS_KEPT <= count(sqlite, schema.group_figures) <= DAYS_KEPT + 8


def test_too_many_accepted_rows_are_refused(sqlite, monkeypatch):
    sqlite.suite("checks: [between: {column: id, min_value: 9}]")
    assert sqlite.dq("accept", "db.t", "--reason", "old").returncode == 0
    monkeypatch.setattr(accepted, "MAX_LINES", 2)
    assert "a suite takes at most" in sqlite.check_all().tables[0].error
