"""Draws what users do, in any order, and does it to dq and to the model alike."""

import datetime as dt
import json
import random
import re

from tests.crossings.model import DAY, Check, Model, Row, Suite
from tests.support.on_call import samples
from tests.support.stored import files_that_hold

START = dt.datetime(2026, 3, 10, 1)
DAYS = [START.date() - DAY, START.date()]
STORES = ["north", "south", "west"]
SECRET = "PLANTED"
LIMITS = {"between": [0, 10], "sql": [100, 500], "row_count": [2, 3]}
COLUMNS = (
    "id INT PRIMARY KEY, day DATE, store VARCHAR(9) COLLATE utf8mb4_bin, total INT, "
    "email VARCHAR(30), updated_at DATETIME, KEY (updated_at), KEY (email)"
)
ALERT_LINE = re.compile(r"(?m)^([\w ]+): db\.(\w+)(?: \(t\))?, (.*) \S+#incident-(\w+)$")
# How often each is drawn.
STEPS = {
    "write": 14,
    "write_unannounced": 3,
    "worsen": 5,
    "delete": 3,
    "truncate": 1,
    "cascade": 2,
    "copy_rows": 2,
    "check": 16,
    "check_in_full": 2,
    "backfill": 2,
    "kill_a_check": 1,
    "accept": 6,
    "accept_unannounced": 1,
    "load": 3,
    "kill_a_load": 1,
    "snooze": 1,
    "add_a_rule": 1,
    "mark": 1,
    "edit_a_check": 2,
    "trust_again": 1,
    "let_days_pass": 1,
}


