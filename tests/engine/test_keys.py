"""An index spares work only where it proves the answer, and never adds any."""

import json

import pytest

TOGETHER = "expect_compound_columns_to_be_unique"
ROWS = 400


def with_reads(server, check):
    """What `check` returns, and how many rows the server read for it."""

    def so_far():
        return sum(int(n) for _, n in server.sql("SHOW GLOBAL STATUS LIKE 'Handler_read%'"))

    before = so_far()
    return check(), so_far() - before


def test_the_key_of_a_merge_table_proves_nothing(server):
    for name in ("a", "b"):
        server.sql(f"CREATE TABLE {name} (c INT PRIMARY KEY) ENGINE = MyISAM SELECT 1 AS c")
    server.sql("CREATE TABLE t (c INT PRIMARY KEY) ENGINE = MERGE UNION = (a, b)")
    assert server.one("unique").unexpected_count == 2


def test_nor_does_that_of_a_partitioned_table(server):
    parts = "PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN MAXVALUE"
    server.sql(f"CREATE TABLE t (c INT PRIMARY KEY) PARTITION BY RANGE (c) ({parts})")
    server.sql("INSERT INTO t VALUES (1)")
    if server.kind == "mysql":
        server.table("c INT PRIMARY KEY", [1], "stray")
        server.sql("ALTER TABLE t EXCHANGE PARTITION high WITH TABLE stray WITHOUT VALIDATION")
    assert server.one("unique").unexpected_count == (2 if server.kind == "mysql" else 0)


@pytest.mark.parametrize(
    "schema",
    [
        "CREATE TABLE t (c INT PRIMARY KEY); CREATE TABLE child () INHERITS (t);"
        "INSERT INTO t VALUES (1); INSERT INTO child VALUES (1)",
        "CREATE TABLE t (c INT); CREATE UNIQUE INDEX ON t (c) WHERE c > 1;"
        "INSERT INTO t VALUES (1), (1)",
        "CREATE TABLE t (c INT PRIMARY KEY DEFERRABLE); SET session_replication_role = replica;"
        "INSERT INTO t VALUES (1), (1)",
        "CREATE TABLE t (c INT) PARTITION BY LIST (c); CREATE TABLE part PARTITION OF t DEFAULT;"
        "CREATE UNIQUE INDEX ON ONLY t (c); INSERT INTO t VALUES (1), (1)",
    ],
    ids=["inherited", "partial", "deferrable", "invalid"],
)
def test_nor_does_one_that_postgres_lets_rows_get_past(postgres, schema):
    postgres.sql(schema)
    assert postgres.one("unique").unexpected_count == 2


@pytest.mark.parametrize(
    ("column", "rows"),
    [
        ("c DATETIME PRIMARY KEY", ["2026-03-01", "2026-03-01 00:00:00"]),
        ("c TEXT UNIQUE", ["a", b"a"]),
    ],
)
def test_nor_one_in_sqlite_that_holds_one_value_in_two_forms(sqlite, column, rows):
    sqlite.table(column, rows)
    assert sqlite.one("unique").unexpected_count == 2


def test_a_key_lets_nulls_repeat(any_db):
    any_db.table("a INT, b INT, UNIQUE (a, b)", [(1, None), (1, None), (1, 2)])
    assert any_db.one(TOGETHER, column_list=["a", "b"]).unexpected_count == 2
    assert any_db.one("unique", column="a").unexpected_count == 3


def test_a_key_may_tell_letter_cases_apart(server):
    server.table("c VARCHAR(9) COLLATE utf8mb4_bin UNIQUE", ["ann", "Ann"])
    assert server.one("unique", ignore_case=True).unexpected_count == 2


def test_a_unique_index_spares_the_search(server):
    server.table("id INT PRIMARY KEY, c VARCHAR(9) UNIQUE", [(n, str(n)) for n in range(5000)])
    result, reads = with_reads(server, lambda: server.one("unique"))
    assert (result.unexpected_count, result.checked_count) == (0, 5000)
    assert reads < 9000


@pytest.mark.parametrize("server", ["mariadb"], indirect=True)
def test_unless_a_dump_can_get_past_it(server):
    if not (setting := server.sql("SHOW GLOBAL VARIABLES LIKE 'innodb_change_buffering'")):
        pytest.skip("this server has no change buffer")
    server.table("id INT PRIMARY KEY, c VARCHAR(9) UNIQUE", [(n, str(n)) for n in range(5000)])
    server.sql("SET GLOBAL innodb_change_buffering = 'all'")
    try:
        _, reads = with_reads(server, lambda: server.one("unique"))
    finally:
        server.sql("SET GLOBAL innodb_change_buffering = %s", [setting[0][1]])
    assert reads > 10_000


