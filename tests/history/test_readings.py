import datetime as dt
import random
from dataclasses import replace

import pytest
import sqlalchemy as sa

from dq.history import HistoryStore
from dq.history.readings import ReadingHistory
from dq.model.baseline import Baseline, Reading
from dq.model.figures import UNGROUPED, Figures, Remembered
from dq.model.results import Run
from dq.privacy.redacted import Checked
from tests.support import old_history
from tests.support.made_up import result

KIND = "expect_table_row_count_to_be_steady"
STEADY = f'["{KIND}",[],null]'


def steady(day, value=None, run_id=None):
    made = result(day, run_id=run_id)
    figure = replace(made.checks[0], id=STEADY, expectation=KIND, observed_value=value or day)
    return replace(made, checks=[figure, *made.checks])


def record(history, results):
    for each in results:
        figures = {STEADY: {UNGROUPED: Figures(None, each.checks[0].observed_value)}}
        history.record([Checked(each, Remembered(figures=figures))])


def past(history, day, check=STEADY, run_id="another"):
    at = result(day).checked_at
    return ReadingHistory(history.connection, result(0).id).past(
        check, Run(run_id, at.date(), "a_dag"), at
    )


def values(readings):
    return [each.value for each in readings]


def test_pruning_spares_what_steady_learns_from_and_no_more(history_settings):
    made = [steady(day) for day in range(60)]
    with HistoryStore(history_settings).open() as history:
        record(history, made)
        with history.locked():
            history.prune(made[-1].checked_at)
        assert len(history.results()) == 1
        assert values(past(history, 99)) == list(range(3, 60))
        assert values(past(history, 4)) == [3, 4]
        assert past(history, 99, "c") == []


@pytest.mark.parametrize("days", [6, 70])
def test_a_few_readings_give_the_baseline_that_all_would(history_settings, days):
    chance = random.Random(days)
    moments = sorted(chance.uniform(0, days) for _ in range(days * 4))
    made = [steady(moment) for moment in moments]
    with HistoryStore(history_settings).open() as history:
        record(history, made)
        for day in (days + 0.3, days - 0.6, 6.5, 7.5, 8.5):
            at, read = result(day).checked_at, past(history, day)
            every = [Reading(r.checked_at, r.checks[0].observed_value) for r in made]
            so_far = [each for each in every if each.at.date() <= at.date()]
            assert Baseline.of(read, at) == Baseline.of(so_far, at)
            assert len(read) <= 2 * 57


def test_only_the_last_try_of_another_run_counts(history_settings):
    with HistoryStore(history_settings).open() as history:
        record(history, [steady(1, 10, "a"), steady(1, 11, "a"), steady(2, 20, "b")])
        record(history, [replace(steady(3, 30), of_refused_load=True)])
        assert values(past(history, 4)) == [11, 20]
        assert values(past(history, 4, run_id="b")) == [11]


def test_the_migration_keeps_readings_and_those_of_pruned_results(history_settings):
    tries = [steady(2, 20, "a"), replace(steady(2, 21, "a"), attempt=1)]
    with old_history.at_revision(history_settings.history_url.get_secret_value(), "0010") as old:
        old_history.store(old, [*tries, replace(steady(3), of_refused_load=True), steady(4)])
        at = result(1).checked_at.replace(tzinfo=None)
        spared = sa.Table("spared_figures", sa.MetaData(), autoload_with=old)
        old.execute(spared.insert().values(("db", "t", STEADY, at.date(), at, 10, 9, 11)))
    with HistoryStore(history_settings).open() as history:
        record(history, [steady(5)])
        found = past(history, 6)
    assert values(found) == [10, 21, 4, 5]
    assert found[0] == Reading(at.replace(tzinfo=dt.UTC), 10, (9, 11))


def test_the_figures_of_groups_move_in_with_the_others(history_settings):
    with old_history.at_revision(history_settings.history_url.get_secret_value(), "0013") as old:
        for day, figure in ((1, "NULL"), (2, 7), (3, 8)):
            place = f"'2026-03-0{day}', '2026-03-0{day}', 1, '2026-03-0{day} 01:00:00.000000'"
            old.exec_driver_sql(
                "INSERT INTO group_figures VALUES "
                f"('db', 't', 'c', 'g', {place}, 5, {figure}, 6, 9, '')"
            )
    with HistoryStore(history_settings).open() as history:
        readings = ReadingHistory(history.connection, result(0).id)
        found = readings.of_groups("c", dt.date(2026, 3, 1), dt.date(2026, 3, 9))
    assert found == {
        "g": [
            Reading(dt.datetime(2026, 3, day, 1, tzinfo=dt.UTC), day + 5, (6, 9)) for day in (2, 3)
        ]
    }
