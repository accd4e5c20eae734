"""An incident ends as recovered only when its data was seen good."""

import datetime as dt

import pytest

from dq.model.results import now
from tests.support.on_call import samples

POSITIVE = "columns: {total: [between: {min_value: 0%s}]}"
OF_PAID = POSITIVE % ", where: \"status = 'paid'\""
HIDDEN_SET = "sensitive: status\ncolumns: {status: [in_set: [new%s]]}"
DAILY = "where: day = '{{ ds }}'\n"


@pytest.fixture
def db(sqlite):
    rows = [
        (1, "paid", -1, "2026-03-01"),
        (2, "paid", 1, "2026-03-01"),
        (3, "new", 1, "2026-03-02"),
    ]
    sqlite.table("id INT PRIMARY KEY, status TEXT, total INT, day DATE", rows)
    sqlite.suite(POSITIVE % "")
    return sqlite


def load(db, rows, mode="upsert"):
    path = db.write("f.csv", f"id,status,total,day\n{rows}\n")
    return db.dq("load", path, "db.t", "--mode", mode).returncode


@pytest.mark.parametrize(
    ("suite", "sql", "edited", "heard"),
    [
        (OF_PAID, "UPDATE t SET total = 1", None, ["Recovered"]),
        (OF_PAID, "DELETE FROM t WHERE id = 1", None, ["Recovered"]),
        (OF_PAID, "UPDATE t SET status = 'settled'", None, ["Out of scope"]),
        (f"allow_empty: true\n{OF_PAID}", "UPDATE t SET status = ''", None, ["Out of scope"]),
        (OF_PAID, "UPDATE t SET status = 'settled' WHERE id = 1", None, ["Out of scope"]),
        (OF_PAID, "UPDATE t SET status = '', total = 1 WHERE id = 1", None, ["Recovered"]),
        (HIDDEN_SET % "", None, HIDDEN_SET % ", paid", ["Check changed"]),
        (HIDDEN_SET % "", "UPDATE t SET status = 'new'", None, ["Recovered"]),
        (POSITIVE % "", "UPDATE t SET total = NULL", None, ["Out of scope"]),
        (POSITIVE % "", "DELETE FROM t", None, ["Failing", "Out of scope"]),
        (POSITIVE % "", None, POSITIVE % ", where: id > 1", ["Out of scope"]),
        (POSITIVE % "", None, f"where: id > 1\n{POSITIVE % ''}", ["Out of scope"]),
        (POSITIVE % "", None, POSITIVE % ", mostly: 0.5", ["Check changed"]),
        (POSITIVE % "", None, POSITIVE % ", severity: warning", ["Now a warning"]),
        (POSITIVE % "", None, POSITIVE % ", snooze: {until: 2999-01-01, reason: soon}", []),
        (POSITIVE % "", None, POSITIVE % ", where: no_such_column", ["Could not check"]),
        (POSITIVE % "", None, "columns: {id: [not_null]}", ["No longer checked"]),
        (POSITIVE % "", "DROP TABLE t", None, ["Could not check"]),
    ],
)
def test_each_ending_has_its_own_word(db, on_call, suite, sql, edited, heard):
    db.suite(suite)
    assert on_call.run() == ["Failing"]
    if sql:
        db.sql(sql)
    db.suite(edited or suite)
    assert on_call.run() == heard
    assert on_call.run() == []
    assert ("Recovered" in on_call.table_page()) == (heard == ["Recovered"])


def test_an_incident_keeps_its_id_and_since_through_an_outage_and_a_snooze(db, on_call):
    on_call.run()
    (first,) = on_call.open()
    db.sql("ALTER TABLE t RENAME TO away")
    on_call.run()
    assert "Bad data in 1 of 1 table" in on_call.page()
    assert "Last seen" in on_call.page()
    db.sql("ALTER TABLE away RENAME TO t")
    assert on_call.run() == ["Checked again", "Failing"]
    db.suite(POSITIVE % ", snooze: {until: 2999-01-01, reason: DATA-412}")
    on_call.run()
    assert "Snoozed until 2999-01-01: DATA-412" in on_call.page()
    db.suite(POSITIVE % "")
    on_call.run()
    assert [(each.id, each.since) for each in on_call.open()] == [(first.id, first.since)]


def test_an_outage_of_a_good_table_keeps_its_since_and_recovers(db, on_call):
    db.sql("ALTER TABLE t RENAME TO away")
    since = {(on_call.run(), on_call.open())[1][0].since for _ in range(3)}
    assert len(since) == 1
    db.sql("ALTER TABLE away RENAME TO t")
    db.sql("UPDATE t SET total = 1")
    assert on_call.run() == ["Recovered"]