@pytest.mark.parametrize(
    ("index", "arguments", "orphans"),
    [
        ("KEY (url(9))", {"column": "url", "to": "p.url"}, 0),
        ("PRIMARY KEY (url(9), id)", {"column": "url", "to": "p.url"}, 0),
        ("UNIQUE (kind, url(9), id)", {"columns": ["kind", "url"], "to": ["p.kind", "p.url"]}, 0),
        ("KEY (kind)", {"columns": ["kind", "id"], "to": ["p.kind", "p.id"]}, 0),
        ("KEY (kind)", {"column": "kind", "to": "p.kind", "to_where": "id < 0"}, ROWS),
        ("KEY (code)", {"column": "code", "to": "p.code"}, ROWS),
        ("UNIQUE (url) {hidden}", {"column": "url", "to": "p.url"}, 0),
    ],
)
def test_no_index_makes_references_quadratic(server, index, arguments, orphans):
    columns = "id INT, kind INT, url VARCHAR(99), code CHAR(3)"
    index = index.format(hidden="IGNORED" if server.kind == "mariadb" else "INVISIBLE")
    rows = [(n, 1, f"https://example.com/{n}") for n in range(ROWS)]
    server.table(f"{columns}, {index}", [(*row, "USA") for row in rows], "p")
    server.table(columns, [(*row, "usa") for row in rows])
    result, reads = with_reads(server, lambda: server.one("references", **arguments))
    assert result.unexpected_count == orphans
    assert reads < 30 * ROWS


@pytest.mark.parametrize("column", ["c VARCHAR(9), UNIQUE (c(5))", "c INT, KEY (c)"])
def test_a_few_rows_look_their_parents_up(server, column):
    server.table(column, range(9000), "p")
    server.table("c INT" if "INT" in column else "c TEXT", [1, 9000])
    result, reads = with_reads(server, lambda: server.one("references", to="p.c"))
    assert result.unexpected_count == 1
    assert reads < 4000


@pytest.mark.parametrize(
    ("ours", "theirs", "value"),
    [
        ("INT", "NUMERIC(9)", "n"),
        ("TEXT", "VARCHAR(9)", "n"),
        ("DATE", "DATE", "CURRENT_DATE + n"),
    ],
)
def test_postgres_looks_parents_up_in_their_index(postgres, ours, theirs, value):
    for name, column in {"t": ours, "p": f"{theirs} PRIMARY KEY"}.items():
        postgres.sql(f"CREATE TABLE {name} (c {column})")
        postgres.sql(f"INSERT INTO {name} SELECT {value} FROM generate_series(1, 5000) n")
    postgres.sql("DELETE FROM p WHERE c = (SELECT MIN(c) FROM p); ANALYZE t, p")
    result = postgres.one("references", to="p.c")
    assert result.unexpected_count == 1
    postgres.sql("SET work_mem = '64kB'")
    # For a child as large as this one, the server would rather read the parent once.
    postgres.sql("SET enable_hashjoin = off; SET enable_mergejoin = off")
    plan = str(postgres.sql(f"EXPLAIN {result.query}"))
    assert "p_pkey" in plan
    assert "Index Cond" in plan


def test_postgres_joins_a_parent_that_has_no_index(postgres):
    """A subplan would read a parent that outgrows `work_mem` again for each row."""
    postgres.sql("CREATE TABLE p AS SELECT to_timestamp(n) AS c FROM generate_series(1, 9000) n")
    postgres.sql("CREATE TABLE t AS SELECT to_timestamp(n) AS c FROM generate_series(3, 9002) n")
    postgres.sql("ANALYZE p, t")
    check = postgres.one("references", to="p.c")
    assert (check.unexpected_count, check.checked_count, len(check.samples.rows)) == (2, 9000, 2)
    assert "Anti Join" in str(postgres.sql(f"EXPLAIN {check.query}"))


@pytest.mark.parametrize("larger", [1, 201])
def test_each_row_of_many_repeats_is_found(any_db, larger):
    values = [*range(1000), *range(500), *range(larger)]
    any_db.table("id DECIMAL(9, 1) PRIMARY KEY, c INT", [(n / 2, c) for n, c in enumerate(values)])
    any_db.suite("checks: [unique: c]")
    runner = any_db.runner()
    (found,) = runner.check(runner.project.suites[0]).remembered.bad_rows.values()
    ids = sorted(float(*json.loads(row).values()) for row in found.ids)
    assert ids == [n / 2 for n, c in enumerate(values) if c < 500]
