import datetime as dt
import random

import pytest

from bench.steady import SHAPES, START, judged, rates, series
from dq.history import HistoryStore
from dq.model.baseline import Baseline, NewLevel, Reading
from dq.model.results import Run, now
from dq.model.wording import finding_with_values
from dq.project.folder import Project
from dq.project.settings import Settings
from tests.support.running import accept_all, check_table, publish


def sides(readings):
    return [each.side for each in judged(readings)]


def changed(readings, days, by):
    return [r._replace(value=r.value * by) if n in days else r for n, r in enumerate(readings)]


@pytest.mark.parametrize("shape", SHAPES)
def test_few_false_alarms_and_a_halved_or_doubled_day_is_caught(shape):
    false_alarms, _, caught = rates(SHAPES[shape], noise=0.04, seeds=range(4))
    assert false_alarms <= 0.01
    assert caught >= 0.99


def test_outliers_stay_out_of_the_baseline():
    days = range(30, 60, 2)
    found = sides(changed(series(SHAPES["flat"], 0.01, 1, 60), days, by=3))
    assert [day for day, side in enumerate(found) if side] == list(days)


@pytest.mark.parametrize("by", [0, 0.4, 3])
def test_a_fault_never_becomes_usual_and_its_mend_is_seen(by):
    found = sides(changed(series(SHAPES["weekly"], 0.01, 1, 170), range(35, 150), by))
    assert [day for day, side in enumerate(found) if side] == list(range(35, 150))


def test_the_band_of_a_growing_figure_grows_on_through_a_long_fault():
    growing = series(SHAPES["growing by 20 a day"], 0.002, 1, 160)
    lost = [r._replace(value=r.value - 600 * (20 <= n < 120)) for n, r in enumerate(growing)]
    assert [day for day, side in enumerate(sides(lost)) if side] == list(range(20, 120))


@pytest.mark.parametrize("first", [28, 7])
def test_a_change_to_one_weekday_is_accepted_for_that_day_alone(first):
    readings = changed(series(SHAPES["flat"], 0.01, 0, 90), range(first, 90, 7), by=0.5)
    *past, last = judged(readings[: first + 8])
    level = NewLevel(last.at, Baseline.of(past, last.at).change_to(last.value, last.band))
    for each in readings[first + 7 :]:
        past.append(each._replace(band=Baseline.of(past, each.at, [level]).band(unit=1)))
        assert not past[-1].side


def test_one_early_spike_is_no_weekly_rhythm():
    assert sides(changed(series(SHAPES["flat"], 0.02, 0, 40), [3], by=4))[7:] == [0] * 33


def test_a_noisy_feed_may_not_collapse():
    chance = random.Random(1)
    days = [Reading(START + dt.timedelta(days=n), chance.randint(100, 900)) for n in range(40)]
    assert [sides([*days[:n], days[n]._replace(value=2)])[-1] for n in (8, 20, 39)] == [-1] * 3
    assert not any(side < 0 for side in sides(days))


def test_an_outage_in_the_first_week_of_hourly_runs_does_not_either():
    moments = [START + dt.timedelta(hours=4 * n) for n in range(6 * 20)]
    readings = changed([Reading(at, 100) for at in moments], range(15, 120), by=0.5)
    assert sides(readings) == [0] * 15 + [-1] * 105


@pytest.mark.parametrize("by", [0, 0.4, 3])
@pytest.mark.parametrize("accepted", [35, 60])
def test_an_accepted_level_keeps_the_rhythm(by, accepted):
    readings = changed(series(SHAPES["weekly"], 0.01, 1, 130), range(35, 130), by)
    *past, last = judged(readings[: accepted + 1])
    level = NewLevel(last.at, Baseline.of(past, last.at).change_to(last.value, last.band))
    for each in readings[accepted + 1 :]:
        past.append(each._replace(band=Baseline.of(past, each.at, [level]).band(unit=1)))
        assert not past[-1].side
        assert past[-1]._replace(value=each.value * 2 + 10).side


