"""The profiler on each kind of database: what its schema states, odd names and odd types."""

import datetime as dt
import json

import pytest

from dq.profile import Failed
from tests.support.profiling import Written, broken, run_profile

COMPOUND = "expect_compound_columns_to_be_unique"


def without_key_checks(db):
    if db.kind != "sqlite":
        db.sql("SET foreign_key_checks = 0, sql_mode = ''")


def test_the_schema_gives_critical_checks_and_the_data_gives_warnings(db):
    db.table("id INT PRIMARY KEY", range(1, 11), name="makers")
    db.table("code CHAR(2) PRIMARY KEY", ["NO", "SE"], name="countries")
    db.table(
        "id INT PRIMARY KEY, made_by INT NOT NULL, country_code CHAR(2), sku VARCHAR(9) UNIQUE, "
        "price DECIMAL(6, 2), doc JSON, a INT, b INT, UNIQUE (a, b), "
        "FOREIGN KEY (made_by) REFERENCES makers (id)",
        [
            (n, n % 10 + 1, "NO", f"AB-{n:04}", n + 0.5, json.dumps({"box": {"kg": n}}), 1, None)
            for n in range(1, 121)
        ],
    )
    written = Written(db)

    def severities(*columns):
        return {kind: check.severity for kind, check in written.of(*columns).items()}

    assert severities("id") == {"not_null": "critical", "unique": "critical"}
    narrow = [] if db.kind == "sqlite" else ["headroom"]
    assert severities("made_by") == dict.fromkeys(["not_null", "references", *narrow], "critical")
    assert severities("country_code") == {"not_null": "warning", "references": "warning"}
    assert severities("sku") == {"not_null": "warning", "unique": "critical", "matches": "warning"}
    assert severities("a", "b") == {COMPOUND: "critical"}
    assert written.arguments("country_code", "references") == {"to": "countries.code"}
    assert written.arguments("sku", "matches") == {"regex": "^[A-Z]{2}-[0-9]{4}$"}
    assert written.arguments("price", "between") == {"min_value": 0, "max_value": 500}
    assert written.arguments("doc.box.kg", "between") == {"min_value": 0, "max_value": 500}

    db.sql("UPDATE t SET price = price * 100, sku = LOWER(sku), country_code = 'XX' WHERE id = 9")
    assert broken(db) == ["country_code: references", "sku: matches", "price: between"]


def test_rows_that_break_the_schema_are_allowed_for_and_told_of(db):
    without_key_checks(db)
    db.table("id INT PRIMARY KEY, n INT, UNIQUE (id, n)", [(1, 1), (2, 2)], name="p")
    db.table(
        "id INT PRIMARY KEY, few INT, every INT, n INT, "
        "FOREIGN KEY (few) REFERENCES p (id), FOREIGN KEY (every) REFERENCES p (id), "
        "FOREIGN KEY (few, n) REFERENCES p (id, n)",
        [(1, 1, 7, 1), (2, 2, 7, 2), (3, 9, 7, None)],
    )
    written = Written(db)
    assert written.outcome.draft.problems == [
        "every: orphans of p in 3 of 3 rows; its check is written as a comment"
    ]
    assert "# orphans of p in 1 of 3 rows; accepted" in written.text
    assert "# - references: p.id" in written.text

    db.sql("UPDATE t SET few = 8 WHERE id = 2")
    assert broken(db) == ["few: references", "few, n: references"]


def test_columns_that_cannot_be_null_are_read_in_full(db):
    without_key_checks(db)
    db.table("id INT PRIMARY KEY", range(20), name="shops")
    db.table("id INT PRIMARY KEY", range(2), name="plans")
    db.table(
        "shop_id INT NOT NULL, plan_id INT NOT NULL, PRIMARY KEY (shop_id, plan_id), "
        "FOREIGN KEY (shop_id) REFERENCES shops (id)",
        [(n, n) for n in range(23)],
    )
    written = Written(db)
    assert "# orphans of shops in 3 of 23 rows" in written.text
    assert "references" not in written.of("plan_id")

    db.table("id BINARY(2) NOT NULL PRIMARY KEY", [b"%02d" % n for n in range(40)], name="links")
    assert "row_count" in Written(db, "links").of()


def test_text_that_is_cut_at_a_space_is_caught(db):
    db.table(
        "a VARCHAR(30), b VARCHAR(30)",
        [("Mill Lane", f"Mill Lane{end}") for end in ["", " \r\n", " \r", "\nTwo "]],
    )
    Written(db)
    db.insert("t", [("Harbour ", "Mill Lane")])
    assert broken(db) == ["a: matches"]


def test_text_is_read_past_a_nul(db):
    db.table("status VARCHAR(9)", ["on\0ce", "off"] * 70)
    assert "in_set" not in Written(db).of("status")


