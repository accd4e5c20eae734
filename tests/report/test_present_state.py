"""The report and the alerts never say that all is well when it isn't."""

import datetime as dt
import html
import re
from dataclasses import replace

import pytest

from dq.history import HistoryStore, Point, Present, Summary
from dq.model.results import Status, now
from dq.project.folder import Project
from dq.report import addresses, pages
from dq.report.charts import _labels, chart
from dq.report.table_state import table_states
from tests.support.made_up import dated, result
from tests.support.running import publish, record

TODAY = 400


def of_day(day, status="pass", says_so=True):
    """Checked now, as in a backfill."""
    return replace(dated(result(day, status)), checked_at=now(), dated=says_so or None)


@pytest.fixture
def project(sqlite):
    sqlite.write("expectations/db/t.yml", "columns: {c: [not_null]}")
    return sqlite


def text_of(project, address=addresses.FRONT):
    page = (project.settings.site_dir / address).read_text().partition("<main>")[2]
    return " ".join(re.sub("<[^>]+>", "", page).split())


def test_a_backfill_keeps_the_present_and_corrects_since_when_it_fails(settings):
    def since_after(new):
        record(history, [new])
        present = Present.of(history, new.id)
        assert present.own.run.date == result(9).run.date
        ((incident, *_),) = present.broken
        ids.add(incident.id)
        return incident.since.date()

    ids = set()
    with HistoryStore(settings).open() as history:
        assert since_after(of_day(9, "fail")) == result(9).run.date
        assert since_after(of_day(2)) == result(9).run.date
        assert since_after(of_day(7, "fail")) == result(7).run.date
        assert since_after(of_day(8)) == result(9).run.date
        with history.locked():
            history.prune(now())
        assert [each.status for each in history.results()] == ["fail"]
    assert len(ids) == 1


def test_results_that_did_not_say_they_were_dated_are_put_in_order(settings):
    with HistoryStore(settings).open() as history:
        record(history, [of_day(9, "fail", False), of_day(2, says_so=False), of_day(5)])
        assert [r.data_day for r in history.results()] == [result(n).run.date for n in (9, 5, 2)]


def test_a_day_in_the_future_hides_no_later_run(settings):
    typo = replace(of_day(9000), checked_at=now() - dt.timedelta(days=1))
    with HistoryStore(settings).open() as history:
        record(history, [typo, of_day(TODAY, "fail")])
        assert Present.of(history, typo.id).own.status == "fail"


def test_a_check_of_yesterdays_rows_does_not_vouch_for_todays_data(project):
    project.table("c TEXT", ["2024-03-01"])
    project.write(
        "expectations/db/t.yml", "where: c = '{{ yesterday_ds }}'\ncolumns: {c: [unique]}"
    )
    assert project.dq("check", "--date", "2024-03-02").returncode == 0
    assert "Run date 2024-03-02" in text_of(project)
    assert "Data of" not in text_of(project)


def test_a_cleared_task_keeps_its_failure_and_its_page(project):
    statuses = ["error", "fail", "error", "pass"]
    tries = [result(TODAY - 3 + n, status, run_id="a") for n, status in enumerate(statuses)]
    recorded = publish(project.settings, *tries)
    assert [each.attempt for each in recorded] == [0, 1, 2, 3]
    assert re.search("Passed.*Try4.*Failed", text_of(project, addresses.runs(tries[0].id, 0)))
    assert "Every table passed" in text_of(project)


def test_each_page_is_found_by_its_address_and_a_runs_link_by_its_last_try(project):
    tries = [result(TODAY - 1, "fail", run_id="a"), result(TODAY, run_id="a"), result(TODAY - 2)]
    failed, cleared, _ = publish(project.settings, *tries)
    with HistoryStore(project.settings).open() as history:
        (table,) = table_states(history, Project.read(project.root))

        def page(address):
            found = pages.at(address, history, table, None)
            return found and found.partition("<main>")[2].partition("</main>")[0]

        site = project.settings.site_dir
        for path in site.glob("*/**/*.html"):
            assert page(str(path.relative_to(site))) in path.read_text()
        last = page(addresses.last_try(failed.id, failed.run))
        assert last == page(addresses.one_try(cleared.id, cleared.run, 1))
        assert "Passed" in last
        assert "Failed" in page(addresses.one_try(failed.id, failed.run, 0))
        assert page(addresses.one_try(failed.id, failed.run, 2)) is None


