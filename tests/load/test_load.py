"""Write, audit, publish: what reaches the table, and what does not."""

import csv
import datetime as dt
from decimal import Decimal

import pytest

from dq.history import HistoryStore
from tests.support.loading import (
    case_blind,
    leftovers,
    load,
    loaded,
    options,
    refusal,
    rows,
    serial,
)
from tests.support.stored import held_by

ITEMS = "id INT PRIMARY KEY, name VARCHAR(5), price DECIMAL(6, 2)"
OLD = [(1, "old", 1), (2, "older", 2)]


def test_replace_and_upsert_are_audited_as_the_table_would_be(db):
    db.table(ITEMS, OLD)
    db.suite({"columns": {"name": ["unique"]}, "checks": [{"row_count": {"min_value": 2}}]})
    assert "name: unique: 2 bad rows" in refusal(db, "id,name\n3,old\n", "upsert")
    assert "row_count" in refusal(db, "id,name,price\n3,new,3\n")
    outcome = loaded(db, "id,name\n2,OLDER\n3,new\n", "upsert")
    assert (outcome.result.status, outcome.result.row_count, outcome.rows_read) == ("pass", 3, 2)
    assert rows(db) == [(1, "old", 1), (2, "OLDER", 2), (3, "new", None)]
    loaded(db, "PRICE,Name,id\n2.5,a,3\n,b,4\n")
    assert rows(db) == [(3, "a", 2.5), (4, "b", None)]
    assert leftovers(db) == []
    with HistoryStore(db.settings).open() as history:
        assert [(each.status, each.of_refused_load) for each in history.results()] == [
            ("pass", False)
        ] * 2 + [("fail", True)] * 2


def test_each_bad_row_is_named_by_line_column_and_cause_and_never_by_value(db):
    db.table(f"{ITEMS}, CHECK (price > 0)", OLD)
    bad = [
        "SECRET,a,1",
        "2,SECRET,1",
        "3,a,1.2345",
        "1,a,1",
        "5,SECRET",
        "6,a,-1",
        ",a,1",
        "8,a,1e9",
    ]
    content = "\n".join(["id,name,price", '1,"a\nb",1', *bad, '9,=1+1,"x;@A1"', "10,z,1"])
    message = refusal(db, content)
    assert (
        "9 bad rows; t.csv: line 4, column id: is not a number; line 5, column name: is too"
        in message
    )
    assert "SECRET" not in message

    options(db, max_rejects="80%")
    assert "more than the 80% that `max_rejects` allows" in refusal(db, content)
    options(db, max_rejects=0.9)
    outcome = loaded(db, content)
    assert (outcome.rows_read, outcome.rows_loaded, outcome.result.status) == (11, 2, "warn")
    assert rows(db) == [(1, "a\nb", 1), (2, "older", 2), (10, "z", 1)]
    assert outcome.rejects.stat().st_mode & 0o777 == 0o600
    _, *rejected = csv.reader(outcome.rejects.read_text("utf-8-sig").splitlines())
    assert [(line, column, cause.split(":")[0][:24]) for line, column, cause, *_ in rejected] == [
        ("4", "id", "is not a number"),
        ("5", "name", "is too long"),
        ("6", "price", "has too many decimals"),
        ("7", "id", "repeats the key of anoth"),
        ("8", "", "has too few fields"),
        ("9", "price", "breaks the table's CHECK"),
        ("10", "id", "is empty, and the column"),
        ("11", "price", "is out of range"),
        ("12", "price", "is not a number"),
    ]
    assert (rejected[5][3:], rejected[8][3:]) == (["6", "a", "-1"], ["9", "'=1+1", "x;'@A1"])


