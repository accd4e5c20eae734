"""Which words of a user's SQL are the renamed column or table. <t> and <c> mark those."""

import re

import pytest

from dq.db import open_snapshot
from dq.model.errors import DqError
from dq.model.renames import Rename
from dq.model.results import now
from dq.rename.spelling import Spelling, Whose

SQL = [
    "SELECT <c>, 'tax' AS note FROM {batch} WHERE <c> < 0 -- tax",
    "SELECT <t>.<c>, u.tax FROM <t> JOIN u ON u.id = <t>.id",
    "SELECT t.tax, u.<c> FROM u AS t JOIN <t> AS u ON u.id = t.id",
    "SELECT <c> FROM main.<t> WHERE id IN (SELECT id FROM u WHERE tax > 0)",
    "SELECT 1 FROM <t> WHERE EXISTS (SELECT 1 FROM v WHERE v.id = <c>)",
    "SELECT tax FROM other.t",
    "SELECT <c> FROM (SELECT * FROM <t>) AS x WHERE x.<c> > 0",
    "SELECT tax FROM (SELECT <c> + 1 AS tax FROM <t>) AS x",
    "WITH x AS (SELECT a.* FROM <t> AS a) SELECT <c> FROM x",
    "WITH x (tax) AS (SELECT <c> FROM <t>) SELECT tax FROM x",
    "WITH t AS (SELECT tax FROM u) SELECT t.tax FROM t",
    "SELECT SUM(<c>) AS tax FROM <t> GROUP BY id HAVING tax > SUM(<c>) ORDER BY tax",
    "SELECT <c> FROM <t> UNION SELECT tax FROM u ORDER BY <c>",
    "SELECT <c> FROM (<t> JOIN v ON v.id = <t>.id)",
    "SELECT <c> FROM {{ vars.database }}.<t> WHERE day = '{{ ds }}' AND <c> > {{ vars.tax }}",
    "SELECT taxes, tax_rate, tax(1) FROM <t>",
]


@pytest.fixture
def respelled(sqlite):
    for name, columns in {"t": "vat", "u": "tax", "v": "n"}.items():
        sqlite.table(f"id INT, {columns} INT", [], name)

    def respell(check, column, to, is_of_table=True):
        with open_snapshot(sqlite.runner().source("db")) as db:
            spelling = Spelling(
                Rename(
                    sources=["db"], databases=["main"], table="t", column=column, to=to, at=now()
                ),
                db,
            )
            edits = spelling.edits({"checks": [check]}, Whose(True, is_of_table))
        return [edit.new for edit in edits], spelling.doubts

    return respell


@pytest.mark.parametrize("sql", SQL)
def test_only_the_very_column_or_table_is_renamed(respelled, sql):
    def spelled(table, column):
        return re.sub("<([tc])>", lambda found: {"t": table, "c": column}[found[1]], sql)

    before = spelled("t", "tax")
    for column, to, after in ("tax", "vat", spelled("t", "vat")), (None, "s", spelled("s", "tax")):
        assert respelled({"sql": before}, column, to) == ([after] * (after != before), [])


def test_a_condition_is_on_its_own_table(respelled):
    holds = {"holds": "tax > (SELECT MAX(tax) FROM t)"}
    assert respelled(holds, "tax", "order")[0] == ['"order" > (SELECT MAX("order") FROM t)']
    assert respelled(holds, "tax", "vat", False)[0] == ["tax > (SELECT MAX(vat) FROM t)"]


@pytest.mark.parametrize("sql", ["SELECT 1 FROM t JOIN u USING (tax)", "SELECT tax FROM FROM"])
def test_what_cannot_be_told_is_left_and_named(respelled, sql):
    assert respelled({"sql": sql}, "tax", "vat") == ([], [sql])


@pytest.mark.parametrize(
    ("condition", "is_of_table"),
    [
        ("EXISTS (SELECT 1 FROM v WHERE v.n = tax)", True),
        ("EXISTS (SELECT 1 FROM t WHERE t.tax = n)", False),
        ("EXISTS (SELECT 1 FROM t WHERE t.id = n)", False),
    ],
)
def test_a_name_that_another_column_would_take_is_refused(respelled, condition, is_of_table):
    with pytest.raises(DqError, match="n would stand for two things"):
        respelled({"holds": condition}, "tax", "n", is_of_table)
    apart = respelled({"holds": "tax IN (SELECT n FROM v)"}, "tax", "n")
    assert apart == (["n IN (SELECT n FROM v)"], [])
