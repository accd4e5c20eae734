"""A sensitive key is stored as a digest that only the project's secret makes."""

import hashlib
import json
import sqlite3
from contextlib import closing, contextmanager

import pytest

from dq.history import database
from dq.privacy.digests import Digests
from tests.support.running import publish

SUITE = "sensitive: pin\ncolumns: {total: [between: {min_value: 0}]}"
ONE, OTHER = ({"DQ_DIGEST_SECRET": f"{word}-0123456789"} for word in ("one", "other"))


@pytest.fixture
def pins(sqlite):
    sqlite.table("pin INT PRIMARY KEY, total INT", [(4711, -1), (4712, 5)])
    sqlite.suite(SUITE)
    sqlite.accepted = sqlite.root / "accepted/db/t.jsonl"
    return sqlite


def version_1(row):
    slow = hashlib.scrypt(row.encode(), salt=b"dq t", n=256, r=8, p=1, dklen=16)
    return {"#hidden": slow.hex()}


def test_without_its_secret_an_accepted_row_is_an_error_and_stays_accepted(pins):
    assert pins.dq("accept", "db.t", "--reason", "old", **ONE).returncode == 0
    lines = pins.accepted.read_text()
    for environment in {}, OTHER:
        for command in ["check"], ["rows", "db.t", "--check", "total: between"]:
            done = pins.dq(*command, **environment)
            assert done.returncode == 2 and "DQ_DIGEST_SECRET" in done.stdout + done.stderr
        assert pins.dq("accept", "db.t", "--reason", "x", **environment).returncode == 2
        assert pins.accepted.read_text() == lines
    assert pins.dq("check", **ONE).returncode == 0


def test_each_secret_gives_other_digests_and_a_project_makes_its_own(pins):
    digests = set()
    for environment in ONE, OTHER, {}:
        pins.accepted.unlink(missing_ok=True)
        done = pins.dq("accept", "db.t", "--reason", "old", **environment)
        digests.add(json.loads(pins.accepted.read_text())["row"]["#hidden"])
    assert len(digests) == 3 and "digest-secret" in done.stderr
    secret = (pins.root / "uncommitted/digest-secret").read_text().strip()
    assert secret not in done.stderr
    assert pins.dq("check", DQ_DIGEST_SECRET=secret).returncode == 0


def test_rows_of_another_secret_are_neither_new_nor_fixed(pins):
    for environment in ONE, OTHER:
        done = pins.dq("check", "--format", "json", **environment)
    (check,) = json.loads(done.stdout)["tables"][0]["checks"]
    assert (check["new_count"], check["fixed_count"]) == (None, None)


def test_groups_of_another_secret_are_not_passed_in_silence(pins):
    pins.suite("sensitive: pin\nchecks: [row_count: {min_value: 1, by: pin}]")
    assert pins.dq("check", **ONE).returncode == 0
    done = pins.dq("check", **OTHER)
    assert done.returncode == 2 and "DQ_DIGEST_SECRET" in done.stdout
    assert pins.dq("check", "--fail-on", "warn", **ONE).returncode == 0


def test_version_1_stays_accepted_and_known_and_gets_the_secret(pins):
    pins.insert("t", [(4713, -1)])
    publish(pins.settings, pins.check(SUITE))
    old = [version_1(f'{{"pin":{pin}}}') for pin in (4711, 4713)]
    with closing(sqlite3.connect(pins.root / "uncommitted/history.db")) as history, history:
        for number, row in enumerate(old, 1):
            compact = json.dumps(row, separators=(",", ":"))
            history.execute("UPDATE bad_rows SET row = ? WHERE id = ?", (compact, number))
        history.execute("DELETE FROM marks")
    line = {"check": "total: between", "row": old[0], "reason": "r", "at": "2026-01-01T00:00:00Z"}
    pins.write("accepted/db/t.jsonl", line)

    def counts():
        (result,) = publish(pins.settings, pins.check(SUITE))
        return [(c.accepted_count, c.new_count, c.fixed_count) for c in result.checks]

    assert counts() == [(1, 0, 0)]
    assert "--tidy" in str(pins.lint()[0])
    assert pins.dq("accept", "db.t", "--tidy").returncode == 0
    assert (counts(), pins.lint()) == ([(1, 0, 0)], [])
    stored = (pins.root / "uncommitted/history.db").read_bytes() + pins.accepted.read_bytes()
    assert not any(row["#hidden"].encode() in stored for row in old)

    pins.sql("UPDATE t SET total = 1 WHERE pin = 4711")
    assert counts() == [(0, 0, 1)]
    pins.sql("UPDATE t SET total = -1 WHERE pin = 4711")
    assert counts() == [(0, 1, 0)]


def test_nothing_is_hashed_under_the_historys_lock(pins, monkeypatch):
    by_group = "checks: [row_count: {min_value: 1, by: pin}]"
    publish(pins.settings, pins.check(SUITE.replace("sensitive: pin", by_group)))
    locks, hashed_while = [], []

    @contextmanager
    def locked(connection, real=database.locked):
        with real(connection):
            locks.append(connection)
            yield
            locks.pop()

    def digest(self, text, real=Digests._digest):
        hashed_while.append(len(locks))
        return real(self, text)

    monkeypatch.setattr(database, "locked", locked)
    monkeypatch.setattr(Digests, "_digest", digest)
    (result,) = publish(pins.settings, pins.check(f"{SUITE}\n{by_group}"))
    assert (result.checks[0].new_count, set(hashed_while)) == (0, {0})
