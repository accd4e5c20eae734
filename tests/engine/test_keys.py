"""A primary key spares the search for duplicates only where it is enforced."""


def test_the_key_of_a_merge_table_proves_nothing(server):
    for name in ("a", "b"):
        server.sql(f"CREATE TABLE {name} (c INT PRIMARY KEY) ENGINE = MyISAM SELECT 1 AS c")
    server.sql("CREATE TABLE t (c INT PRIMARY KEY) ENGINE = MERGE UNION = (a, b)")
    assert server.one("unique").unexpected_count == 2


def test_nor_does_that_of_a_table_which_others_inherit(postgres):
    postgres.table("c INT PRIMARY KEY", [1])
    postgres.sql("CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES (1)")
    assert postgres.one("unique").unexpected_count == 2


def test_nor_one_in_sqlite_that_holds_one_moment_in_two_spellings(sqlite):
    sqlite.table("c DATETIME PRIMARY KEY", ["2026-03-01", "2026-03-01 00:00:00"])
    assert sqlite.one("unique").unexpected_count == 2
