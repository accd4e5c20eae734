from dq.model.results import Status, now
from dq.model.wording import finding


def snoozed(db, until, **more):
    return db.one("not_null", snooze={"until": until, "reason": "DATA-412"}, owner="ana", **more)


def test_a_snoozed_check_is_measured_and_only_warns_through_its_last_day(sqlite, one_day):
    check = snoozed(sqlite, str(now().date()))
    assert (check.status, check.unexpected_count, check.owner) == (Status.WARN, 1, "ana")
    assert finding(check).endswith(f"snoozed until {now().date()}: DATA-412")


def test_a_snooze_ends_by_the_calendar_and_not_by_the_runs_date(sqlite):
    check = snoozed(sqlite, "2026-03-02")
    assert (check.status, check.snooze) == (Status.FAIL, None)


def test_a_snooze_hides_no_error(sqlite):
    check = snoozed(sqlite, "2999-01-01", column="gone")
    assert (check.status, check.snooze) == (Status.ERROR, None)


def test_a_snooze_needs_a_day_and_a_reason(sqlite):
    for snooze, said in {
        "{until: 5, reason: x}": "write a day",
        "{until: 2999-01-01}": "reason",
    }.items():
        assert said in sqlite.check(f"columns: {{c: [not_null: {{snooze: {snooze}}}]}}").error


def test_a_snooze_opens_no_loads_gate(sqlite):
    sqlite.table("id INT PRIMARY KEY, c TEXT", [(1, "a")])
    sqlite.suite("columns: {c: [length: {max_value: 1, snooze: {until: 2999-01-01, reason: x}}]}")
    done = sqlite.dq("load", sqlite.write("t.csv", "id,c\n2,long\n"), "db.t")
    assert (done.returncode, sqlite.sql("SELECT id FROM t")) == (1, [(1,)])
    assert "its snooze does not hold for a load" in done.stdout
