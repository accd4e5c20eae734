import datetime as dt
import random
import re
from statistics import median

import pytest

from dq.checking import check_all
from dq.model.results import Status, now
from dq.report import addresses
from tests.support.on_call import T
from tests.support.orders import COLUMNS, orders
from tests.support.stored import held_by

SUITE = "checks: [usual: created_at]"
DATED = f"where: DATE(created_at) = '{{{{ ds }}}}'\n{SUITE}"
END = dt.datetime(2026, 4, 1)
HOUR = dt.timedelta(hours=1)


def lately(days=1, every=1, **values):
    """A change to the last rows. A value may be a function of the row."""

    def change(row, age):
        if age < days and row["id"] % every == 0:
            row.update({key: it(row) if callable(it) else it for key, it in values.items()})

    return change


def judged(db, suite=SUITE, **options):
    db.table(COLUMNS, orders(**options))
    (check,) = db.check(suite).checks
    assert check.error is None
    return check


def test_an_ordinary_day_passes_and_a_lost_column_fails(any_db):
    assert judged(any_db).status is Status.PASS
    check = judged(any_db, change=lately(email=None))
    assert check.status is Status.FAIL
    assert re.fullmatch(r"email is NULL in all \d+ rows since [\d :-]+; usually \d%", check.note)
    assert check.samples.columns == ["id", "created_at", "email"]
    if any_db.kind != "sqlite":  # Its times are read by a function of ours.
        assert 50 < len(any_db.sql(check.query)) < 160


def test_the_rows_of_a_change_in_size_are_those_since_it_began(any_db):
    since = now().replace(tzinfo=None) - 10 * HOUR
    cents = lately(total=lambda row: row["total"] * (100 if row["created_at"] > since else 1))
    check = judged(any_db, change=cents, daily=200)
    assert check.samples.columns == ["id", "created_at", "total"]
    assert median(float(total) for _, _, total in check.samples.rows) > 500


@pytest.mark.parametrize("seed", range(2, 8))
def test_young_rows_and_a_weekly_rhythm_are_no_alarm(sqlite, seed):
    sqlite.table(COLUMNS, orders(days=36, end=END - dt.timedelta(seed), seed=seed))
    sqlite.suite(DATED)
    runner = sqlite.runner((END - dt.timedelta(seed + 1)).date())
    (check,) = runner.check(runner.project.suites[0]).result.checks
    assert (check.status, check.note, check.row_count > 50) == (Status.PASS, None, True)


def twice_encoded(row):
    return row["name"].encode().decode("latin-1")


CHANGES = {
    "email is NULL in": ("warn", lately(every=3, email=None)),
    "email is blank in": ("fail", lately(email="")),
    "net is 0 in": ("fail", lately(every=2, net=0)),
    "net is negative in": ("fail", lately(net=lambda row: -row["net"])),
    "total is 1[01]0 times as large": ("fail", lately(total=lambda row: row["total"] * 105)),
    r"tax is 0\.[45]\d* times as large": ("warn", lately(tax=lambda row: row["tax"] / 2)),
    r"name is 0\.\d+ times as long": ("warn", lately(name=lambda row: row["name"][:7])),
    "name is garbled in": ("fail", lately(name=twice_encoded)),
    "channel has one and the same value": ("fail", lately(channel="web")),
    "channel has a new value": ("warn", lately(every=5, channel="tv")),
    "channel has a certain value in none": (
        "fail",
        lambda row, age: not age and row["channel"] == "kiosk",
    ),
    "paid_at is before created_at": ("fail", lately(paid_at=lambda row: row["paid_at"] - HOUR)),
    "paid_at is .* as far from": ("fail", lately(paid_at=lambda row: row["paid_at"] + HOUR / 2)),
    r"doc\.box\.kg is NULL": ("fail", lately(doc={"build": "1.0"})),
    r"the last 1d has \d\d? rows": ("fail", lambda row, age: not age and row["net"] > 11),
    "the last 1d has 0 rows": ("fail", lambda row, age: age < 3),
    "status is NULL": ("fail", lately(status=None)),
    "status names a failure": ("fail", lately(every=2, status="Declined")),
    "shipped_at is NULL": ("fail", lately(days=3, shipped_at=None)),
}


@pytest.mark.parametrize("words", CHANGES)
def test_a_change_is_named_and_judged_by_its_size(sqlite, words):
    status, change = CHANGES[words]
    check = judged(sqlite, change=change, daily=200)
    assert re.match(words, check.note or "")
    assert check.status == status