def test_days_of_warning_are_not_days_of_failing(db, on_call):
    db.suite(POSITIVE % ", severity: warning")
    on_call.run()
    (warned,) = on_call.open()
    db.suite(POSITIVE % "")
    on_call.run()
    (failing,) = on_call.open()
    assert (failing.id, failing.broken_since) == (warned.id, warned.since)
    assert failing.since > warned.since


def test_rows_that_break_after_an_accept_are_an_incident_of_their_own(db, on_call):
    db.table("id INT PRIMARY KEY, total INT", [(n, -1 if n < 300 else 1) for n in range(600)])
    on_call.run()
    on_call.accept()
    accepted_at = now()
    db.sql("UPDATE t SET total = -1 WHERE id >= 595")
    assert on_call.run() == ["Failing", "Accepted"]
    failing, accepted = on_call.message.lines
    assert "5 bad rows (5 new), and 300 accepted" in failing.text
    assert "it may stay" in accepted.text
    assert on_call.open()[0].since > accepted_at
    assert [each.value for each in samples(on_call.metrics(), "dq_check_bad_rows")] == [5]

    page = on_call.table_page()
    assert "300 accepted: it may stay" in page
    assert "the latest is 5" in (db.settings.site_dir / "tables/db/t/index.html").read_text()
    assert len(db.sql(page.partition("select it ")[2].partition("Incidents")[0])) == 5

    db.sql("UPDATE t SET total = 1 WHERE id >= 595")
    assert on_call.run() == ["Recovered"]
    assert "accepted: it may stay" in on_call.table_page().partition("1 check passed")[2]


def test_a_swap_of_accepted_rows_is_no_mend(db, on_call):
    on_call.accept()
    db.sql("UPDATE t SET total = -1 WHERE id = 2")
    assert on_call.run() == ["Failing"]
    db.sql("UPDATE t SET total = 1 WHERE id = 1")
    on_call.accept()
    assert on_call.run() == ["Accepted"]


def test_an_upsert_mends_no_other_row_and_a_replace_does(db, on_call):
    on_call.run()
    assert load(db, "5,paid,1,2026-03-01") == 0
    assert "Bad data in 1 of 1 table" in on_call.page()
    assert "1 bad row of 3" in on_call.table_page()
    assert [each.value for each in samples(on_call.metrics(), "dq_check_bad_rows")] == [1]
    assert load(db, "1,paid,1,2026-03-01", "replace") == 0
    assert "Every table passed" in on_call.page()


@pytest.mark.parametrize("way_out", ["a good file", "accept"])
def test_a_plain_check_hides_no_refused_file(db, on_call, way_out):
    db.sql("UPDATE t SET total = 1")
    assert load(db, "5,paid,many,2026-03-01") == 1
    assert on_call.run() == ["Failing"]
    for page in (on_call.page(), on_call.table_page()):
        assert "the file was refused; 1 bad row; f.csv" in page
        assert "the file can be loaded" not in page
    if way_out == "accept":
        on_call.accept("--last-file")
        assert "It may stay" in on_call.table_page()
        assert "nothing is wrong" in db.dq("accept", "db.t", "--last-file", "--reason", "x").stderr
    else:
        load(db, "5,paid,1,2026-03-01")
    assert "Every table passed" in on_call.page()


def test_a_removed_suite_ends_its_incidents_and_stays_gone(db, on_call):
    db.suite("table: t\ncolumns: {id: [not_null]}", "u")
    on_call.run()
    (db.root / "expectations/db/t.yml").unlink()
    assert on_call.run(None, "db") == ["No longer checked"]
    db.write("sources.yml", "[broken")
    db.runner().record()
    assert "No longer checked db.t" in on_call.page().partition("All tables")[2]
    db.source()
    db.suite(POSITIVE % "")
    db.runner().record()
    assert "1 of 2 tables not checked yet" in on_call.page()


def test_a_recheck_of_an_old_day_mends_nothing_of_today(db, on_call):
    db.suite(POSITIVE % "" + "\nchecks: [row_count: {min_value: 1, where: \"day = '{{ ds }}'\"}]")
    assert on_call.run(2) == ["Failing"]
    (before,) = on_call.open()
    assert not before.dated
    assert on_call.run(1) == []
    db.sql("UPDATE t SET total = 1")
    assert on_call.run(1) == []
    assert on_call.open() == [before]
    assert on_call.run(2) == ["Recovered"]


def test_an_old_days_fault_is_told_by_its_day_and_the_next_day_says_what_it_saw(db, on_call):
    db.suite(DAILY + POSITIVE % "")
    assert on_call.run(1) == ["Failing"]
    assert on_call.run(2) == ["Recovered"]
    assert "passed for 2026-03-02, and last broke for 2026-03-01" in on_call.message.lines[0].text
    assert on_call.run(1) == ["Failing"]
    assert "in the run for 2026-03-01" in on_call.message.lines[0].text
    assert (on_call.open(), on_call.run(2)) == ([], [])
    db.sql("UPDATE t SET total = 1")
    assert on_call.run(1) == ["Resolved"]