def test_running_again_does_not_make_a_bad_day_usual():
    again = [Reading(START + dt.timedelta(days=20, minutes=n), 500) for n in range(12)]
    assert sides([*series(SHAPES["flat"], 0.01, 0, 20), *again])[20:] == [-1] * 12


def test_running_again_on_the_first_day_does_not_either():
    runs = [Reading(START + dt.timedelta(minutes=n), 1000 if n < 7 else 500) for n in range(90)]
    assert sides(runs) == [0] * 7 + [-1] * 83


def test_growth_goes_on_through_a_gap_in_the_runs():
    days = [*range(8), 40, 41, 42]
    readings = [Reading(START + dt.timedelta(days=day), 1000 + 100 * day) for day in days]
    assert sides(changed(readings, [10], by=0.5)) == [0] * 10 + [-1]


def test_hourly_runs_are_compared_at_the_same_time_of_day():
    moments = [START + dt.timedelta(hours=4 * n) for n in range(6 * 20)]
    readings = [Reading(at, 100 + 50 * at.hour) for at in moments]
    found = sides(changed(readings, [len(readings) - 1], by=0.5))
    assert found[6 * 2 :] == [0] * (6 * 18 - 1) + [-1]


def run_on(sqlite, day, values):
    sqlite.table("c INT", values)
    project = Project.read(sqlite.root)
    run = Run.by_hand(dt.date(2026, 3, day))
    (result,) = publish(sqlite.settings, check_table(sqlite.settings, project.suites[0], run))
    return result.checks


def test_each_figure_learns_from_the_history_and_the_report_draws_its_band(sqlite):
    sqlite.suite(
        "{checks: [steady], columns: {c: [steady: null_share, steady: mean, steady: sum]}}"
    )
    usual = [10] * 90 + [None] * 10
    for day in range(1, 8):
        notes = {(check.status, check.note) for check in run_on(sqlite, day, usual)}
        assert notes == {("pass", f"still learning, from {day - 1} of 7 runs so far")}
    assert {(check.status, check.note) for check in run_on(sqlite, 8, usual)} == {("pass", None)}

    found = {check.title: check for check in run_on(sqlite, 9, [30] * 10 + [None] * 40)}
    assert {title: check.note for title, check in found.items()} == {
        "c: steady null share": "higher than usual",
        "c: steady mean": "higher than usual",
        "c: steady sum": "lower than usual",
        "steady row count": "lower than usual",
    }
    assert finding_with_values(found["steady row count"]).endswith("50; expected 95 to 105")
    assert 'class="band"' in (sqlite.settings.site_dir / "tables/db/t/index.html").read_text()


def test_a_history_that_is_down_spares_the_other_checks(sqlite):
    sqlite.settings = Settings(root=sqlite.root, history_url=f"sqlite:///{sqlite.root}")
    steady, rows = sqlite.check("checks: [steady, row_count: 3]").checks
    assert (steady.status, rows.status) == ("error", "pass")


def test_a_sensitive_mean_is_refused(sqlite):
    (check,) = sqlite.check("{sensitive: id, columns: {id: [steady: mean]}}").checks
    assert "not stored" in check.error


@pytest.mark.parametrize(("rows", "note"), [(10, "lower"), (1000, "higher")])
def test_a_tenfold_change_is_caught_from_the_third_result_however_often_it_runs(sqlite, rows, note):
    sqlite.suite("checks: [steady]")
    for day in (1, 2):
        run_on(sqlite, day, range(100))
    assert {run_on(sqlite, 3, range(rows))[0].note for _ in range(8)} == {f"{note} than usual"}
    assert run_on(sqlite, 4, range(130))[0].status == "pass"


def test_a_sum_may_change_its_sign_while_it_learns(sqlite):
    sqlite.suite("columns: {c: [steady: sum]}")
    found = [run_on(sqlite, day, [total])[0] for day, total in enumerate([50, 40, -30, -900], 1)]
    assert [check.status for check in found] == ["pass", "pass", "pass", "fail"]


