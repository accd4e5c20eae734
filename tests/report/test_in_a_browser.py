import re
from dataclasses import replace

import pytest

from dq.report import addresses
from tests.support.made_up import result
from tests.support.running import publish

HOSTILE = "<img src=x onerror=alert(1)><script>alert(1)</script>$x{{7*7}}"


def test_users_text_stays_text_on_every_page_and_fits_a_phone(sqlite, page):
    page.set_viewport_size({"width": 375, "height": 700})
    column = "<b>c"
    sqlite.table(f"id INT PRIMARY KEY, `{column}` TEXT", [(1, HOSTILE)])
    checks = [
        {"in_set": {"value_set": [f"{HOSTILE}!"], "name": HOSTILE, "description": HOSTILE}},
        {"expect_column_most_common_value_to_be_in_set": ["x"]},
        {"unique": {"where": HOSTILE}},
    ]
    suite = {"description": HOSTILE, "owner": HOSTILE, "columns": {column: checks}}
    publish(sqlite.settings, sqlite.check(suite))
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    paths = sorted(sqlite.settings.site_dir.rglob("*.html"))
    for path in paths:
        page.goto(path.as_uri() + "#run-1")
        assert page.locator("script, img, [onerror]").count() == 0
        assert HOSTILE in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path

    assert len(paths) == 4
    assert asked == [path.as_uri() for path in paths]


def test_a_failure_can_be_followed_from_the_front_page_to_its_rows(sqlite, page):
    for rows in ([(1, "a")], [(1, "a"), (2, None)], [(1, "a"), (2, None), (3, None)]):
        sqlite.table("id INT PRIMARY KEY, c TEXT", rows)
        publish(sqlite.settings, sqlite.check("columns: {c: [not_null]}"))

    page.goto((sqlite.settings.site_dir / "index.html").as_uri())
    assert page.inner_text("h1") == "Bad data in 1 of 1 table"
    page.get_by_role("link", name="db.t").click()

    failure = page.locator(".card.fail")
    assert "Failing since" in failure.inner_text()
    cells = " ".join(failure.locator("td").all_inner_texts())
    assert re.fullmatch(r"new this run 3 NULL known [\d-]+ [\d:]+ 2 NULL", cells)
    heights = [mark.bounding_box()["y"] for mark in failure.locator(".mark").all()]
    assert heights[0] > heights[1] > heights[2]
    assert sqlite.sql(failure.locator("pre").inner_text()) == [(2, None), (3, None)]


def test_an_address_shows_its_own_result_of_those_that_share_a_page(sqlite, page):
    def shown(address):
        page.goto(f"{site.as_uri()}/{address}")
        page.wait_for_url("**/runs-1.html*")
        return " ".join(page.inner_text("main").split())

    def counting(day, status, rows):
        made = result(day, status)
        return replace(made, checks=[replace(made.checks[0], checked_count=rows)])

    first, second = counting(396, "pass", 111), counting(397, "pass", 222)
    failed = counting(398, "fail", 333)
    carried = replace(result(399), checks=[second.carry(second.checks[0])])
    publish(sqlite.settings, first, second, failed, carried)
    site, suite = sqlite.settings.site_dir, first.id

    assert "bad row" not in shown(addresses.runs(suite, 0))
    texts = [shown(addresses.result(suite, number)) for number in range(4)]
    for text, rows in zip(texts, ("111", "222", "333", "222"), strict=True):
        assert re.findall(r"bad rows? of (\d+)", text) == [rows]
    assert ["Failed" in text for text in texts] == [False, False, True, False]
    assert ["Not run this time" in text for text in texts] == [False, False, False, True]
    page.goto(f"{site.as_uri()}/{addresses.table(suite)}")
    assert "1 check passed earlier" in page.inner_text("main")
    assert page.locator(".folded summary .pass").count() == 0


@pytest.mark.parametrize("width", [375, 1100])
def test_results_share_the_same_bad_rows_and_each_shows_only_its_own(sqlite, page, width):
    cells = ["stays", "stays", "stays", "other", "ok"]
    for cell in cells:
        sqlite.table("id INT PRIMARY KEY, c TEXT", [(1, cell)])
        checked = sqlite.check("columns: {c: [not_null, in_set: [ok]]}")
        publish(sqlite.settings, checked)
    path = sqlite.settings.site_dir / addresses.runs(checked.id, 0)
    # As a new row, and as a known one.
    assert path.read_text().count("<td>stays</td>") == 2

    page.set_viewport_size({"width": width, "height": 700})
    for number, cell in enumerate(cells):
        page.goto(f"{path.as_uri()}#{addresses.anchor(number)}")
        badges = page.locator(".checks .badge:visible").all_inner_texts()
        samples = page.locator(".samples td:last-child:visible").all_inner_texts()
        assert [each.split()[-1] for each in badges] == [
            "Failed" if samples else "Passed",
            "Passed",
        ]
        assert samples == ([] if cell == "ok" else [cell])
        assert page.locator("td.of:visible").count() == 2
