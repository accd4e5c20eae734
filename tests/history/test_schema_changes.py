from dataclasses import replace

from tests.support.running import publish

SUITE = "checks: [not_null: id]"


def changes(sqlite):
    (result,) = publish(sqlite.settings, sqlite.check(SUITE))
    return result.schema_changes


def test_a_column_added_dropped_or_retyped_is_named_once_and_stays_on_the_page(sqlite):
    sqlite.table("id INT, old TEXT, same TEXT", [(1, "", "")])
    assert changes(sqlite) == []
    sqlite.sql("DROP TABLE t")
    assert changes(sqlite) == []
    sqlite.table('id BIGINT, same TEXT, "<new>" TEXT', [(1, "", "")])
    assert changes(sqlite) == [
        "column id was changed from int to bigint",
        "column old was dropped",
        "column <new> was added",
    ]
    assert "Column &lt;new&gt; was added" in (sqlite.settings.site_dir / "index.html").read_text()
    assert changes(sqlite) == []
    assert (
        "column old was dropped"
        in (sqlite.settings.site_dir / "tables/db/t/index.html").read_text()
    )


def test_a_refused_load_hides_no_change_and_ends_no_spell_of_failure(sqlite):
    suite = "checks: [not_null: c]"
    (first,) = publish(sqlite.settings, sqlite.check(suite))
    sqlite.sql("ALTER TABLE t ADD new TEXT")
    publish(sqlite.settings, replace(sqlite.check(SUITE), of_refused_load=True))
    (last,) = publish(sqlite.settings, sqlite.check(suite))
    assert last.schema_changes == ["column new was added"]
    assert last.checks[0].failing_since == first.checked_at