def test_a_failure_beside_an_error_is_bad_data_and_a_refused_file_is_not(project):
    project.write("expectations/db/u.yml", "columns: {c: [not_null]}")
    failed, broke = result(TODAY, "fail"), result(TODAY, "error")
    both = replace(broke, checks=[*failed.checks, replace(broke.checks[0], id="d")])
    refused = replace(result(TODAY, "fail", "u"), of_refused_load=True, row_count=777)
    publish(project.settings, both, result(TODAY - 1, suite="u"), refused)
    assert both.status is Status.ERROR
    assert "Bad data in 1 of 2 tables" in text_of(project)
    assert "A file was not loaded into 1 of 2 tables" in text_of(project)
    assert "777" not in text_of(project) + text_of(project, addresses.table(refused.id))


def test_an_old_result_a_removed_suite_and_a_broken_project_are_told(project):
    old = result(TODAY - 40)
    publish(project.settings, old)
    assert "1 of 1 table should have been checked by now" in text_of(project)
    (project.root / "expectations/db/t.yml").rename(project.root / "expectations/db/t.ym")
    publish(project.settings)
    assert "t.ym: is not a suite" in text_of(project)
    assert "no longer checked" in text_of(project, addresses.table(old.id))
    project.write("sources.yml", "[broken")
    publish(project.settings)
    assert "The project has 1 fault sources.yml" in text_of(project)


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        ("db: {url: x, schedule: dayly}", "'dayly' is neither a cron expression"),
        ("db: {url: x, checked_elsewhere: {tt: null}}", "it has no suite 'tt'"),
        ("db: {url: x}\nb: {url: x, dag_id: db_quality, schedule: '@daily'}", "same schedule"),
    ],
)
def test_a_fault_that_turns_a_dag_red_is_on_the_front_page(project, sources, cause):
    project.write("sources.yml", sources)
    publish(project.settings, result(TODAY))
    assert "The project has" in text_of(project)
    assert cause in html.unescape(text_of(project))


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", b'{"history": 1}', b"\xff"])
def test_a_site_with_a_damaged_marker_is_written_anew(project, damage):
    publish(project.settings, result(TODAY - 1))
    (project.settings.site_dir / addresses.MARKER).write_bytes(damage)
    publish(project.settings, result(TODAY, "fail"))
    assert "Bad data" in text_of(project)


def test_a_suites_page_gives_its_query_once(project):
    project.table("c INT", [1])
    project.write("expectations/db/t.yml", "checks:\n- sql: SELECT c FROM {batch} WHERE c = 2")
    assert project.dq("check").returncode == 0
    assert text_of(project, "expectations/db/t.html").count("WHERE c = 2") == 1


def test_the_ends_of_a_narrow_axis_differ():
    assert list(_labels(1000.1, 1000.4).values()) == ["1,000.1", "1,000.4"]
    assert list(_labels(12_000_001, 12_000_002).values()) == ["12,000,001", "12,000,002"]


def test_a_chart_is_scaled_to_its_figures_and_its_latest_band():
    runs = [Summary(result(day), "", day, day, False) for day in range(10)]
    bands = [(12, 800)] * 7 + [(95, 105)] * 3
    points = [Point(day, Status.PASS, 98 + day % 5, *band) for day, band in enumerate(bands)]
    assert [label for _, label in chart(points, runs, False).ticks] == ["95", "105"]
    assert list(_labels(1.8e18, 2e12).values()) == ["1,800,000,000,000,000,000", "2T"]


def test_all_runs_opens_on_the_present_and_its_pages_link_both_ways(project):
    publish(project.settings, *(of_day(day) for day in range(380, 400)))
    publish(project.settings, of_day(1))
    first, second = (addresses.runs(result(0).id, number) for number in (0, 20))

    def links_to(address, words, target):
        return f'{target}">{words}' in (project.settings.site_dir / address).read_text()

    assert links_to(addresses.table(result(0).id), "All runs", first)
    assert links_to(first, "Later runs", second)
    assert links_to(second, "Earlier runs", first)


def test_a_project_with_no_suites_has_a_front_page(sqlite):
    sqlite.write("sources.yml", {"db": {"url": sqlite.url}})
    with HistoryStore(sqlite.settings).open() as history:
        assert "No table has a suite yet" in pages.front_page(history, [], [])
