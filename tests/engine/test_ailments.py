"""headroom, not_garbled, not_truncated and has_constraints."""

import datetime as dt
import re

import pytest
from babel import Locale, localedata

from dq.checking import check_all
from dq.model.garbling import GARBLED
from dq.model.results import Status

BAD = [
    *(text.encode().decode("cp1252") for text in ("José", "it\u2019s", "😀 hi", "Привет")),
    *(text.encode().decode("latin-1") for text in ("東京", "Müller", "Łódź")),
    "caf\ufffd",
]
GOOD = [
    "SÃO PAULO",
    "Ångström",
    "à côté",
    "東京",
    "Why?",
    "«IRMÃ»",
    "Âge",
    "voilà\xa0»",
    "😀",
    None,
]


def test_garbled_text_is_told_from_its_lookalikes(any_db):
    any_db.table("id INT PRIMARY KEY, c VARCHAR(40)", list(enumerate(BAD + GOOD)))
    assert [row[-1] for row in any_db.one("not_garbled").samples.rows] == BAD


def test_no_name_in_any_language_is_taken_for_garbled():
    garbled, names = re.compile(GARBLED), set()
    for language in (each for each in localedata.locale_identifiers() if "_" not in each):
        locale = Locale(language)
        names |= {*locale.territories.values(), *locale.languages.values()}
    forms = {form for name in names for form in (name, name.upper(), f"“{name}”", f"{name}…")}
    assert len(forms) > 100_000
    assert list(filter(garbled.search, forms)) == []
    twice = [name.encode().decode("latin-1") for name in names if not name.isascii()]
    assert sum(bool(garbled.search(each)) for each in twice) > 0.98 * len(twice)


@pytest.mark.parametrize(
    ("lengths", "bad"),
    [
        ([*range(5, 20)] * 10 + [20] * 60, 60),
        ([*range(5, 21)] * 10, 0),
        ([20] * 100, 0),
        ([5] * 100 + [20], 0),
    ],
)
def test_text_is_cut_off_where_it_piles_up_at_the_width(any_db, lengths, bad):
    any_db.table("c VARCHAR(20)", ["é" * length for length in lengths])
    assert any_db.one("not_truncated").unexpected_count == bad


def test_a_column_with_no_width_needs_one(db):
    db.table("c JSON, n INT", [('"x"', 1)])
    assert "give a `width`" in db.one("not_truncated", column="n").error


def test_headroom_goes_by_values_of_either_sign(any_db):
    for value, status in (1000, "pass"), (30_000, "fail"), (-30_000, "fail"):
        any_db.table("c BIGINT", [value * 2**48])
        assert any_db.one("headroom").status == status
    assert any_db.one("headroom", max_used="95%").status is Status.PASS


def test_headroom_sees_a_counter_that_ran_ahead(server):
    server.table("c INT AUTO_INCREMENT PRIMARY KEY", [1])
    assert server.one("headroom").status is Status.PASS
    server.sql("ALTER TABLE t AUTO_INCREMENT = 2147480000")
    check = server.one("headroom")
    assert (check.status, "by its counter" in check.note) == (Status.FAIL, True)


def test_headroom_sees_a_parent_outgrow_its_child(server):
    server.table("id BIGINT PRIMARY KEY", [1, 2_100_000_000], name="p")
    server.table("c INT", [1])
    checks = server.check("columns: {c: [headroom, references: p.id]}").checks
    assert [check.status for check in checks] == [Status.FAIL, Status.PASS]
    assert "by p.id's values" in checks[0].note


def test_headroom_tells_the_days_that_are_left(server):
    server.table("c SMALLINT", [1])
    server.suite("columns: {c: [headroom]}")
    for day in range(5):
        server.insert("t", [(10_000 + 1000 * day,)])
        runner = server.runner(dt.date(2026, 3, 1 + day))
        (result,) = check_all(runner, runner.project.suites, [], record=True).tables
    assert result.checks[0].note == "as it grows, it runs out in about 18 days"
    assert result.status is Status.FAIL


CONSTRAINED = (
    "id INT PRIMARY KEY, sku VARCHAR(9) NOT NULL, p_id INT, n INT, UNIQUE KEY sku (sku), "
    "CONSTRAINT fk FOREIGN KEY (p_id) REFERENCES p (id), CONSTRAINT positive CHECK (n > 0)"
)
CONSTRAINTS = """checks:
  - has_constraints:
      primary_key: id
      unique: [[sku]]
      not_null: sku
      foreign_keys: {p_id: p.id}
      checks: positive
"""


@pytest.mark.parametrize(
    ("change", "loss"),
    [
        ("ADD x INT, ADD UNIQUE (n)", None),
        ("DROP PRIMARY KEY", "the primary key (id)"),
        ("DROP KEY sku, ADD UNIQUE (sku, n)", "the unique key (sku)"),
        ("MODIFY sku VARCHAR(9)", "NOT NULL on sku"),
        ("DROP FOREIGN KEY fk", "the foreign key (p_id) to p.id"),
        ("DROP CONSTRAINT positive", "the CHECK positive"),
        ("DROP FOREIGN KEY fk; ALTER TABLE t ENGINE = MyISAM", "it is now MyISAM"),
    ],
)
def test_a_constraint_that_is_lost_is_named(server, change, loss):
    server.table("id INT PRIMARY KEY", [1], name="p")
    server.table(CONSTRAINED, [(1, "a", 1, 1)])
    for statement in f"ALTER TABLE t {change}".split("; "):
        server.sql(statement)
    (check,) = server.check(CONSTRAINTS).checks
    assert check.status is (Status.FAIL if loss else Status.PASS)
    assert (loss or "") in (check.note or "")


def test_a_check_on_json_is_a_constraint_too(server):
    server.table("k TEXT, d JSON, CONSTRAINT valid CHECK (JSON_VALID(k) AND LENGTH(k) < 9)", [])
    assert server.check("checks: [has_constraints: {checks: valid}]").checks[-1].status == "pass"


def test_a_long_text_with_accents_is_searched_from_its_start(server):
    server.table("c MEDIUMTEXT", ["à côté " * 30_000, "JosÃ© " + "é" * 200_000])
    assert server.one("not_garbled").unexpected_count == 1


def test_a_width_in_bytes_cuts_text_too(server):
    server.sql("SET sql_mode = ''")
    server.table("c TINYTEXT", [f"{n} " + "où " * n for n in range(100)])
    assert server.one("not_truncated").unexpected_count == 37


def test_sentences_that_nearly_all_fill_their_column_are_cut_off(db):
    db.table("c VARCHAR(20)", ["Mozilla/5.0 (X11; Li"] * 95 + ["curl"] * 5)
    assert db.one("not_truncated").unexpected_count == 95


def test_each_sequence_counts_for_its_own_column(postgres):
    postgres.table("a SERIAL, c SMALLSERIAL", [(1, 1)])
    postgres.sql("SELECT setval('t_a_seq', 2140000000)")
    assert [postgres.one("headroom", column=name).status for name in "ac"] == ["fail", "pass"]
