"""While a mark cannot be resolved, all that it might reach is hidden, and nothing else."""

import pytest

from dq.history import History
from dq.model.exact_json import to_json
from dq.run import publish

ON_CONTACT = "columns: {contact: [length: 1], note: [length: 1]}"


def people(db, name="t", column="contact"):
    columns = f"id INT PRIMARY KEY, {column} VARCHAR(20), note INT"
    db.table(columns, [(7, "SECRET", 424242)], name)


def shown(result):
    return [word for word in ("SECRET", "424242") if word in to_json(result)]


@pytest.mark.parametrize("applies_to", ["{tables: [t]}", "{}", "{has_column: emial}"])
def test_a_rules_mark_that_no_table_has_is_an_error(db, applies_to):
    people(db, column="email")
    db.write("rules/r.yml", f"applies_to: {applies_to}\nsensitive: [emial]")
    result = db.check("columns: {email: [length: 1]}")
    assert "r.yml: under `sensitive`" in result.error and "emial" in result.error


def test_a_rule_for_many_tables_spares_those_that_never_had_the_column(db):
    people(db)
    people(db, "u", "email")
    db.write("rules/r.yml", "applies_to: {}\nsensitive: [email]")
    assert shown(db.check(ON_CONTACT)) == ["SECRET", "424242"]


def test_a_table_that_a_rule_names_is_hidden_while_it_lacks_the_column(sqlite):
    people(sqlite)
    people(sqlite, "u", "email")
    sqlite.write("rules/r.yml", "applies_to: {tables: [t, u]}\nsensitive: [email]")
    result = sqlite.check(ON_CONTACT)
    assert (result.status, shown(result)) == ("fail", [])
    assert "narrow `applies_to`" in result.checks[0].hidden["contact"]


def test_a_rules_column_is_followed_through_renames_in_one_of_many_tables(sqlite):
    people(sqlite, column="email")
    people(sqlite, "u", "email")
    sqlite.write("rules/r.yml", "applies_to: {}\nsensitive: [email]")
    publish(sqlite.settings, sqlite.check("columns: {id: [not_null]}"))
    for old, new in ("email", "mail"), ("mail", "contact"):
        sqlite.sql(f"ALTER TABLE t RENAME COLUMN {old} TO {new}")
        (result,) = publish(sqlite.settings, sqlite.check(ON_CONTACT.replace("contact", new)))
        assert shown(result) == ["424242"]
        assert "it may be email" in result.checks[0].hidden[new]


def test_a_rules_column_may_be_in_another_source(sqlite, tmp_path):
    people(sqlite)
    sqlite.write("in/t.csv", "id,email\n1,a\n")
    sqlite.write("sources.yml", {"db": {"url": sqlite.url}, "files": {"path": "in"}})
    sqlite.write("expectations/files/t.yml", "columns: {id: [not_null]}")
    sqlite.write("rules/r.yml", "applies_to: {}\nsensitive: [email]")
    unsure = sqlite.check(ON_CONTACT)
    assert (unsure.status, shown(unsure)) == ("fail", [])
    assert sqlite.dq("check", "files").returncode == 0
    assert shown(sqlite.check(ON_CONTACT)) == ["SECRET", "424242"]


def test_a_renamed_column_is_hidden_from_other_suites_until_its_mark_follows(db):
    people(db)
    db.table("id INT PRIMARY KEY, who VARCHAR(20)", [(1, "SECRET2")], "u")
    db.suite("sensitive: [email]\ncolumns: {id: [not_null]}")
    others = {
        "more": f"table: t\n{ON_CONTACT}",
        "u": "columns: {who: [references: t.contact]}\nchecks: [sql: SELECT * FROM t]",
    }
    for name, suite in others.items():
        result = db.check(suite, name)
        assert (result.status, shown(result)) == ("fail", [])
        assert "t has no column 'email'" in to_json(result)


def test_a_renamed_tables_columns_are_hidden_by_name(db):
    people(db, "people")
    db.suite("sensitive: [contact]\ncolumns: {id: [not_null]}", "customers")
    assert shown(db.check(ON_CONTACT, "people")) == ["424242"]


def test_a_precaution_erases_nothing(sqlite):
    people(sqlite)
    publish(sqlite.settings, sqlite.check(ON_CONTACT))
    sqlite.suite("table: t\nsensitive: [notes]\ncolumns: {id: [not_null]}", "slip")
    (second,) = publish(sqlite.settings, sqlite.check(ON_CONTACT))
    assert (shown(second), second.checks[0].new_count) == ([], 0)
    with History.open(sqlite.settings) as history:
        assert shown(history.results()) == ["SECRET", "424242"]


def test_a_marked_view_that_cannot_be_traced_hides_its_source_until_it_can(server):
    people(server)
    server.sql("CREATE VIEW v AS SELECT id, contact AS tax FROM t")
    suite = f"{ON_CONTACT}\nchecks: [expect_column_sum_to_be_between: {{column: id, max_value: 1}}]"
    publish(server.settings, server.check(suite))
    server.suite("sensitive: [tax]\ncolumns: {id: [not_null]}", "v")
    (result,) = publish(server.settings, server.check(suite))
    assert "grant SHOW VIEW" in result.checks[0].hidden["contact"]
    with History.open(server.settings) as history:
        assert shown(stored := history.results()) == []
    assert [each.checks[-1].observed_value for each in stored] == [None, 7]
    server.source(url=server.root_url)
    assert shown(publish(server.settings, server.check(suite))) == ["424242"]


def test_the_catalogue_is_shown_and_the_servers_statistics_are_not(server):
    people(server)
    server.source(url=server.root_url)
    listing = "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()"
    queries = [listing, "SELECT info FROM information_schema.processlist"]
    checks = [{"sql": {"name": query, "query": query}} for query in queries]
    tables, statements = server.check({"sensitive": ["contact"], "checks": checks}).checks
    assert (tables.samples.rows, statements.samples) == ([["t"]], None)
