"""A history that the first release wrote opens whole, and goes on."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from dq.history import HistoryStore, database
from dq.history.alerts import sent_by_recipient
from dq.model.exact_json import to_json
from tests.support.running import publish

SUITE = """
    owner: shop-team
    columns:
      c: [between: {min_value: 0, name: positive}, unique]
    checks:
      - steady
      - sql: {name: small, query: "SELECT id, c FROM {batch} WHERE c < -1"}
    """
TABLES = ("state", "suites", "results", "check_results", "alerts")


def restore(settings):
    """Into either database, at the release's revision. Returns its rows by table."""
    with closing(sqlite3.connect(":memory:")) as dump:
        dump.executescript(Path(__file__).with_name("released.sql").read_text())
        dump.row_factory = sqlite3.Row
        rows = {name: [*map(dict, dump.execute(f"SELECT * FROM {name}"))] for name in TABLES}
    for row in rows["results"]:
        row["of_refused_load"] = bool(row["of_refused_load"])
    with database._engine(settings.history_url.get_secret_value()).connect() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(database._MIGRATIONS))
        with database.locked(connection):
            command.upgrade(config, "0002")
        connection.exec_driver_sql("DELETE FROM state")
        for name, values in rows.items():
            insert = (
                f"INSERT INTO {name} ({', '.join(values[0])}) VALUES (:{', :'.join(values[0])})"
            )
            connection.execute(sa.text(insert), values)
    return rows


def holds(now, then):
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return now == then


def test_every_stored_value_survives_and_new_results_carry_on(settings, sqlite):
    rows = restore(settings)
    with HistoryStore(settings).open() as history:
        old = history.results()[::-1]
        (alert,) = sent_by_recipient(history, "a_dag")["slack"]
    assert [result.status for result in old] == ["pass", "fail", "error", "fail"]
    for result, row in zip(old, rows["results"], strict=True):
        checks = [c["document"] for c in rows["check_results"] if c["revision"] == row["revision"]]
        read = json.loads(to_json(result))
        assert holds(read | {"checks": []}, json.loads(row["document"]))
        for check, document in zip(read["checks"], checks, strict=True):
            assert holds(check, json.loads(document))

    sqlite.table("id INT PRIMARY KEY, c INT", [(1, -1), (2, -2), (3, 3)])
    (first,) = publish(settings, sqlite.check(SUITE))
    assert [check.id for check in first.checks] == [check.id for check in old[-1].checks]
    positive = first.checks[0]
    assert (alert.key, alert.since) == (positive.incident, positive.failing_since)
    # The release kept no keys, so nothing says whether these two rows are new.
    assert (positive.unexpected_count, positive.new_count) == (2, None)
    sqlite.sql("UPDATE t SET c = -c WHERE id <> 2")
    positive = publish(settings, sqlite.check(SUITE))[0].checks[0]
    assert (positive.new_count, positive.fixed_count) == (1, 1)
