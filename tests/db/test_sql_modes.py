"""Our SQL means the same under any sql_mode, and the user's keeps the server's meaning."""

from tests.support.loading import loaded, rows

EVERYWHERE = (
    "ANSI,HIGH_NOT_PRECEDENCE,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,"
    "NO_UNSIGNED_SUBTRACTION,TRADITIONAL,ONLY_FULL_GROUP_BY"
)
MODES = {
    "mysql": [f"{EVERYWHERE},TIME_TRUNCATE_FRACTIONAL", "ALLOW_INVALID_DATES"],
    "mariadb": [
        EVERYWHERE,
        "EMPTY_STRING_IS_NULL,TIME_ROUND_FRACTIONAL",
        "ORACLE",
        f"{EVERYWHERE},ORACLE,EMPTY_STRING_IS_NULL",
    ],
}
COLUMNS = """id INT PRIMARY KEY, code CHAR(5), word VARCHAR(9), at VARCHAR(40), day DATE,
    doc JSON, n INT UNSIGNED, old CHAR(3) CHARACTER SET latin1"""
ROWS = [
    (1, "USA", "a\\b", "2026-03-01T10:00:00+05:30", "2026-03-01", '{"a": ""}', 1, "é"),
    (2, "", "", "2026-03-01 10:00:00Z", "0000-00-00", '{"a": "x"}', 2, ""),
    (3, "USA", "é'", "2026-03-01 10:00:59.9999999", "2026-00-00", '{"a": 1}', 3, None),
    (4, None, " ", "", None, None, 4, "é"),
]
SUITE = {
    "columns": {
        "code": [
            "unique",
            "not_blank",
            {"length": 3},
            {"in_set": ["USA", ""]},
            {"references": "t.code"},
            {"expect_column_most_common_value_to_be_in_set": ["USA"]},
        ],
        "old": ["not_null", {"length": [0, 1]}, {"matches": "^é?$"}, {"references": "t.word"}],
        "word": [
            "not_null",
            "not_blank",
            {"in_set": ["a\\b", "", "é'"]},
            {"length": [0, 2]},
            {"matches": r"^\w*$"},
            "unique",
            "expect_column_values_to_be_json_parseable",
        ],
        "at": [{"between": ["2026-03-01 04:30", "2026-03-01 10:01"]}],
        "day": ["not_null", "unique", {"between": {"min_value": "2026-01-01"}}],
        "doc": [{"expect_column_values_to_be_of_type": "JSON"}],
        "doc.a": ["not_null", "not_blank", {"in_set": ["", "x"]}, "unique"],
        "n": [
            "expect_column_values_to_be_decreasing",
            {"expect_column_median_to_be_between": [0, 1]},
            {"expect_column_values_to_not_be_in_set": [2]},
        ],
    }
}


def answers(server):
    result = server.check(SUITE)
    assert result.checks
    assert [(c.title, c.error_detail or c.error) for c in result.checks if c.error] == []
    return {c.title: (c.status, c.unexpected_count, str(c.observed_value)) for c in result.checks}


def test_verdicts_are_the_same_under_any_mode(server):
    server.sql("SET sql_mode = ''")
    server.table(COLUMNS, ROWS)
    usual = answers(server)
    for mode in MODES[server.kind]:
        server.source(url=f"{server.url}?sql_mode={mode}")
        assert answers(server).items() - usual.items() == set(), mode


def test_the_users_sql_keeps_the_servers_meaning(server):
    server.table(COLUMNS, ROWS[:1])
    server.source(url=f"{server.url}?sql_mode={EVERYWHERE}")
    where = r"""("word" || 'c') = 'a\bc' AND CHAR_LENGTH(code) = 5"""
    assert server.one("length", column="id", min_value=2, where=where).unexpected_count == 1
    broken = server.one("sql", query='SELECT "id" FROM {batch}', where=where)
    assert broken.samples.rows == [[1]]


def test_a_load_is_the_same_under_any_mode(server):
    server.table("id INT PRIMARY KEY, c CHAR(5) NOT NULL, doc JSON", [])
    server.suite("columns: {c: [length: [0, 3]]}")
    ((usual,),) = server.sql("SELECT @@global.sql_mode")
    for number, mode in enumerate(MODES[server.kind]):
        server.sql(f"SET GLOBAL sql_mode = '{mode}'")
        try:
            loaded(server, f"id,c,doc\n1,a\\{number},{{}}\n2,,\n")
        finally:
            server.sql(f"SET GLOBAL sql_mode = '{usual}'")
        assert rows(server) == [(1, f"a\\{number}", "{}"), (2, "", None)]