def test_a_rare_new_value_is_nothing(sqlite):
    check = judged(sqlite, change=lately(every=60, name="van Dijk", channel="tv"))
    assert (check.status, check.note) == (Status.PASS, None)


def test_a_warning_stays_one_and_a_column_can_be_ignored(sqlite):
    change = lately(email=None, doc={"build": "1.0"})
    suite = "checks: [usual: {time: created_at, severity: warning, ignore: %s}]"
    check = judged(sqlite, suite % "EMAIL", change=change)
    assert (check.status, [each.column for each in check.unusual]) == (Status.WARN, ["doc.box.kg"])
    assert judged(sqlite, suite % "[email, doc.box]", change=change).status is Status.PASS


@pytest.mark.parametrize("options", [{"days": 5}, {"daily": 8}])
def test_too_few_rows_are_told_of(sqlite, options):
    check = judged(sqlite, change=lately(email=None), **options)
    assert (check.status, check.note[:20]) == (Status.PASS, "too few rows to tell")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("made_at", "no column 'made_at'"),
        ("{time: created_at, ignore: emial}", "did you mean 'email'"),
        ("{time: created_at, period: 1y}", "period"),
        ("{time: created_at, time_zone: Berlin}", "unknown time_zone"),
        ("net", "net"),
        ("email", "email"),
    ],
)
def test_a_mistake_is_never_a_pass(sqlite, arguments, cause):
    sqlite.table(COLUMNS, orders(days=9, daily=30))
    result = sqlite.check(f"checks: [usual: {arguments}]")
    assert result.status in {Status.ERROR, Status.FAIL}
    assert cause in (result.error or result.checks[0].error or result.checks[0].note)


def test_a_fault_that_is_weeks_old_is_found_by_the_first_run(sqlite):
    check = judged(sqlite, days=36, change=lately(days=20, email=None))
    assert check.status is Status.FAIL


def test_a_fault_never_becomes_usual_and_its_mend_is_seen(on_call):
    def broken_for_50_days(row, age):
        if 2 <= age < 52:
            row["email"] = None

    on_call.db.table(COLUMNS, orders(days=80, daily=60, end=END, change=broken_for_50_days))
    on_call.db.suite(DATED)
    days = [(END - dt.timedelta(age + 1)).date() for age in (52, 51, 40, 30, 20, 10, 2, 1)]
    assert [on_call.run(day) for day in days] == [
        [],
        ["Failing"],
        [],
        [],
        [],
        [],
        [],
        ["Recovered"],
    ]


def test_a_change_that_is_meant_can_be_accepted_and_excuses_no_other(on_call):
    def change(row, age):
        if age < 14:
            row["email"] = None
        if age < 1:
            row["net"] *= 100

    on_call.db.table(COLUMNS, orders(days=40, daily=60, end=END, change=change))
    on_call.db.suite(DATED)
    days = [(END - dt.timedelta(age + 1)).date() for age in reversed(range(14))]
    assert on_call.run(days[0]) == ["Failing"]
    assert "as the new normal: email is NULL" in on_call.accept("--date", str(days[0]))
    assert [on_call.run(day) for day in days[1:-1:3]] == [["Accepted"], [], [], []]
    assert on_call.run(days[-1]) == ["Failing"]


def test_the_terminal_the_page_and_why_tell_of_a_change(sqlite):
    def change(row, age):
        if not age and row["channel"] == "app":
            row["email"] = None

    sqlite.table(COLUMNS, orders(daily=300, change=change))
    sqlite.suite(SUITE)
    assert re.search(r"email is NULL in \d\d% of.*id +created_at", sqlite.dq("check").stdout, re.S)
    page = (sqlite.settings.site_dir / addresses.table(T)).read_text()
    assert re.search(r"email is NULL.*% of the rows.*<svg.*Some of the last rows", page, re.S)
    why = sqlite.dq("why", "db.t", "--check", "usual").stdout
    assert re.match(r"email is NULL.*have channel = 'app'", why, re.S)
    _, *rows = sqlite.dq("rows", "db.t", "--check", "usual").stdout.splitlines()
    assert 40 < len(rows) < 150