def test_text_stays_as_typed(db):
    db.table("id INT PRIMARY KEY, c VARCHAR(20), n INT DEFAULT 7, d VARCHAR(9) NOT NULL", [])
    db.suite({"file": {"nulls": []}, "columns": {"id": ["unique"]}})
    typed = [
        "NA",
        "null",
        "NULL",
        "00501",
        "a\\b",
        "\\N",
        "it's",
        " x ",
        "%s :a ?",
        "👨‍🔧",
        "\\",
    ]
    loaded(db, "id,c,n,d\n" + "".join(f"{n},{cell},,\n" for n, cell in enumerate([*typed, ""])))
    assert rows(db) == [(n, cell, None, "") for n, cell in enumerate([*typed, None])]
    db.suite({"columns": {"d": ["not_null"]}})
    assert "line 2, column d: is empty" in refusal(db, "id,c,n,d\n1,a,1,\n")


def test_a_file_from_a_german_spreadsheet_loads_like_a_clean_one(db):
    db.table("id INT PRIMARY KEY, unit_price DECIMAL(9, 3), day DATE, name VARCHAR(9)", [])
    loaded(db, "id,unit_price,day,name\n1000,1234.5,2026-04-03,Müsli\n2,1.125,2026-04-13,€\n")
    clean = rows(db)
    db.sql("DELETE FROM t")
    saved = "Preise;;;\r\n;;;\r\nName;Unit Price;DAY;ID\r\nMüsli;1.234,5;03.04.2026;1.000\r\n\r\n"
    db.suite({"file": {"encoding": "windows-1252"}, "columns": {"id": ["unique"]}})
    loaded(db, f"{saved}€;1,125;13.04.2026;2\r\n".encode("cp1252"))
    assert rows(db) == clean
    message = refusal(db, saved.encode("cp1252"))
    assert "line 4, column day: the day or the month may come first; set `date_order`" in message
    assert "has a header and no rows" in refusal(db, "id,name\n\n")


def test_columns_that_only_one_side_has(db):
    columns = "sku VARCHAR(9) NOT NULL UNIQUE, price INT, unit VARCHAR(9) DEFAULT 'kg'"
    db.table(f"id {serial(db)}, {columns}, twice INT AS (price * 2)", [])
    db.suite({"columns": {"twice": ["not_null"], "unit": ["not_null"], "id": ["unique"]}})
    outcome = loaded(db, "sku,price,colour\na,1,red\nb,2,red\n")
    assert "not loaded from the file: colour" in outcome.summary()
    assert rows(db) == [(1, "a", 1, "kg", 2), (2, "b", 2, "kg", 4)]
    db.sql("UPDATE t SET unit = 'g'")
    loaded(db, "sku,price\nc,3\nb,4\n")
    assert rows(db) == [(2, "b", 4, "g", 8), (3, "c", 3, "kg", 6)]
    loaded(db, "id,price\n2,5\n", "upsert")
    loaded(db, "id,sku,price\n,d,1\n0,e,1\n,c,9\n", "upsert")
    assert rows(db, "id, sku, price") == [(0, "e", 1), (2, "b", 5), (3, "c", 9), (4, "d", 1)]
    assert "line 3, column sku: is empty" in refusal(db, "id,price\n2,1\n9,1\n", "upsert")
    assert "line 3, column sku: repeats the key" in refusal(db, "sku,price\nb,1\nb,2\n")
    assert "lacks a column that the table needs: sku" in refusal(db, "id,price\n1,1\n")
    assert "has 'prce', and the table has 'price'" in refusal(db, "sku,prce\na,1\n")
    assert "the file lacks it: id" in refusal(db, "price\n1\n", "upsert")


def test_unique_values_compare_as_their_index_does_and_may_change_hands(db):
    code = f"VARCHAR(9) {case_blind(db)}"
    db.table(f"k {code} PRIMARY KEY, u {code} UNIQUE, n INT", [("a", "x", 1), ("b", "y", 2)])
    assert "line 3, column k: repeats the key" in refusal(db, "k,u,n\nc,1,1\nC,2,2\n")
    assert "line 2, column u: repeats the key" in refusal(db, "k,u\nc,X\n", "upsert")
    loaded(db, "k,u\nA,y\nb,x\n", "upsert")
    assert rows(db) == [("A", "y", 1), ("b", "x", 2)]
    loaded(db, "k,u,n\na,Y,1\nb,z,2\nc,x,3\n")
    assert rows(db) == [("a", "Y", 1), ("b", "z", 2), ("c", "x", 3)]
    options(db, max_rejects=0.5)
    loaded(db, "k,u\na,z\nd,w\n", "upsert")
    assert rows(db, "k, u") == [("a", "Y"), ("b", "z"), ("c", "x"), ("d", "w")]


