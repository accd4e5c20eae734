import pytest

from dq.compare import buckets
from dq.model.results import Status
from tests.support.comparing import between, counts

on_servers = pytest.mark.parametrize(
    ("original", "copy"), [("mariadb", "mariadb"), ("mysql", "mysql")], indirect=True
)
on_any = pytest.mark.parametrize(
    ("original", "copy"),
    [("mariadb", "mariadb"), ("mysql", "postgres"), ("postgres", "mysql"), ("sqlite", "sqlite")],
    indirect=True,
)


def rows_sent(server):
    return int(server.sql("SHOW GLOBAL STATUS LIKE 'Rows_sent'")[0][1])


@on_any
def test_repeated_and_null_keys_are_reported_although_both_tables_have_them(pair):
    pair.tables("id INT, c INT", [(1, 1), (2, 2), (2, 2), (3, 3), (3, 4), (None, 5)])
    check = pair.diff(key="id")
    assert counts(check) == (3, 3, 0)
    assert "2 rows with a repeated key in db.t" in check.note
    assert "1 row with a NULL key in copy.t" in check.note


@on_any
def test_a_key_is_matched_exactly_whatever_the_collation(pair):
    pair.tables("id VARCHAR(9) PRIMARY KEY", ["a", "b", ""], ["A", "b ", ""])
    assert counts(pair.diff()) == (2, 2, 0)


@on_servers
def test_a_binary_key_matches(pair):
    rows = [(bytes([n, 0xFF]), n) for n in range(256)]
    pair.tables("id BINARY(2) PRIMARY KEY, c INT", rows, [*rows[2:], (rows[1][0], 9)])
    check = pair.diff(lag="0.1s")
    assert counts(check) == (1, 0, 1)
    assert check.samples.rows == [["0x00FF", "missing", None], ["0x01FF", "changed", [1, 9]]]


@on_any
def test_values_that_trade_places_differ(pair):
    columns = "id INT PRIMARY KEY, a VARCHAR(9), b VARCHAR(9)"
    rows = [(1, "x", None), (2, "ab", "c"), (3, "p", "p"), (4, "q", "q")]
    pair.tables(columns, rows, [(1, None, "x"), (2, "a", "bc"), (3, "q", "q"), (4, "p", "p")])
    assert counts(pair.diff()) == (0, 0, 4)


@between("sqlite", "sqlite")
def test_a_column_of_one_side_fails_until_it_is_ignored(pair):
    pair.tables(
        "id INT PRIMARY KEY, Name TEXT, a INT", [(1, "x", 1)], None, "ID INT, name TEXT, b INT"
    )
    check = pair.diff()
    assert (check.status, counts(check)) == (Status.FAIL, (0, 0, 0))
    assert "only db.t has a" in check.note
    assert "only copy.t has b" in check.note
    assert pair.diff(ignore=["a", "B"]).status is Status.PASS
    assert pair.diff(columns="name").status is Status.PASS