class Story:
    def __init__(self, db, seed):
        self.db, self.chance, self.log = db, random.Random(seed), []
        self.model = Model(START, [self._suite("t"), self._suite("t_too")])
        self.rule, self.is_marked, self.trusted_after, self.titles = [], False, None, {}
        self.heard_failing, self.has_loaded_unheard = set(), False
        db.table("name VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY", STORES, "stores")
        db.table(COLUMNS, [], "u")
        db.table(f"{COLUMNS}, FOREIGN KEY (store) REFERENCES stores (name) ON UPDATE CASCADE", [])
        db.url = db.root_url
        db.source(ignore=["u", "stores"])
        self.stores = list(STORES)
        self._fill()
        self.copy_rows()

    def play(self, steps):
        for step in ["check", *self.chance.choices(list(STEPS), STEPS.values(), k=steps), "check"]:
            self.model.now += dt.timedelta(minutes=self.chance.choice([1, 70]))
            self.log.append(f"{self.model.now} {step}")
            getattr(self, step)()
            assert self._rows("t") == self.model.rows, "the table is not as it should be"

    def write(self):
        self._put(self._row(self.chance.randrange(8)))

    def write_unannounced(self):
        for old in self._some_rows():
            self._put(self._row(old.id)._replace(updated_at=old.updated_at))
            self.model.written_unannounced(old.id)

    def worsen(self):
        """It aims at the rows that have been accepted."""
        keys = {fault.row for _, check, _ in self.model.each() for fault in check.accepted}
        for old in self._some_rows(lambda row: row.id in keys):
            worse = [{"total": old.total * 2}, {"email": f"{old.email}x"}, {"day": DAYS[0]}]
            self._put(old._replace(updated_at=self.model.now, **self.chance.choice(worse)))

    def delete(self):
        for old in self._some_rows():
            self._sql(f"DELETE FROM t WHERE id = {old.id}")
            self.model.rows.remove(old)

    def truncate(self):
        self._sql("TRUNCATE t")
        self.model.rows = []
        self.model.start_afresh()
        self._fill()

    def cascade(self):
        old = self.stores.pop(self.chance.randrange(len(self.stores)))
        self.stores.append(new := old.swapcase())
        self._sql(f"UPDATE stores SET name = '{new}' WHERE name = '{old}'")
        self.model.rows = [r._replace(store=new) if r.store == old else r for r in self.model.rows]

    def copy_rows(self):
        self._sql("DELETE FROM u")
        self._sql("INSERT INTO u SELECT * FROM t")
        self.model.copy = list(self.model.rows)

    def check(self, *options, day=DAYS[-1]):
        done = self._dq("check", "--alert", "--format", "json", "--date", day, *options)
        told = json.loads(done.stdout)
        tables = {table["suite"]: table for table in told["tables"]}
        assert not told["errors"] + [t["error"] for t in tables.values() if t["error"]], told
        self._hear(done.stderr, tables, day)
        assert done.returncode == self.model.judge_run(tables, day)
        self._assert_all_agree(tables, day)
        self.titles = {name: [c["title"] for c in t["checks"]] for name, t in tables.items()}
        if self.is_marked:
            assert files_that_hold(self.db.root, SECRET) == []

    def check_in_full(self):
        self.check("--full")

    def backfill(self):
        self.check(day=DAYS[0])

    def kill_a_check(self):
        self._dq("check", "--date", DAYS[-1], dying_at=self.chance.randrange(150))
        self.model.may_have_run(DAYS[-1])
        self.model.lose_track()

    def accept(self):
        suite, day = self.chance.choice(self.model.suites), self.chance.choice([*DAYS, DAYS[-1]])
        checks, options = suite.checks, ["--reason", "known", "--date", day]
        if self.chance.random() < 0.3:
            place = self.chance.randrange(len([c for c in checks if not c.is_of_rule]))
            checks = [checks[place]]
            options += ["--check", self.titles[suite.name][place]]
        done = self._dq("accept", f"db.{suite.name}", *options)
        assert done.returncode == 0, done.stderr
        self.model.accept(suite, checks, day)
        assert not any(SECRET in path.read_text() for path in self.db.root.glob("accepted/*/*"))

    def accept_unannounced(self):
        for step in (self.check, *[self.write_unannounced] * 3, self.accept, self.check):
            self.model.now += dt.timedelta(minutes=70)
            step()

    def load(self, dying_at=None):
        mode, before = self.chance.choice(["replace", "upsert"]), self.model.rows
        rows = [self._row(key) for key in self.chance.sample(range(8), 2)]
        rows = [row._replace(updated_at=START - 9 * DAY) for row in rows]
        kept = [row for row in before if row.id not in {each.id for each in rows}]
        after = sorted(kept + rows)
        lines = [Row._fields, *(after if mode == "replace" else rows)]
        path = self.db.write("t.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))
        done = self._dq("load", path, "db.t", "--mode", mode, "--date", DAYS[-1], dying_at=dying_at)
        is_loaded = done.returncode == 0 if dying_at is None else self._rows("t") == after
        if is_loaded or dying_at is None:
            assert done.returncode != 2, done.stdout + done.stderr
            self.model.judge_load(rows, after, is_loaded)
        if is_loaded:
            self.has_loaded_unheard = True
            self.model.lose_track()
            self.model.rows = after
            self.model.start_afresh()

    def kill_a_load(self):
        self.load(dying_at=self.chance.randrange(50, 300))

    def snooze(self):
        self._own_check().snoozed_until = self.model.now.date()

    def add_a_rule(self):
        if not self.rule:
            self.rule = [Check("between", 5), Check("sql", 700)]
            for suite in self.model.suites:
                suite.checks += (Check(c.kind, c.limit, is_of_rule=True) for c in self.rule)

    def mark(self):
        self.is_marked = True

    def edit_a_check(self):
        check = self._own_check()
        if check.kind in LIMITS and self.chance.random() < 0.6:
            (check.limit,) = set(LIMITS[check.kind]) - {check.limit}
        else:
            check.left_out = None if check.left_out else "south"
        # Edited back before any run, it is the check that it was.
        check.groups, check.missed = {}, {}

    def trust_again(self):
        self.trusted_after, self.model.is_distrusted = self.model.now, False

    def let_days_pass(self):
        self.model.now += self.chance.choice([1, 1, 9]) * DAY

    def _hear(self, alert, tables, day):
        for label, suite, text, incident in ALERT_LINE.findall(alert):
            self.log.append(f"    {label}: {suite}, {text}")
            (self.heard_failing.add if label == "Failing" else self.heard_failing.discard)(incident)
            if label == "Recovered" and text.startswith("load at"):
                assert self.has_loaded_unheard, "no file went through"
            elif label == "Recovered":
                (its,) = (each for each in self.model.suites if each.name == suite)
                results = sorted(tables[suite]["checks"], key=lambda each: -len(each["title"]))
                result = next(each for each in results if text.startswith(each["title"]))
                self.model.judge_recovery(its, result, day)
        self.has_loaded_unheard = False

    def _assert_all_agree(self, tables, day):
        """The alerts, the pages, the metrics, and the results unless they are of an earlier day."""
        metrics = self._dq("history", "--format", "prometheus").stdout
        incidents = [
            each.labels for each in samples(metrics, "dq_incident_since_timestamp_seconds")
        ]
        site = self.db.settings.site_dir
        front = (site / "index.html").read_text().partition("Ended lately")[0]
        pages = "".join(path.read_text() for path in site.glob("tables/db/*/index.html"))
        cards = re.findall(r'<section class="card \w+" id="incident-(\w+)', pages)
        assert {each["incident"] for each in incidents} == set(cards)
        assert set(re.findall(r"#incident-(\w+)", front)) == set(cards)
        failing, refused, snoozed = (
            {each["incident"] for each in incidents if each["state"] == state}
            for state in ("fail", "refused", "snoozed")
        )
        if day == DAYS[-1]:
            checks = [check for table in tables.values() for check in table["checks"]]
            assert self.heard_failing - snoozed == failing | refused
            assert {check["incident"] for check in checks if check["status"] == "fail"} == failing
            bad = [(c["unexpected_count"] or 0) - (c["accepted_count"] or 0) for c in checks]
            assert sum(each.value for each in samples(metrics, "dq_check_bad_rows")) == sum(bad)

    def _suite(self, name):
        chance = self.chance
        kinds = chance.sample(["matches", "in_set", "unique", "row_count", "same_as"], 3)
        checks = [
            Check(
                kind,
                chance.choice(LIMITS.get(kind, [0])),
                left_out=chance.choice([None, None, None, "south"]),
                is_critical=chance.random() < 0.3,
                has_every=chance.random() < 0.25,
            )
            for kind in ["between", "sql", *kinds]
        ]
        return Suite(name, checks, chance.random() < 0.3, chance.random() < 0.7)

    def _own_check(self):
        return self.chance.choice([c for _, c, _ in self.model.each() if not c.is_of_rule])

    def _row(self, key):
        choice = self.chance.choice
        email = choice([f"{key}@a", f"{key}@b", f"{key}@c", "twice@a", "none"])
        total = choice([50, 50, 50, 60, 7, -1, 200, 999])
        return Row(key, choice(DAYS), choice(self.stores), total, SECRET + email, self.model.now)

    def _some_rows(self, wanted=lambda row: True):
        rows = list(filter(wanted, self.model.rows))
        return self.chance.sample(rows, min(1, len(rows)))

    def _fill(self):
        for key in range(6):
            self._put(self._row(key)._replace(updated_at=START - (9 - key) * DAY))

    def _put(self, row):
        self._sql("REPLACE INTO t VALUES (%s, %s, %s, %s, %s, %s)", row)
        self.model.rows = sorted([row, *(each for each in self.model.rows if each.id != row.id)])

    def _sql(self, statement, values=None):
        self.log.append(f"    {self.db.cursor.mogrify(statement, values)}")
        self.db.sql(statement, values)

    def _rows(self, table):
        return [Row(*row) for row in self.db.sql(f"SELECT * FROM {table} ORDER BY id")]

    def _dq(self, *arguments, dying_at=None):
        self._write_files()
        done = self.db.dq(*arguments, DQ_TEST_NOW=self.model.now, DQ_TEST_DYING_AT=dying_at or "")
        self.log.append(f"    dq {' '.join(map(str, arguments))}: exit {done.returncode}")
        assert "Traceback" not in done.stderr, done.stderr
        assert not (self.is_marked and SECRET in done.stdout + done.stderr)
        return done

    def _write_files(self):
        trust = {"trusted_after": str(self.trusted_after)} if self.trusted_after else {}
        for suite in self.model.suites:
            keys = {
                "table": "t",
                "allow_empty": True,
                "where": "day = '{{ ds }}'" if suite.is_dated else None,
                "incremental": {"column": "updated_at", **trust} if suite.is_incremental else None,
                "sensitive": ["email"] if self.is_marked and suite.name == "t" else [],
                "checks": [_written(check) for check in suite.checks if not check.is_of_rule],
            }
            self.db.suite(keys, suite.name)
        if self.rule:
            keys = {"applies_to": {"has_column": "total"}, "checks": list(map(_written, self.rule))}
            self.db.write("rules/totals.yml", keys)


def _written(check):
    arguments = {
        "between": {"column": "total", "min_value": check.limit},
        "sql": {"query": f"SELECT id FROM {{batch}} WHERE total > {check.limit}"},
        "matches": {"column": "email", "regex": "@"},
        "in_set": {"column": "store", "value_set": STORES},
        "unique": {"column": "email"},
        "row_count": {"max_value": check.limit, "by": "store"},
        "same_as": {"to": "db.u", "ignore": "updated_at", "lag": "0s"},
    }[check.kind]
    options = {
        "severity": "critical" if check.is_critical else "warning",
        "where": check.left_out and f"store <> '{check.left_out}'",
        "every": check.has_every and "1d",
        "snooze": check.snoozed_until and {"until": check.snoozed_until, "reason": "soon"},
    }
    return {check.kind: arguments | {key: value for key, value in options.items() if value}}
