from dq.run import publish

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

    pages = sorted(sqlite.settings.site_dir.rglob("*.html"))
    for path in pages:
        page.goto(path.as_uri())
        assert page.locator("script, img, [onerror]").count() == 0
        assert path.name.startswith("runs-") or HOSTILE in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path

    assert len(pages) == 5
    assert asked == [path.as_uri() for path in pages]


def test_a_failure_can_be_followed_from_the_front_page_to_its_rows(sqlite, page):
    for rows in ([(1, "a")], [(1, "a"), (2, None)], [(1, "a"), (2, None), (3, None)]):
        sqlite.table("id INT PRIMARY KEY, c TEXT", rows)
        publish(sqlite.settings, sqlite.check("columns: {c: [not_null]}"))

    page.goto((sqlite.settings.site_dir / "index.html").as_uri())
    assert page.inner_text("h1") == "Bad data in 1 of 1 table"
    page.get_by_role("link", name="db.t").click()

    failure = page.locator(".card.fail")
    assert "Failing since" in failure.inner_text()
    assert failure.locator("td").all_inner_texts() == ["new", "3", "NULL", "known", "2", "NULL"]
    heights = [mark.bounding_box()["y"] for mark in failure.locator(".mark").all()]
    assert heights[0] > heights[1] > heights[2]
    assert sqlite.sql(failure.locator("pre").inner_text()) == [(2, None), (3, None)]