def grown(sqlite, totals):
    sqlite.suite("checks: [steady: growth]")
    return [run_on(sqlite, day, range(total))[0] for day, total in totals]


def test_growth_is_per_day_across_gaps_and_reruns(sqlite):
    found = grown(sqlite, [(1, 500), (2, 600), (2, 600), (5, 900), (6, 1000), (7, 1000), (7, 1000)])
    assert [check.observed_value for check in found] == [None, 100, 100, 100, 100, 0, 0]
    assert [check.status for check in found] == ["pass"] * 5 + ["fail"] * 2


def test_three_days_with_no_inserts_break_even_an_uneven_growth(sqlite):
    totals = [10, 12, 60, 65, 150, 153, 200, 290, 294, 294, 294, 294]
    *usual, stalled = grown(sqlite, enumerate(totals, 1))
    assert {check.status for check in usual[-3:]} == {"pass"}
    assert (stalled.status, stalled.note) == ("fail", "no rows were added in 3 days")
    assert not stalled.bounds[0] <= 0
    accept_all(sqlite, dt.date(2026, 3, 12))
    assert {check.status for check in grown(sqlite, [(13, 294), (17, 294)])} == {"pass"}


def test_an_accepted_level_that_tells_of_a_column_is_hidden_once_that_is_marked(sqlite):
    sqlite.suite(suite := "columns: {c: [steady: sum]}")
    for day, total in enumerate([50, 40, -987654], 1):
        run_on(sqlite, day, [total])
    path = accept_all(sqlite, dt.date(2026, 3, 3))
    assert "987694" in path.read_text()
    sqlite.suite(f"sensitive: c\n{suite}")
    assert any("--tidy" in str(fault) for fault in sqlite.lint())
    assert "987694" not in accept_all(sqlite, dt.date(2026, 3, 3)).read_text()


def test_growth_outlives_the_pruning_of_its_results(sqlite):
    grown(sqlite, [(1, 100), (2, 200), (3, 300)])
    with HistoryStore(sqlite.settings).open() as history, history.locked():
        assert history.prune(now())
    assert grown(sqlite, [(2, 230)])[0].observed_value == 130


def test_a_query_is_held_to_its_history_until_its_column_is_marked(sqlite):
    query = "SELECT SUM(c) FROM {batch} WHERE '{{ ds }}' LIKE '2026-03-%'"
    sqlite.suite(suite := f'checks: [steady: {{query: "{query}"}}]')
    found = [run_on(sqlite, day, [c])[0] for day, c in enumerate([50, 60, 987654], 1)]
    assert [check.note for check in found][2:] == ["higher than usual"]
    sqlite.suite(f"sensitive: c\n{suite}")
    assert "not stored" in run_on(sqlite, 4, [1])[0].error
    with HistoryStore(sqlite.settings).open() as history:
        assert {result.checks[0].observed_value for result in history.results()} == {None}


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ("SELECT COUNT(*) FROM {batch};", None),
        ("SELECT 1, 2", "several columns"),
        ("SELECT c FROM {batch}", "several rows"),
        ("SELECT 'many'", "not a number"),
        ("DELETE FROM t", "must be a SELECT"),
    ],
)
def test_a_query_must_give_one_number(any_db, query, error):
    any_db.table("c INT", [1, 2, 3])
    (check,) = any_db.check(f'{{sensitive: c, checks: [steady: {{query: "{query}"}}]}}').checks
    assert error in check.error if error else check.observed_value == 3


def test_a_noisy_feed_that_rests_on_sundays_may_not_collapse_on_other_days():
    draw, days = random.Random(1), [START + dt.timedelta(days=day) for day in range(45)]
    readings = [Reading(at, draw.uniform(300, 900) * (n % 7 != 1)) for n, at in enumerate(days)]
    assert Baseline.of(readings[:-1], days[-1]).band(1).low > 50
