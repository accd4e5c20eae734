import pytest

from dq.db.users_sql import UsersSql


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("SELECT * FROM a JOIN shop.b USING (id); -- FROM c", {(None, "a"), ("shop", "b")}),
        ("id IN (SELECT id FROM `a b`) AND note = 'FROM c'", {(None, "a b")}),
        ("WITH a AS (SELECT * FROM a), b AS (SELECT * FROM a) SELECT * FROM b", {(None, "a")}),
        ("WITH RECURSIVE r AS (SELECT 1 UNION SELECT 1 FROM r) SELECT * FROM r", set()),
        ("SELECT 1 /*! FROM a */", None),
        ("SELECT FROM (", None),
    ],
)
def test_it_finds_the_tables_or_says_that_it_cannot(sql, tables):
    assert UsersSql(sql).tables == tables


def test_quotes_are_read_as_the_servers_mode_has_it():
    assert UsersSql('"A" = b').columns == {"b"}
    assert UsersSql('"A" = b', ansi_quotes=True).columns == {"a", "b"}
    assert UsersSql(r"a = '\' OR b = ''", backslash_escapes=False).columns == {"a", "b"}