@between("sqlite", "sqlite")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"tolerance": {"id": 1}}, "neither table has a key"),
        ({"map": {"name": "nme"}}, "map: copy.t has no column 'nme'"),
        ({"key": "idd"}, "key: there is no column 'idd'; did you mean 'id'?"),
        ({"key": "id", "ignore": "nme"}, "ignore: there is no column 'nme'"),
        ({"key": "id", "tolerance": {"name": 1}}, "name is no number or time"),
        ({"key": "id", "tolerance": {"id": 1}}, "id is in the key"),
        ({"key": "id", "to": "copy.u"}, "copy.u: there is no table 'u'"),
        ({"key": "id", "to": "cpy.t"}, "no source is named 'cpy'"),
        ({"key": "id", "to_where": "nope > 1"}, "copy.t: no such column: nope"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(pair, arguments, cause):
    pair.tables("id INT, name TEXT", [(1, "x")])
    assert cause in pair.diff(**arguments).error


@between("sqlite", "sqlite")
def test_two_empty_tables_are_no_pass(pair):
    pair.tables("id INT PRIMARY KEY", [])
    assert pair.diff().status is Status.WARN


@on_any
def test_where_picks_the_rows_of_both_unless_the_copy_has_its_own(pair):
    pair.tables("id INT PRIMARY KEY", [1, 2, 3], [2, 3, 4])
    assert counts(pair.diff(where="id BETWEEN 2 AND 3")) == (0, 0, 0)
    assert counts(pair.diff(where="id BETWEEN 2 AND 3", to_where="id > 2")) == (1, 1, 0)


@pytest.mark.parametrize(
    ("original", "copy"), [("mariadb", "mariadb"), ("postgres", "mysql")], indirect=True
)
def test_a_side_that_holds_less_is_named_and_a_tolerance_allows_for_it(pair):
    pair.tables(
        "id INT PRIMARY KEY, at DATETIME(6), total DECIMAL(9,4), share DOUBLE",
        [(1, "2026-03-02 10:00:00.25", "1.234", 1 / 3), (2, "2026-03-02 10:00:00", "1", 0.1)],
        [(1, "2026-03-02 10:00:00", "1.23", 1 / 3), (2, "2026-03-02 10:00:02", "1", 0.1)],
        "id INT, at DATETIME, total DECIMAL(9,2), share FLOAT",
    )
    check = pair.diff()
    assert check.changed_columns == {"at": 2, "total": 1, "share": 1}
    assert "copy.t holds at less precisely, as datetime, and a `tolerance` of 1s" in check.note
    assert "`tolerance` of 0.01 " in check.note
    assert "`tolerance` of 0.00001% " in check.note
    check = pair.diff(tolerance={"at": "1s", "total": "0.01", "share": "0.00001%"})
    assert check.changed_columns == {"at": 1}


@between("mysql", "postgres")
def test_types_that_only_one_database_has(pair):
    pair.tables(
        "id INT(5) ZEROFILL PRIMARY KEY, a BOOL, b BIT(1), c CHAR(5), d TIME(3), e FLOAT, f YEAR",
        [(1, 1, 0, "x", "10:00:00.5", 1.2345678, 2026), (2, 0, 1, "", "00:00:00", 0.1, 1999)],
        [
            (1, True, False, "x", "10:00:00.5", 1.2345678, 2026),
            (2, True, True, "", "0:00", 0.1, 1999),
        ],
        "id INT, a BOOL, b BOOL, c CHAR(9), d TIME, e REAL, f SMALLINT",
    )
    assert pair.diff().changed_columns == {"a": 1}


@pytest.mark.parametrize(
    ("original", "copy"), [("mariadb", "postgres"), ("mysql", "postgres")], indirect=True
)
def test_instants_are_equal_in_any_time_zone(pair):
    pair.original.url = pair.original.url_with("init_command=SET time_zone = '%2B05:30'")
    pair.copy.url += "%20-cTimeZone=America/Lima"
    pair.sources()
    pair.original.sql("SET time_zone = '+00:00'")
    pair.tables(
        "id INT PRIMARY KEY, a TIMESTAMP(3) NULL, b DATETIME",
        [(n, "2026-03-02 10:00:00.5", "2026-03-02 15:30") for n in (1, 2)],
        [
            (1, "2026-03-02 11:00:00.5+01", "2026-03-02 10:00Z"),
            (2, *["2026-03-02 15:30:00.5Z"] * 2),
        ],
        "id INT, a TIMESTAMPTZ, b TIMESTAMPTZ",
    )
    assert pair.diff().samples.rows == [
        [
            2,
            "changed",
            *[[f"2026-03-02 10:00:00{f}+00:00", "2026-03-02 15:30:00.5+00:00"] for f in (".5", "")],
        ]
    ]


@between("mariadb", "file")
@pytest.mark.parametrize("written", ["02.03.2026 15:30", "2026-03-02T11:00:00+01:00"])
def test_a_files_times_are_on_the_servers_clock_unless_they_name_a_zone(pair, written):
    pair.original.url = pair.original.url_with("init_command=SET time_zone = '%2B05:30'")
    pair.sources()
    pair.original.sql("SET time_zone = '+00:00'")
    rows = [(1, "2026-03-02 10:00", "19,90"), (2, "2026-03-25 10:00", "007")]
    later = written.replace("02.", "25.").replace("-02T", "-25T")
    columns = "id INT PRIMARY KEY, at TIMESTAMP NULL, code VARCHAR(9)"
    pair.tables(columns, rows, [(1, written, "19,90"), (2, later, "7")])
    assert pair.diff().changed_columns == {"code": 1}


@on_servers
def test_a_zero_date_is_neither_null_nor_the_epoch(pair):
    for db in (pair.original, pair.copy):
        db.sql("SET sql_mode = ''")
    zero = "0000-00-00"
    pair.tables(
        "id INT PRIMARY KEY, a TIMESTAMP NULL, b DATE",
        [(n, zero, zero) for n in (1, 2, 3)],
        [(1, zero, zero), (2, None, None), (3, "1970-01-01", "1970-01-01")],
        "id INT PRIMARY KEY, a DATETIME, b DATETIME(6)",
    )
    assert pair.diff().changed_columns == {"a": 2, "b": 2}


@between("mariadb", "mariadb")
def test_cells_that_fill_a_packet_are_compared(pair):
    pair.tables("id INT PRIMARY KEY, a LONGBLOB, b LONGTEXT", [])
    for db, end in ((pair.original, "x"), (pair.copy, "y")):
        db.sql(f"INSERT INTO t VALUES (1, CONCAT(REPEAT('a', 9e6), '{end}'), REPEAT('b', 6e6))")
    check = pair.diff()
    assert check.samples.rows == [[1, "changed", [f"…{'a' * 30}x", f"…{'a' * 30}y"]]]


@between("mariadb", "mariadb")
@pytest.mark.parametrize("key", ["seq", "IF(seq = 1, 9e18, seq)", "MD5(seq)"])
def test_only_what_differs_is_fetched(pair, key, monkeypatch):
    monkeypatch.setattr(buckets, "_BUCKETS", 256)
    monkeypatch.setattr(buckets, "_FEW_ROWS", 1000)
    type_ = "CHAR(32)" if "MD5" in key else "BIGINT"
    for db in (pair.original, pair.copy):
        db.sql(f"CREATE TABLE t (id {type_} PRIMARY KEY) SELECT {key} id, seq FROM seq_1_to_20000")
    pair.copy.sql("UPDATE t SET seq = 0 WHERE seq IN (7, 19000)")
    before = rows_sent(pair.copy)
    assert counts(pair.diff(lag="0.1s")) == (0, 0, 2)
    assert rows_sent(pair.copy) - before < 1500


@between("sqlite", "file")
def test_a_plain_files_empty_cell_is_null_unless_the_table_can_hold_none(pair):
    (pair.original.root / "expectations/copy/t.yml").unlink()
    pair.original.table("id INT PRIMARY KEY, a TEXT NOT NULL, b TEXT", [(1, "", None), (2, "", "")])
    pair.copy.write("t.csv", "Export of March\n\nID;A;B\n1;;\n2;;\n")
    assert pair.diff().samples.rows == [[2, "changed", ["", None]]]


@pytest.mark.parametrize(
    ("original", "copy"), [("mariadb", "postgres"), ("mysql", "postgres")], indirect=True
)
def test_postgresqls_own_types_equal_what_they_were_migrated_from(pair):
    pair.copy.sql("CREATE DOMAIN price AS NUMERIC(9,2)")
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    cells = {
        ("BINARY(16)", "UUID"): (f"X'{uuid.replace('-', '')}'", f"'{uuid}'"),
        ("BIT(64)", "BIT(64)"): (2**63 + 5, f"B'{2**63 + 5:b}'"),
        ("TIME", "INTERVAL"): ("'26:00:00'", "'1 day 2 hours'"),
        ("CHAR(20)", "TIME"): ("'10:00:00.500'", "'10:00:00.5'"),
        ("DECIMAL(9,2)", "MONEY"): (1234.5, 1234.5),
        ("JSON", "INT[]"): ("'[1, 2]'", "'{1,2}'"),
        ("CHAR(20)", "INET"): ("'::1'", "'::1'"),
        ("CHAR(20)", "price"): ("'1.5'", 1.5),
    }
    for side, db in enumerate((pair.original, pair.copy)):
        columns = ", ".join(f"c{n} {types[side]}" for n, types in enumerate(cells))
        row = ", ".join(str(values[side]) for values in cells.values())
        db.sql(f"CREATE TABLE t (id INT PRIMARY KEY, {columns})")
        db.sql(f"INSERT INTO t VALUES (1, {row})")
        db.sql("INSERT INTO t (id) VALUES (2)")
    assert pair.diff().changed_columns == {}


@on_servers
def test_a_computed_doubles_last_digit_counts(pair):
    for db, digit in ((pair.original, 2), (pair.copy, 4)):
        db.table("id INT, c DOUBLE", [(1, f"-1.234567890123456{digit}e-100"), (2, None)])
        db.sql("RENAME TABLE t TO base")
        db.sql("CREATE VIEW t AS SELECT id, c * 1 AS c FROM base")
    assert counts(pair.diff(key="id")) == (0, 0, 1)


@on_servers
def test_bytes_that_are_no_character_of_their_set_still_differ(pair):
    for db, byte in ((pair.original, "81"), (pair.copy, "83")):
        db.sql("SET sql_mode = ''")
        db.sql("CREATE TABLE t (id INT PRIMARY KEY, c VARCHAR(9) CHARSET cp1250)")
        db.sql(f"INSERT INTO t VALUES (1, X'{byte}'), (2, 'ž?'), (3, NULL)")
    assert pair.diff().samples.rows == [[1, "changed", ["0x81", "0x83"]]]


@between("sqlite", "sqlite")
def test_text_that_is_no_utf8_still_differs(pair):
    pair.tables("id INT PRIMARY KEY, c TEXT", [(1, "é")])
    for db, byte in ((pair.original, "E8"), (pair.copy, "E9")):
        db.sql(f"INSERT INTO t VALUES (2, CAST(X'{byte}' AS TEXT))")
    assert pair.diff().samples.rows == [[2, "changed", ["0xE8", "0xE9"]]]


@between("mariadb", "mariadb")
def test_a_null_date_stays_null_in_oracle_mode(pair):
    pair.original.url = pair.original.url_with("sql_mode=ORACLE")
    pair.sources()
    pair.tables("id INT PRIMARY KEY, c DATE", [(1, None)], None, "id INT, c DATETIME")
    assert counts(pair.diff()) == (0, 0, 0)


@between("mariadb", "file")
def test_a_real_change_is_not_blamed_on_precision(pair):
    pair.tables(
        "id INT PRIMARY KEY, a INT, b INT", [(1, 5, 5), (2, 0, 0)], [(1, 6, 5.25), (3, 0, 0)]
    )
    assert pair.diff().note == (
        "db.t holds b less precisely, as int(11), and a `tolerance` of 1 would allow for that"
    )


@between("file", "file")
def test_two_files_compare_as_what_both_hold(pair):
    pair.original.write("t.csv", "id,zip,total\n1,01234,1.10\n2,55555,3\n3,1,n/a\n")
    pair.copy.write("t.csv", "id,zip,total\n1,1234,1.1\n2,55555,3\n3,1,n/a\n")
    assert pair.diff(key="id").samples.rows == [[1, "changed", ["01234", "1234"]]]


@between("file", "file")
def test_objects_in_json_lines_are_json(pair):
    pair.original.write("t.jsonl", '{"id": 1, "c": {"a": 1, "b": 2}}\n{"id": 2, "c": [1]}')
    pair.copy.write("t.jsonl", '{"id":1,"c":{"b":2,"a":1}}\n{"id":2,"c":["1"]}')
    assert pair.diff(key="id").samples.rows == [[2, "changed", ["[1]", '["1"]']]]


@between("mariadb", "file")
def test_json_lines_may_hold_a_document_as_its_text(pair):
    pair.original.table("id INT PRIMARY KEY, c JSON", [(1, "[1, 2]"), (2, "[3]")])
    pair.copy.write("t.jsonl", '{"id": 1, "c": "[1,2]"}\n{"id": 2, "c": [3]}')
    assert counts(pair.diff()) == (0, 0, 0)


@pytest.mark.parametrize(
    ("original", "copy"),
    [("mariadb", "mariadb"), ("postgres", "mysql"), ("file", "sqlite")],
    indirect=True,
)
def test_text_that_says_more_than_a_number_differs_from_it(pair):
    texts = ["1234", "1.50", "-0.5", "01234", "+4930123", "1E3", "-07"]
    numbers = [(n, float(text)) for n, text in enumerate(texts)]
    columns = "id INT PRIMARY KEY, c "
    pair.tables(f"{columns}VARCHAR(9)", [*enumerate(texts)], numbers, f"{columns}DECIMAL(9, 1)")
    assert [row[2][0] for row in pair.diff().samples.rows] == texts[3:]


def test_a_table_is_not_its_own_copy_at_any_address(any_db):
    db = any_db
    db.table("id INT PRIMARY KEY, c INT", [(1, 1), (2, 1)])
    other = db.url.replace("127.0.0.1", "localhost").replace("/data.db", "/./data.db")
    db.write("sources.yml", {"db": {"url": db.url}, "copy": {"url": other}})
    assert "the very same table" in db.check("checks: [same_as: copy.t]").checks[0].error
    halves = "checks: [same_as: {to: copy.t, key: c, columns: c, where: id = 1, to_where: id = 2}]"
    assert db.check(halves).status is Status.PASS


@pytest.mark.parametrize("copy", ["mariadb", "postgres"], indirect=True)
@pytest.mark.parametrize("original", ["mariadb"], indirect=True)
def test_a_uuid_is_its_digits_however_they_are_written(pair):
    one, other = "0b9a1c2e-1111-4222-8333-444455556666", "7d3f5a10-aaaa-4bbb-8ccc-ddddeeee0001"
    written = [(one.replace("-", ""), other.upper()), (other.replace("-", "").upper(), "none")]
    columns = "id {} PRIMARY KEY, owner {}".format
    copied = [(one, other), (other, one)]
    pair.tables(columns("CHAR(32)", "CHAR(36)"), written, copied, columns("UUID", "UUID"))
    assert counts(pair.diff()) == counts(pair.diff(lag="1s")) == (0, 0, 1)


@between("mariadb", "postgres")
def test_a_set_is_its_array_and_bits_are_their_number(pair):
    rows = [(1, "a,b c", 5), (2, "", 0), (3, None, None), (4, "a", 1), (5, "a", 1)]
    copied = [(1, '{"b c",a}', "101"), (2, "{}", ""), (3, None, None), (4, "{a,a}", "01")]
    pair.tables(
        "id INT PRIMARY KEY, tags SET('a', 'b c'), flags BIT(8)",
        rows,
        [*copied, (5, "{a}", "1" + "0" * 63 + "1")],
        "id INT PRIMARY KEY, tags TEXT[], flags BIT VARYING",
    )
    check = pair.diff()
    assert (counts(check), check.changed_columns) == ((0, 0, 2), {"tags": 1, "flags": 1})