def test_no_load_takes_away_a_row_that_another_table_refers_to(db):
    db.table("id INT PRIMARY KEY, code VARCHAR(9) UNIQUE", [(1, "a"), (2, "b")])
    cascade = "ON DELETE CASCADE ON UPDATE CASCADE"
    keys = f"FOREIGN KEY (t) REFERENCES t (id) {cascade}, "
    keys += f"FOREIGN KEY (c) REFERENCES t (code) {cascade}"
    db.table(f"t INT, c VARCHAR(9), {keys}", [(1, "a")], "child")
    assert "that 1 row of child refers to" in refusal(db, "id,code\n2,a\n")
    assert "take away the code" in refusal(db, "id,code\n1,z\n", "upsert")
    assert "take away the code" in refusal(db, "id,code\n1,c\n3,a\n")
    loaded(db, "id,code\n1,a\n3,b\n")
    assert (rows(db), rows(db, table="child")) == ([(1, "a"), (3, "b")], [(1, "a")])


def test_a_row_needs_its_parent_which_may_come_later_in_the_file(db):
    db.table("id INT PRIMARY KEY", [1], "team")
    keys = "FOREIGN KEY (team) REFERENCES team (id), FOREIGN KEY (boss) REFERENCES t (id)"
    db.table(f"id INT PRIMARY KEY, team INT, boss INT, {keys}", [])
    content = "id,team,boss\n1,1,2\n2,,\n3,7,\n4,1,3\n5,1,4\n"
    assert "line 4, column team: refers to no row of team" in refusal(db, content)
    options(db, max_rejects=0.6)
    assert loaded(db, content).rows_rejected == 3
    assert rows(db) == [(1, 1, 2), (2, None, None)]
    loaded(db, "id,boss\n0,1\n", "upsert")


def test_triggers_see_only_what_changed_and_cannot_slip_past_the_audit(db):
    db.table("id INT PRIMARY KEY, c VARCHAR(9)", [(1, "a"), (2, "b")])
    db.table("id INT", [], "log")
    db.sql(
        "CREATE TRIGGER u AFTER UPDATE ON t FOR EACH ROW BEGIN INSERT INTO log VALUES (NEW.id); END"
    )
    db.suite({"columns": {"c": ["not_null"]}})
    loaded(db, "id,c\n1,a\n2,B\n")
    assert rows(db, table="log") == [(2,)]
    if db.kind == "sqlite":
        db.sql("CREATE TRIGGER i AFTER INSERT ON t BEGIN UPDATE t SET c = NULL; END")
    else:
        db.sql("CREATE TRIGGER i BEFORE INSERT ON t FOR EACH ROW SET NEW.c = NULL")
    assert "changed column c after the audit" in load(db, "id,c\n3,c\n", "upsert").result.error
    assert rows(db) == [(1, "a"), (2, "B")]


def test_odd_names_no_key_and_no_suite(db):
    db.table("`a``b %s` INT, `:select` VARCHAR(9), `é.x` INT", [], "`o'dd %. t`")
    outcome = loaded(db, "a`b %s,:select,é.x\n1,a,1\n1,a,1\n", table="o'dd %. t")
    assert rows(db, table="`o'dd %. t`") == [(1, "a", 1)] * 2
    assert (outcome.result.status, "has no suite" in outcome.summary()) == ("warn", True)
    assert "the table has none" in load(db, ":select\na\n", "upsert", "o'dd %. t").result.error
    assert "there is no table 'nope'" in load(db, "a\n1\n", table="nope").result.error
    with HistoryStore(db.settings).open() as history:
        assert [suite.name for suite in history.suites()] == ["o'dd %. t"]


