"""The server is the oracle: what preflight foretells is held to what a real ALTER does."""

import os
import random

import pymysql
import pytest

from tests.support.migrations import foretold, outcome_of, really

SEEDS = range(int(os.environ.get("DQ_TEST_PREFLIGHT_SEEDS", "2")))
WHOLE = ["0", "1", "-1", "2", "127", "128", "255", "256", "40000", "2024", "2147483648", "16777217"]
FRACTIONS = [*WHOLE, "0.5", "1.25", "-0.4", "1.005", "0.1", "52.5200066", "99.995", "1234.5"]
DATES = ["2026-03-01", "1969-07-20", "2040-01-01", "2026-03-01 09:30:00", "2026-03-01 23:59:59.6"]
TIMES = ["09:30:00", "00:00:00", "100:00:00", "09:30:00.25"]
WORDS = ["", "a", "A", "a ", "b", "a,b", "b,a", "é", "e", "東京", "😀", "n/a", "rather longer"]
SPELLINGS = ["007", " 5", "+5", "1e2", "1.50", "[1]", '{"a":1}', "2026-02-30", "2026/03/01"]
TYPES = {
    **dict.fromkeys(["TINYINT", "TINYINT UNSIGNED", "SMALLINT", "INT", "INT UNSIGNED"], WHOLE),
    **dict.fromkeys(["BIGINT", "YEAR"], WHOLE),
    **dict.fromkeys(["DECIMAL(4, 2)", "DECIMAL(20, 7)", "DECIMAL(5, 0) UNSIGNED"], FRACTIONS),
    **dict.fromkeys(["FLOAT", "DOUBLE"], FRACTIONS),
    **dict.fromkeys(["DATE", "DATETIME", "DATETIME(3)", "TIMESTAMP"], DATES),
    **dict.fromkeys(["TIME", "TIME(2)"], TIMES),
    **dict.fromkeys(["ENUM('a', 'b')", "ENUM('b', 'é', '1')", "SET('a', 'b')"], WORDS),
    **dict.fromkeys(["CHAR(3)", "VARCHAR(2)", "VARCHAR(9) CHARSET latin1"], WORDS + WHOLE),
    **dict.fromkeys(["VARCHAR(9) CHARSET utf8mb3", "VARCHAR(9) COLLATE utf8mb4_bin"], WORDS),
    **dict.fromkeys(["VARBINARY(4)", "BINARY(3)", "VARCHAR(9) CHARSET ascii"], WORDS),
    **dict.fromkeys(["VARCHAR(30)", "TINYTEXT"], WORDS + SPELLINGS + FRACTIONS + DATES + TIMES),
    "JSON": ["1", "[1]", '"a"', '{"a": 1}'],
}


def drawn(db, draw):
    old = draw.choice([*TYPES, *["VARCHAR(30)"] * 6])
    alike = [each for each in TYPES if TYPES[each][0] == TYPES[old][0]]
    new = draw.choice(draw.choice([list(TYPES), alike]))
    db.table(f"id INT PRIMARY KEY, c {old} NULL", [])
    pool = draw.choice([TYPES[old], TYPES[new]])
    for number, value in enumerate(draw.choices([*pool, None], k=draw.randint(1, 3))):
        try:
            db.sql("INSERT INTO t VALUES (%s, %s)", (number, value))
        except pymysql.MySQLError:
            continue
    # Text that has lost a decimal's last zeros is told of, and spells the same number.
    mode = "SET sql_mode = ''; " * (draw.random() < 0.2 and "DECIMAL" not in old)
    null = draw.choice(["NULL", "NULL", "NOT NULL"])
    key = ", ADD UNIQUE (c)" * (draw.random() < 0.3 and new not in {"TINYTEXT", "JSON"})
    return old, f"{mode}ALTER TABLE t MODIFY c {new} {null}{key}"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_change_of_type_is_fine_just_if_the_server_keeps_every_value(server, seed):
    draw, wrong, seen = random.Random(seed), [], set()
    for _ in range(40):
        old, sql = drawn(server, draw)
        rows, said = server.sql("SELECT c FROM t"), outcome_of(foretold(server, sql))
        outcome, detail = really(server, sql)
        seen.add(outcome)
        if said != "unknown" and (said == "fine") != (outcome == "fine"):
            wrong.append(f"{old} {rows}: {sql}: {said}, but {outcome} {detail}")
    assert not wrong, "\n".join(wrong)
    assert len(seen) > 1
