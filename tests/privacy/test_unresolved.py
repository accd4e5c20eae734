"""While a mark cannot be resolved, all that it might reach is hidden, and nothing else."""

import pytest

from dq.history import HistoryStore
from dq.model.exact_json import to_json
from tests.support.profiling import run_profile
from tests.support.running import publish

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
    with HistoryStore(sqlite.settings).open() as history:
        assert shown(history.results()) == ["SECRET", "424242"]


def test_a_marked_view_that_cannot_be_traced_hides_its_source_until_it_can(server):
    people(server)
    server.sql("CREATE VIEW v AS SELECT id, contact AS tax FROM t")
    suite = f"{ON_CONTACT}\nchecks: [expect_column_sum_to_be_between: {{column: id, max_value: 1}}]"
    publish(server.settings, server.check(suite))
    server.suite("sensitive: [tax]\ncolumns: {id: [not_null]}", "v")
    (result,) = publish(server.settings, server.check(suite))
    assert "SHOW VIEW" in result.checks[0].hidden["contact"]
    with HistoryStore(server.settings).open() as history:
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


def test_a_mark_that_no_source_has_is_an_error_once_all_were_seen(sqlite):
    people(sqlite)
    sqlite.write("sources.yml", {"db": {"url": sqlite.url}, "other": {"url": sqlite.url}})
    sqlite.write("expectations/other/t.yml", "columns: {id: [not_null]}")
    sqlite.suite("columns: {id: [not_null]}")
    sqlite.write("rules/r.yml", "applies_to: {}\nsensitive: [snn]")
    done = sqlite.dq("check")
    assert done.returncode == 2 and "under `sensitive`" in done.stdout


def test_a_reference_that_leads_nowhere_stays_hidden(sqlite):
    people(sqlite)
    people(sqlite, "p", "tax")
    sqlite.suite("sensitive: tax\ncolumns: {id: [not_null]}", "p")
    result = sqlite.check(ON_CONTACT.replace("[length: 1]", "[length: 1, references: p.ssn]", 1))
    assert shown(result) == ["424242"]


def test_a_copy_may_hold_a_marked_column_under_another_name(sqlite):
    people(sqlite)
    people(sqlite, "p", "ssn")
    original = "sensitive: ssn\nchecks: [same_as: {to: db.t, lag: 0s}]"
    sqlite.suite(original, "p")
    assert shown(sqlite.check(ON_CONTACT)) == []
    publish(sqlite.settings, sqlite.check(original, "p"))
    assert shown(sqlite.check(ON_CONTACT)) == ["424242"]


def test_a_table_that_was_renamed_out_of_a_rules_pattern_stays_hidden(sqlite):
    people(sqlite, "cust_a")
    people(sqlite, "cust_b")
    sqlite.write("rules/r.yml", "applies_to: {tables: cust_*}\nsensitive: contact")
    publish(sqlite.settings, sqlite.check(ON_CONTACT, "cust_b"))
    people(sqlite, "u")
    assert shown(sqlite.check(ON_CONTACT, "u")) == ["SECRET", "424242"]
    sqlite.sql("ALTER TABLE cust_b RENAME TO clients")
    assert shown(sqlite.check(ON_CONTACT, "clients")) == ["424242"]


def test_a_json_field_that_no_row_has_hides_the_others(any_db):
    any_db.table("id INT PRIMARY KEY, doc JSON", [(1, '{"ssn": "SECRET", "n": "424242"}')])
    fields = "columns: {doc.ssn: [length: 1], doc.n: [length: 1]}"
    assert shown(any_db.check(f"sensitive: doc.snn\n{fields}")) == []
    assert shown(any_db.check(f"sensitive: doc.ssn\n{fields}")) == ["424242"]


def test_only_a_stored_function_keeps_a_view_from_being_traced(server):
    people(server)
    server.source(url=server.root_url)
    server.suite("sensitive: x\ncolumns: {id: [not_null]}", "v")
    server.sql("CREATE VIEW v AS SELECT id, INET6_NTOA(contact) AS x FROM t")
    assert shown(server.check(ON_CONTACT)) == ["424242"]
    server.sql(
        "CREATE FUNCTION of_id(n INT) RETURNS TEXT READS SQL DATA RETURN (SELECT note FROM t)"
    )
    server.sql("CREATE OR REPLACE VIEW v AS SELECT id, of_id(1) AS x FROM t")
    assert shown(server.check(ON_CONTACT)) == []


def test_the_profiler_marks_no_view_that_would_hide_every_table(server):
    people(server, column="email")
    server.sql("CREATE VIEW a_view AS SELECT * FROM t")
    outcomes = run_profile(server)
    assert [outcomes[name].draft.sensitive for name in ("t", "a_view")] == [["email", "note"], []]
    assert "SHOW VIEW" in outcomes["a_view"].draft.problems[0]
