import datetime as dt
import itertools
import json
import multiprocessing
import posixpath
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import pytest
import sqlalchemy as sa

from dq.history import HistoryStore
from dq.model.errors import DqError
from dq.report import addresses, pages
from dq.report.front import FrontPage
from dq.report.sites import LocalSite, S3Site, configured_sites
from tests.support import servers
from tests.support.made_up import START, result
from tests.support.running import publish


def reachable(site):
    """Every page that links lead to from the front page. Fails on a link that leads nowhere."""
    pages, waiting = {}, [addresses.FRONT]
    while waiting:
        if (address := waiting.pop()) in pages:
            continue
        content = site.read(address)
        assert content, f"nothing at {address}"
        pages[address] = content.decode()
        for link in re.findall(r'href="(?!data:|http://airflow\.test/)([^"#]+)', pages[address]):
            waiting.append(posixpath.normpath(posixpath.join(posixpath.dirname(address), link)))
    return pages


def shown_runs(site):
    """The name of each result that can be reached. Fails on a link to one that isn't there."""
    pages = reachable(site)
    for address, content in pages.items():
        for link, anchor in re.findall(r'href="([^"#]+)#(run-\d+)"', content):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(address), link))
            assert f'id="{anchor}"' in pages[target]
    found = re.findall(r"Validation result</dt><dd>([^<]+)", "".join(pages.values()))
    assert len(found) == len(set(found))
    return set(found)


def pages_of(results):
    return {each.run_name for each in results}


def stored(settings):
    if not settings.s3_bucket:
        files = settings.site_dir.rglob("*.html")
        return {path.relative_to(settings.site_dir).as_posix() for path in files}
    listed = S3Site(settings).client.list_objects_v2(Bucket=settings.s3_bucket)["Contents"]
    return {item["Key"].removeprefix("our reports/dq/") for item in listed} - {"site.json"}


def test_every_link_resolves_for_awkward_names_and_both_sites_are_the_same(settings):
    names = ["order items", "order/items", "order-items", "..", "订单", "50%?#"]
    results = [result(0, "fail", suite=name, run_id="manual__12:00+00:00/../x") for name in names]
    publish(settings, *results)
    pages = [reachable(site) for site in configured_sites(settings)]

    assert shown_runs(configured_sites(settings)[-1]) == pages_of(results)
    assert len(pages_of(results)) == len(names)
    assert stored(settings) == pages[0].keys() == pages[-1].keys()
    assert pages[0] == pages[-1]
    link = "http://airflow.test/dags/a_dag/runs/manual__12%3A00%2B00%3A00%2F..%2Fx"
    assert link in pages[0][addresses.table(results[0].id)]


def test_sites_get_the_same_pages_and_only_those_that_they_lack(sqlite, monkeypatch):
    ticks = (START + dt.timedelta(days=n) for n in itertools.count())
    monkeypatch.setattr("dq.report.pages.now", lambda: next(ticks))
    ahead, behind = sites = [LocalSite(sqlite.root / name) for name in ("ahead", "behind")]
    old, new = result(0, suite="old"), result(1, suite="new")
    monkeypatch.setattr("dq.report.publishing.configured_sites", lambda _: [ahead])
    publish(sqlite.settings, old)
    before = reachable(ahead)
    monkeypatch.setattr("dq.report.publishing.configured_sites", lambda _: sites)
    publish(sqlite.settings, new)

    after = reachable(ahead)
    assert after.keys() == reachable(behind).keys()
    for address, content in reachable(behind).items():
        is_old = address in before and address != addresses.FRONT
        assert after[address] == (before[address] if is_old else content)


def test_eight_tasks_that_publish_at_once_lose_nothing(settings):
    results = [result(n, suite=f"t{n % 3}") for n in range(8)]
    with ProcessPoolExecutor(8, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(publish, [settings] * 8, results))
    for site in configured_sites(settings):
        assert shown_runs(site) == pages_of(results)


def test_old_pages_stay_reachable_and_cost_nothing_to_publish(settings, monkeypatch):
    def cost(new):
        calls = []

        def counting(kind, method):
            real = getattr(kind, method)
            patch.setattr(kind, method, lambda *a, **k: calls.append(method) or real(*a, **k))

        with monkeypatch.context() as patch:
            counting(sa.Connection, "execute")
            counting(LocalSite, "pages")
            for kind in (LocalSite, S3Site):
                counting(kind, "read")
                counting(kind, "write")
            publish(settings, new)
        return sorted(calls)

    results = [result(day) for day in range(91)]
    publish(settings, *results[:10])
    after_few = cost(results[10])
    publish(settings, *results[11:-2])
    shutil.rmtree(settings.site_dir)
    publish(settings, results[-2])

    assert cost(results[-1]) == after_few
    for site in configured_sites(settings):
        assert shown_runs(site) == pages_of(results)