@pytest.mark.parametrize("is_marked_late", [False, True])
def test_no_value_of_a_sensitive_column_shows(sqlite, is_marked_late):
    def change(row, age):
        row["channel"] = "methadone" if age else "insulin"
        row["name"] = "Okonkwo" if not age else row["name"]

    sqlite.table(COLUMNS, orders(change=change))
    if is_marked_late:
        sqlite.suite(SUITE)
        assert "insulin" in sqlite.dq("check").stdout
    sqlite.suite(f"sensitive: [channel, name]\n{SUITE}")
    commands = "check", "check --format json", "why db.t --check usual", "accept db.t --reason so"
    shown = "".join(sqlite.dq(*each.split()).stdout for each in (*commands, "check"))
    assert "name has one and the same value" in shown
    files = [p for p in sqlite.root.rglob("*") if p.is_file() and p != sqlite.path]
    everything = shown + "".join(held_by(path).decode(errors="replace") for path in files)
    assert re.findall("methadone|insulin|Okonkwo", everything) == []


@pytest.mark.parametrize("kind", ["DATETIME", "TIMESTAMP NULL", "DATE"])
def test_it_reads_only_its_window_in_two_queries(server, kind):
    server.table(f"{COLUMNS}, KEY (created_at)", orders(days=150, daily=25))
    server.sql("SET sql_mode = ''")
    server.sql(f"ALTER TABLE t ADD c0 INT, MODIFY created_at {kind}")
    assert server.check(SUITE).checks[0].row_count > 9
    plans = re.findall(r"for usual\n-- Estimate: (.*)", server.dq("check", "--explain").stdout)
    assert [plan.partition(" of t ")[2] for plan in plans] == ["by the index created_at"] * 2


def test_a_load_is_not_refused_for_an_odd_day_and_does_not_mend_it(sqlite):
    sqlite.table(COLUMNS, orders(change=lately(email=None)))
    sqlite.source(loader={"url": sqlite.url})
    sqlite.suite(f"columns: {{id: [unique]}}\n{SUITE}")
    assert sqlite.dq("check").returncode == 1
    header = ",".join(name for _, name, *_ in sqlite.sql("PRAGMA table_info(t)"))
    file = sqlite.write("in/t.csv", f"{header}\n999999,a@example.com{',' * 10}\n")
    done = sqlite.dq("load", str(file), "db.t", "--mode", "upsert")
    assert sqlite.sql("SELECT email FROM t WHERE id = 999999") == [("a@example.com",)], done
    assert "1 failed" in sqlite.dq("history", "--limit", "1").stdout


def lived(on_call, ages, suite=DATED, accepting=(), **options):
    """The status on each of these days. After those of `accepting`, its changes are accepted."""
    on_call.db.table(COLUMNS, orders(end=END, **{"days": 40, "daily": 80} | options))
    on_call.db.suite(f"allow_empty: true\n{suite}")
    statuses = []
    for age in ages:
        runner = on_call.db.runner((END - dt.timedelta(age + 1)).date())
        (result,) = check_all(runner, runner.project.suites, [], record=True).tables
        statuses.append(result.status)
        if age in accepting:
            on_call.accept("--date", str(runner.run.date))
    return " ".join(statuses)


def times(factors):
    return lambda row, age: row.update(net=row["net"] * factors.get(age, 1))


def test_an_accepted_change_excuses_no_larger_one(on_call):
    change = times({5: 2, 4: 2, 3: 200, 2: 200, 1: 2})
    assert lived(on_call, range(5, -1, -1), accepting=[5], change=change) == (
        "warn pass fail fail pass pass"
    )


def test_an_accepted_change_that_was_undone_is_new_when_it_comes_again(on_call):
    change = times({3: 100, 0: 100})
    assert lived(on_call, [3, 2, 0], accepting=[3], change=change) == "fail pass fail"


def test_a_fault_in_a_sensitive_column_never_becomes_usual(on_call):
    suite, change = f"sensitive: [net]\n{DATED}", times(dict.fromkeys(range(1, 45), 3))
    statuses = lived(on_call, [44, 40, 20, 1, 0], suite, days=70, change=change)
    assert statuses == "warn warn warn warn pass"


@pytest.mark.parametrize("fault", [lately(days=4, email=None), lambda row, age: age < 4])
def test_a_closed_day_mends_nothing(on_call, fault):
    def change(row, age):
        return row["created_at"].weekday() == 6 or fault(row, age)

    assert lived(on_call, [3, 2, 1], change=change) == "fail fail fail"