def test_odd_names_survive(db):
    tables = ["Order Details", "a.b", "../up", "NO", "x/{{ ds }}", "line\nbreak: #1", "no"]
    columns = ["NO", "two words", "a.b", "{{ ds }}", "new\nline", "null", "1", "100% 'é\" #", ":x"]
    if db.kind == "sqlite":
        tables.pop()
    for table in tables:
        db.table(
            ", ".join(f"`{column}` INT NOT NULL" for column in columns) + ", PRIMARY KEY (`NO`)",
            [],
            name=f"`{table}`",
        )
        db.sql(f"INSERT INTO `{table}` VALUES ({', '.join('1' * len(columns))})")
    db.table("c INT, FOREIGN KEY (c) REFERENCES `a.b` (`NO`)", [1, 1])

    outcomes = run_profile(db)
    assert {outcome.path.parent for outcome in outcomes.values()} == {db.root / "expectations/db"}
    assert len({outcome.path.name.lower() for outcome in outcomes.values()}) == len(tables) + 1
    assert outcomes["Order Details"].path.name == "Order Details.yml"
    assert broken(db) == []
    assert not any(outcome.additions.proposals for outcome in run_profile(db).values())


def test_odd_types_and_views_pass_on_their_own_data(server):
    without_key_checks(server)
    values = {
        "ENUM('a', 'it''s', 'NO', '1', 'x,y', 'b\\\\c')": "ELT(n % 3 + 1, 'it''s', 'b\\\\c', '?')",
        "SET('x', 'y')": "n % 4",
        "BIT(1)": "n % 2",
        "BIT(64)": "~n",
        "YEAR": "2000 + n",
        "FLOAT": "n / 10",
        "DOUBLE": "n * 1e300",
        "DECIMAL(65, 30)": "-n / 7",
        "BIGINT UNSIGNED": "~n",
        "INT(5) ZEROFILL": "n",
        "TIME(3)": "SEC_TO_TIME(-n)",
        "DATE": "IF(n = 1, '0000-00-00', '2020-02-29')",
        "TIMESTAMP(6) NULL": "FROM_UNIXTIME(1e9 + n)",
        "BINARY(16)": "UNHEX(MD5(n))",
        "POINT": "POINT(n, n)",
        "LONGTEXT": "REPEAT('x', 70000 + n)",
        "CHAR(5) CHARACTER SET latin1": "CONCAT('é', n)",
        "JSON NOT NULL": "ELT(n % 3 + 1, 'null', '[1]', JSON_OBJECT('a', IF(n > 9, n, 'x')))",
    }
    server.table("n INT PRIMARY KEY", range(1, 31), name="numbers")
    server.table(", ".join(f"c{n} {kind}" for n, kind in enumerate(values)), [])
    server.sql(f"INSERT INTO t SELECT {', '.join(values.values())} FROM numbers")
    server.sql("CREATE VIEW v AS SELECT * FROM numbers LEFT JOIN t ON c9 = n + 5")

    written = Written(server)
    members = written.arguments("c0", "in_set")["value_set"]
    assert members == ["a", "it's", "NO", "1", "x,y", "b\\c"]
    assert written.of("c0")["in_set"].severity == "critical"
    assert written.arguments("c2", "in_set") == {"value_set": [0, 1]}
    assert Written(server, "v").of("n")["not_null"].severity == "warning"


def test_a_table_that_cannot_be_read_stops_no_other(db):
    db.table("c INT", [1], name="gone")
    db.sql("CREATE VIEW a_view AS SELECT c FROM gone")
    db.sql("DROP TABLE gone")
    db.table("c INT", [1, 2])
    outcomes = run_profile(db, not_null=["c"])
    assert isinstance(outcomes["a_view"], Failed)
    assert outcomes["t"].path.exists()


@pytest.mark.parametrize("kind", ["DATETIME", "TIMESTAMP NULL"])
def test_a_live_table_is_held_to_its_pace(server, kind):
    ((clock,),) = server.sql("SELECT NOW()")
    times = [clock - dt.timedelta(hours=9 * n) for n in range(30)]
    server.table(f"due {kind}, created {kind}", [(t + dt.timedelta(5), t) for t in times])
    written = Written(server)
    assert "fresh" not in written.of("due")
    assert "fresh: {max_age: 2d" in written.text

    server.sql("UPDATE t SET created = created - INTERVAL 3 DAY")
    assert broken(server) == ["created: fresh"]


def test_postgres_is_profiled_too(postgres):
    postgres.sql("CREATE TYPE mood AS ENUM ('good', 'NO')")
    postgres.table("id INT PRIMARY KEY", range(3), name="shops")
    postgres.table(
        "id SERIAL PRIMARY KEY, shop_id INT, owner INT REFERENCES shops, mood mood NOT NULL, "
        "open BOOLEAN, uid UUID UNIQUE, doc JSONB, held TEXT, tags TEXT[], ratio REAL, raw BYTEA, "
        "until DATE, created TIMESTAMPTZ",
        [],
    )
    postgres.sql(
        """INSERT INTO t SELECT n, n % 3, n % 2, 'good', n > 9, md5(n::text)::uuid,
           jsonb_build_object('kg', n), '{"a": 1}', ARRAY['x'], n / 10.0, 'x', 'infinity',
           now() - n * interval '5 hours' FROM generate_series(1, 40) n"""
    )
    written = Written(postgres)
    assert written.arguments("mood", "in_set") == {"value_set": ["good", "NO"]}
    assert written.arguments("open", "in_set") == {"value_set": [0, 1]}
    assert written.arguments("doc.kg", "between") == {"min_value": 0, "max_value": 500}
    assert written.of("owner")["references"].severity == "critical"
    assert written.of("shop_id")["references"].severity == "warning"
    assert written.of("uid")["unique"].severity == "critical"
    assert "fresh" in written.of("created")