def test_retention_prunes_results_and_pages_together_but_keeps_a_tables_last(settings, monkeypatch):
    monkeypatch.setattr(addresses, "RUNS_PER_PAGE", 4)
    old = [result(day) for day in range(9)]
    kept = [result(0, suite="idle"), *(result(day) for day in range(395, 400))]
    publish(settings, *old, *kept[:-1])
    publish(settings.model_copy(update={"retention_days": 30}), kept[-1])

    with HistoryStore(settings).open() as history:
        assert pages_of(history.results()) == pages_of(kept)
    site = configured_sites(settings)[-1]
    assert shown_runs(site) == pages_of(kept)
    assert stored(settings) == reachable(site).keys()


def test_a_site_that_was_out_of_reach_catches_up(settings, sqlite):
    (sqlite.root / "a file").touch()
    closed = f"http://127.0.0.1:{servers.free_port()}"
    broken = {"s3_endpoint": closed} if settings.s3_bucket else {"site_dir": sqlite.root / "a file"}
    with pytest.raises(DqError, match="cannot be used"):
        publish(settings.model_copy(update=broken), result(0))
    publish(settings, result(1))
    assert shown_runs(configured_sites(settings)[-1]) == pages_of([result(0), result(1)])


def test_two_histories_never_write_one_site(settings, sqlite):
    other = type(settings)(**dict(settings) | {"history_url": f"sqlite:///{sqlite.root}/other.db"})
    publish(settings, result(0))
    if settings.s3_bucket:
        with pytest.raises(DqError, match="holds the report of another history"):
            publish(other, result(1))
    else:
        publish(other, result(1))
    assert shown_runs(LocalSite(settings.site_dir)) == pages_of([result(1)])
    publish(settings, result(2))
    for site in configured_sites(settings):
        assert shown_runs(site) == pages_of([result(0), result(2)])


def test_a_site_of_the_first_release_shows_each_result_and_keeps_no_page_that_nothing_could_erase(
    settings,
):
    results = [result(day) for day in range(370, 395)]
    publish(settings, *results)
    addresses_then = [addresses.one_try(each.id, each.run, 0) for each in results]
    for site in configured_sites(settings):
        marker = json.loads(site.read(addresses.MARKER))
        site.write(addresses.MARKER, json.dumps({k: marker[k] for k in ("history", "revision")}))
        site.delete(addresses.runs(results[0].id, 24))
        for address in addresses_then:
            site.write(address, "a value " * 1000)

    publish(settings)
    for site in configured_sites(settings):
        assert shown_runs(site) == pages_of(results)
        assert not any(map(site.read, addresses_then))
    assert stored(settings) == reachable(configured_sites(settings)[-1]).keys()


def test_a_passing_result_takes_less_than_a_block_of_disk(sqlite):
    def of_15_checks(day):
        one = result(day)
        check = replace(one.checks[0], description="long " * 40, checked_count=10**6 + day)
        return replace(one, checks=[replace(check, id=str(n)) for n in range(15)])

    publish(sqlite.settings, *map(of_15_checks, range(40)))
    pages = sqlite.settings.site_dir.rglob("runs-*")
    assert sum(path.stat().st_size + 4096 for path in pages) / 40 < 2800


def test_a_run_writes_the_front_page_for_a_failure_and_otherwise_only_so_often(sqlite, monkeypatch):
    def fronts_written(*results):
        written.clear()
        for each in results:
            publish(sqlite.settings, each, front=FrontPage.IN_TURNS)
            assert each.run_name.encode() in site.read(addresses.runs(each.id, 0))
        return len(written)

    for number in range(100):
        sqlite.suite("columns: {c: [not_null]}", f"t{number}")
    site, written, real = LocalSite(sqlite.settings.site_dir), [], pages.front_page
    monkeypatch.setattr(pages, "front_page", lambda *given: written.append(1) or real(*given))
    publish(sqlite.settings, result(399, suite="t0"))

    assert fronts_written(*(result(400, suite=f"t{n}") for n in range(12))) == 1
    assert fronts_written(result(400, "fail", "t12")) == 1
    assert b"Bad data in 1 of 100 tables" in site.read(addresses.FRONT)
    assert fronts_written(*(result(400, "fail", f"t{n}") for n in range(13, 23))) == 4
    publish(sqlite.settings)
    assert b"Bad data in 11 of 100 tables" in site.read(addresses.FRONT)


def test_a_results_page_names_the_column_where_a_stored_sentence_does_not(sqlite):
    checked = result(399)
    check = checked.checks[0]
    checks = [
        replace(check, column="a", title="a: steady mean", statement=["The mean must be steady."]),
        replace(check, column="b", title="b: not_null", statement=["", "b", " must be there."]),
    ]
    publish(sqlite.settings, replace(checked, checks=checks))
    page = (sqlite.settings.site_dir / addresses.runs(checked.id, 0)).read_text()
    assert "a: steady mean" in page
    assert "b: not_null" not in page