def test_a_value_that_a_repair_has_removed_is_mended(on_call):
    assert lived(on_call, [0], change=lately(tax=0, channel="tv")) == "fail"
    assert lived(on_call, [0]) == "pass"


def test_a_new_value_stays_new(on_call):
    assert (
        lived(on_call, [8, 7, 0], change=lately(days=9, every=5, channel="tv")) == "warn warn warn"
    )


def test_a_fault_that_spreads_by_degrees_is_not_taken_for_youth(on_call):
    def change(row, age):
        if row["id"] * 0.618 % 1 > (END - row["created_at"]) / dt.timedelta(days=2):
            row["email"] = None

    assert lived(on_call, [5, 0], change=change, daily=300) == "pass fail"


@pytest.mark.parametrize("is_marked_late", [False, True])
def test_the_keys_of_a_sensitive_document_do_not_show(sqlite, is_marked_late):
    sqlite.table(COLUMNS, orders(change=lambda row, age: row.update(doc={"okonkwo": age or None})))
    if is_marked_late:
        sqlite.suite(SUITE)
        assert "doc.okonkwo is NULL" in sqlite.dq("check").stdout
    sqlite.suite(f"sensitive: [doc]\n{SUITE}")
    assert "okonkwo" not in sqlite.dq("check").stdout
    files = [p for p in sqlite.root.rglob("*") if p.is_file() and p != sqlite.path]
    assert [path.name for path in files if b"okonkwo" in held_by(path)] == []


def test_numbers_among_stray_text_and_long_documents_are_judged(sqlite):
    def change(row, age):
        kg = "n/a" if row["id"] % 500 == 0 else row["doc"]["box"]["kg"] * (1 if age else 100)
        row["doc"] = {
            "kg": kg,
            "x": "y" * (10_000 if not age and row["id"] % 2 else 1),
            "n": 10**400,
        }

    assert [(u.column, u.extent) for u in judged(sqlite, change=change).unusual] == [
        ("doc.kg", "as large as usual")
    ]


def test_an_endless_time_is_no_error(postgres):
    assert judged(postgres, change=lately(99, 2, shipped_at="infinity")).status is Status.PASS


@pytest.mark.parametrize(("kept", "status"), [(1, "pass"), (0.15, "fail")])
def test_a_noisy_shop_that_closes_on_sundays_may_not_lose_most_of_its_rows(on_call, kept, status):
    busy = [random.Random(age).uniform(0.35, 1) for age in range(40)]

    def change(row, age):
        share = busy[age] * (1 if age else kept)
        return row["created_at"].weekday() == 6 or row["net"] * 100 * 0.618 % 1 > share

    assert lived(on_call, [0], change=change, daily=400) == status


def test_the_commonest_value_is_missed_where_others_come_and_go(sqlite):
    def change(row, age):
        usual = "web" if age else "Web"
        row["channel"] = usual if row["channel"] == "web" else f"week{(age + 3) // 7}"

    (unusual,) = judged(sqlite, change=change, days=36).unusual
    assert (unusual.value, unusual.is_gross) == ("web", True)


def test_weekly_coupons_may_change_just_before_a_period_ends(on_call):
    def change(row, age):
        week = (END - row["created_at"] - 2 * HOUR) // dt.timedelta(days=7)
        row["channel"] = f"week{week + row['id'] % 2}"

    assert lived(on_call, [6], change=change, days=44, daily=200) == "pass"


def test_unix_seconds_are_times(any_db):
    made = re.findall(r"([a-z_]+) [A-Z]", COLUMNS).index("created_at")

    def with_seconds(change):
        rows = [list(row) for row in orders(**change)]
        for row in rows:
            row[made] = int(dt.datetime.fromisoformat(f"{row[made]}Z").timestamp())
        any_db.table(re.sub(r"created_at \w+", "created_at BIGINT", COLUMNS), [*map(tuple, rows)])
        return any_db.check("checks: [usual: created_at, fresh: {column: created_at, max_age: 9h}]")

    assert with_seconds({}).status is Status.PASS
    usual, _ = with_seconds({"change": lately(email=None)}).checks
    assert usual.note.startswith("email is NULL in all")
    _, fresh = with_seconds({"end": now().replace(tzinfo=None) - 20 * HOUR}).checks
    assert fresh.status is Status.FAIL and 20 <= fresh.observed_value < 29