@pytest.mark.parametrize("days", [1, 30_000])
@pytest.mark.parametrize("lag", [0, 1])
def test_a_day_in_the_future_hides_nothing_whenever_it_comes(db, on_call, one_day, days, lag):
    day, future = (now().date() + dt.timedelta(each) for each in (-lag, days))
    db.sql(f"UPDATE t SET day = '{day}'")
    db.suite(f"allow_empty: true\n{DAILY}{POSITIVE % ''}")
    assert [on_call.run(each) for each in (future, day, future)] == [[], ["Failing"], []]
    assert "Bad data" in on_call.page()
    db.sql("UPDATE t SET total = 1")
    assert on_call.run(day) == ["Recovered"]


@pytest.mark.parametrize("was_bad", [False, True])
def test_a_clock_that_was_ahead_hides_nothing(db, on_call, was_bad):
    db.sql(f"UPDATE t SET total = {-1 if was_bad else 1} WHERE id = 1")
    db.dq("check", "--alert", DQ_TEST_NOW=now() + dt.timedelta(days=400))
    db.sql("UPDATE t SET total = -1")
    assert on_call.run() == ["Failing"]
    assert "3 bad rows" in on_call.page()
    assert on_call.open()[0].since <= now()
    (checked,) = samples(on_call.metrics(), "dq_table_last_checked_timestamp_seconds")
    assert checked.value <= now().timestamp()


@pytest.mark.parametrize("ending", ["Recovered", "Accepted"])
def test_a_dead_store_is_missed_until_it_is_back_or_accepted(db, on_call, ending):
    rows = [("north", f"2026-03-{day:02}") for day in range(1, 32)]
    db.table("store TEXT, day DATE", [*rows, ("south", "2026-03-01")])
    db.suite(DAILY + "checks: [row_count: {min_value: 1, by: store}]")
    assert [label for day in range(1, 13) for label in on_call.run(day)] == ["Failing"]
    if ending == "Accepted":
        on_call.accept("--date", "2026-03-12")
    else:
        db.sql("INSERT INTO t VALUES ('south', '2026-03-13')")
    assert on_call.run(13) == [ending]
    assert on_call.run(14) == (["Failing"] if ending == "Recovered" else [])
    db.sql("INSERT INTO t VALUES ('south', '2026-03-15')")
    on_call.run(15)
    assert [label for day in range(16, 28) for label in on_call.run(day)] == ["Failing"]


@pytest.mark.parametrize("by", [{}, {"by": "store"}])
def test_a_lasting_outage_is_the_new_normal_only_once_it_is_accepted(db, on_call, by):
    def on(day, nulls):
        db.table("store TEXT, email TEXT", [("a", None if n < nulls else "@") for n in range(100)])
        return on_call.run(day)

    db.suite({"columns": {"email": [{"steady": {"of": "null_share", **by}}]}})
    assert [label for day in range(1, 9) for label in on(day, 8 + day % 2)] == []
    assert [label for day in range(9, 21) for label in on(day, 60)] == ["Failing"]
    assert "as the new normal" in on_call.accept("--date", "2026-03-20")
    assert db.lint() == []
    assert [on(21, 61), on(22, 59), on(23, 8)] == [["Accepted"], [], ["Failing"]]
    on_call.accept("--date", "2026-03-23")
    assert [on(23, 8), on(24, 9), on(25, 60)] == [["Accepted"], [], ["Failing"]]


@pytest.mark.parametrize("trouble", ["overdue", "error"])
def test_an_upsert_is_no_check_of_the_table(db, on_call, trouble):
    def of_table():
        metrics = on_call.metrics()
        states = [e.labels["state"] for e in samples(metrics, "dq_table_state") if e.value]
        return states, samples(metrics, "dq_table_last_checked_timestamp_seconds")

    db.sql("UPDATE t SET total = 1")
    db.dq("check", DQ_TEST_NOW=now() - dt.timedelta(days=30))
    if trouble == "error":
        db.sql("ALTER TABLE t RENAME TO away")
        on_call.run()
        db.sql("ALTER TABLE away RENAME TO t")
    before = of_table()
    assert load(db, "5,paid,1,2026-03-01") == 0
    assert of_table() == before
    assert before[0] == [trouble]


def test_the_next_days_table_is_no_recovery_of_one_that_never_came(db, on_call):
    db.suite("table: t_{{ ds_nodash }}\nchecks: [row_count: 3]")
    assert on_call.run(3) == ["Could not check"]
    db.sql("ALTER TABLE t RENAME TO t_20260304")
    assert on_call.run(4) == ["Checked again"]
    assert "20260303" not in on_call.message.lines[0].text