def test_json_lines(db):
    db.table("id BIGINT PRIMARY KEY, c VARCHAR(9), doc JSON", [])
    content = '{"id": 9007199254740993, "c": "", "doc": {"a": [1]}}\n{"id": 1, "doc": "x"}\n'
    loaded(db, content, name="t.jsonl")
    assert rows(db) == [(1, None, '"x"'), (9007199254740993, "", '{"a": [1]}')]
    assert "line 3: is not a JSON object" in refusal(db, content + "{", name="t.jsonl")


TYPES = {
    "BIGINT UNSIGNED": ("18446744073709551615", 2**64 - 1, "-1"),
    "TINYINT(1)": ("TRUE", 1, "128"),
    "BIT(3)": ("5", b"\5", "8"),
    "DECIMAL(30, 2)": ("(1 000 000 000 000 000 000.01)", Decimal("-1000000000000000000.01"), "n/a"),
    "DECIMAL(4, 2) UNSIGNED": ("1.500", Decimal("1.5"), "-1"),
    "DOUBLE": ("1.5e300", 1.5e300, "NaN"),
    "FLOAT": ("0.5", 0.5, "1e39"),
    "YEAR": ("2026", 2026, "26"),
    "DATE": ("29 Feb 2024", dt.date(2024, 2, 29), "2026-02-29"),
    "DATETIME": ("3/25/2026 1:05 PM", dt.datetime(2026, 3, 25, 13, 5), "2026-03-25 13:05:00.5"),
    "TIMESTAMP NULL": ("2026-03-25T13:05:00+02:00", dt.datetime(2026, 3, 25, 11, 5), "1960-01-01"),
    "TIME(1)": ("-100:00:00.5", -dt.timedelta(hours=100, seconds=0.5), "12:60"),
    "ENUM('it''s', 'b')": ("IT'S", "it's", "1"),
    "SET('a', 'b')": ("b, a", "a,b", "a,c"),
    "JSON": ("[1]", "[1]", "{a}"),
    "BINARY(2)": ("0x00ff", b"\0\xff", "a"),
    "VARCHAR(3) CHARACTER SET latin1": ("é", "é", "Ж"),
    "TINYTEXT": ("é" * 127, "é" * 127, "é" * 128),
    "POINT": ("POINT(0 0)", bytes(4) + b"\1\1" + bytes(19), "here"),
}


def test_each_type_takes_what_it_can_hold_and_nothing_else(server):
    server.sql("SET time_zone = '+00:00'")
    server.table(", ".join(f"c{n} {kind}" for n, kind in enumerate(TYPES)), [])
    options(server, max_rejects=0.99)
    good, stored, bad = zip(*TYPES.values(), strict=True)
    names = [f"c{n}" for n in range(len(TYPES))]
    lines = [names, good, *([*good[:n], cell, *good[n + 1 :]] for n, cell in enumerate(bad))]
    outcome = loaded(server, "\n".join(",".join(f'"{cell}"' for cell in row) for row in lines))
    (row,) = rows(server)
    assert row == stored
    columns = [row[1] for row in outcome.result.checks[0].samples.rows]
    assert columns[:-1] == names[:-1]
    assert outcome.rows_rejected == len(TYPES)


def test_the_audit_sees_the_time_that_the_server_would_stamp_on_a_changed_row(server):
    stamped = "at DATETIME(3) DEFAULT NOW(3) ON UPDATE NOW(3)"
    server.table(f"id INT PRIMARY KEY, n INT, {stamped}", [(n, 0, "2020-01-01") for n in (1, 2)])
    server.suite({"columns": {"at": [{"between": {"min_value": "2021-01-01", "where": "n = 1"}}]}})
    loaded(server, "id,n\n1,0\n2,1\n", "upsert")
    assert rows(server, "id, YEAR(at) > 2020") == [(1, 0), (2, 1)]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("TABLE t (id INT) ENGINE = MyISAM", "no transactions"), ("VIEW t AS SELECT 1 id", "a view")],
)
def test_what_cannot_be_loaded_whole_is_not_loaded(server, statement, cause):
    server.sql(f"CREATE {statement}")
    outcome = load(server, "id\n2\n")
    assert (outcome.result.status, cause in outcome.result.error) == ("error", True)


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_sqlite_neither_forgives_a_row_nor_changes_a_value(db):
    columns = "id INT UNIQUE ON CONFLICT REPLACE, -- not a TABLE x\n s STRING, d DECIMAL(30, 2)"
    db.table(f"{columns}, CHECK (t.id > 0)", [])
    db.sql('CREATE UNIQUE INDEX "one s" ON t (lower(s)) WHERE id > 0')
    message = refusal(db, "id,s,d\n1,a,1\n1,b,1\n2,A,1\n3,00501,1\n4,c,12345678901234567.89\n0,d,1")
    for part in ("3, column id: repeats", "4: repeats", "become a number", "more digits", "CHECK"):
        assert part in message


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_no_way_of_naming_the_table_or_its_suite_skips_the_audit(db):
    db.table("id INT", [])
    db.suite({"table": "t", "columns": {"id": ["unique"]}}, name="other")
    for name in ("other", "T"):
        assert "id: unique" in refusal(db, "id\n1\n1\n", table=name)
    db.suite("{table: t", name="other")
    assert "other.yml" in load(db, "id\n1\n").result.error
    db.write("expectations/db/t.yml.txt", "")
    assert "t.yml.txt: is not a suite" in load(db, "id\n1\n").result.error


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_a_sensitive_table_shows_no_value(db):
    db.table("id INT", [])
    db.suite({"sensitive": ["id"], "columns": {"id": ["unique"]}})
    outcome = load(db, "id\n" + "SECRET\n" * 5000)
    assert "5,000 bad rows; t.csv: line 2, column id" in outcome.summary()
    kept = (path for path in (db.root / "uncommitted").rglob("*") if path.is_file())
    assert {b"SECRET" in held_by(path) for path in kept} == {False}


def test_every_suite_of_the_table_audits_the_load(db):
    db.table("id INT, amt INT", [])
    db.suite({"columns": {"id": ["unique"]}})
    money = {"table": "t", "sensitive": ["amt"], "columns": {"amt": [{"between": [0, 9]}]}}
    db.suite(money, name="money")
    db.suite("{", name="unrelated")
    assert "amt: between (of money): 1 bad row" in refusal(db, "id,amt\n1,-5\n")
    assert "id: unique (of t)" in refusal(db, "id,amt\n1,5\n1,5\n", table="money")
    assert "from the file: column 3;" in loaded(db, "id,amt,SECRET\n1,5,\n").summary()


def test_the_rejects_file_leaves_sensitive_cells_out(db):
    db.table("id INT, ssn VARCHAR(9)", [])
    db.suite({"sensitive": ["ssn"], "columns": {"id": ["unique"]}})
    outcome = load(db, "id,ssn,tax_no\nx7,SECRET,SECRET\n1,a,b\nSECRET,a\n")
    _, wrong_type, out_of_step = outcome.rejects.read_text("utf-8-sig").splitlines()
    assert wrong_type.endswith(",x7,,")
    assert out_of_step.startswith("4,")
    assert "SECRET" not in out_of_step


def test_a_file_of_text_with_no_header_is_told_the_setting(sqlite):
    sqlite.table("code TEXT PRIMARY KEY, name TEXT", [])
    content = "ABW,Aruba\nAFG,Afghanistan\n"
    assert "set `header`" in refusal(sqlite, content)
    options(sqlite, header=["code", "name"])
    loaded(sqlite, content)
    assert rows(sqlite) == [("ABW", "Aruba"), ("AFG", "Afghanistan")]
