"""What the profiler writes so that trouble is noticed with no check by hand."""

import datetime as dt

import pytest

from dq.model.results import now
from tests.support.orders import COLUMNS, orders
from tests.support.profiling import Written, broken, run_profile


def conditions(written):
    return [c.arguments["condition"] for c in written.suite.checks if "condition" in c.arguments]


def test_a_live_table_gets_usual_and_relations_in_place_of_brittle_guesses(any_db):
    any_db.table(COLUMNS, orders())
    written = Written(any_db)
    assert "\n  - usual: created_at  # about 100 rows a day\n" in written.text
    assert [
        w for w in ("mostly", "in_set", "length", "steady", "max_value") if w in written.text
    ] == []
    total = "ABS(total - (net + tax)) < 0.001" if any_db.kind == "sqlite" else "total = net + tax"
    assert conditions(written) == [total, "paid_at >= created_at", "shipped_at >= paid_at"]

    any_db.sql("UPDATE t SET name = 'van Dijk', channel = 'tv', email = NULL WHERE id = 7")
    assert broken(any_db) == []
    any_db.sql("UPDATE t SET total = total + 1, name = 'JosÃ©' WHERE id = 7")
    assert broken(any_db) == [total, "name: not_garbled"]


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ({"days": 8}, None),
        ({"daily": 10}, None),
        ({"end": dt.timedelta(days=9)}, None),
        ({"end": dt.timedelta(hours=15)}, {"time": "created_at", "delay": "1d"}),
    ],
)
def test_usual_needs_rows_that_come_every_day(sqlite, options, written):
    end = now().replace(tzinfo=None, microsecond=0) - options.get("end", dt.timedelta(minutes=1))
    sqlite.table(COLUMNS, orders(**options | {"end": end}))
    check = Written(sqlite).of().get("usual")
    assert (check and check.arguments) == written


def test_sums_of_several_terms_and_products_are_found_and_proved_on_every_row(server):
    def row(n):
        count, price, fee, off = n % 7 + 1, n * 37 % 101, n * 11 % 13, n * 5 % 3
        net = count * price
        return count, price, net, fee, off, net + fee - off, price + fee + (n == 2001)

    columns = "qty, price, net, fee, off, total, nearly".replace(",", " INT UNSIGNED,") + " INT"
    server.table(columns, [each for n in range(3000) if min(each := row(n)) >= 0])
    assert conditions(Written(server)) == ["total + off = net + fee", "net = qty * price"]


def test_what_is_wrong_already_is_listed_last_and_the_worst_first(server):
    server.sql("SET sql_mode = '', foreign_key_checks = 0")
    server.table("id INT PRIMARY KEY", [1], name="p")
    server.table(
        "id SMALLINT AUTO_INCREMENT PRIMARY KEY, ended DATE, kind ENUM('a', 'b'), "
        "page VARCHAR(40), title VARCHAR(30), p_id INT, FOREIGN KEY (p_id) REFERENCES p (id)",
        [
            (
                31_000 + n,
                "2026-01-01" if n % 50 else "0000-00-00",
                "a" if n % 100 else "c",
                "/" + "x" * (n % 25 if n % 8 else 50),
                "Crème" if n % 20 else "CrÃ¨me",
                1 if n > 2 else 2,
            )
            for n in range(1000)
        ],
    )
    assert server.dq("profile", "db").stdout.replace("›", ">").splitlines()[-7:] == [  # noqa: RUF001
        "Wrong already, the worst first:",
        "  db.t > id: 97.6% of its range is used, by its values",
        "  db.t > p_id: orphans of p in 3 of 1,000 rows",
        "  db.t > title: garbled text in 50 of 1,000 rows",
        "  db.t > page: text cut off at its width of 40 in 125 of 1,000 rows",
        "  db.t > kind: '', which is no member of its ENUM, in 10 of 1,000 rows",
        "  db.t > ended: a zero date in 20 of 1,000 rows",
    ]
    assert broken(server) == ["id: headroom"]
    server.insert("t", [(1, "0000-00-00", "c", "y" * 40, "CrÃ¨me", 1)])
    columns = {title.partition(":")[0] for title in broken(server)}
    assert columns == {"id", "ended", "kind", "page", "title"}


def test_constraints_are_kept_and_follow_a_dropped_column(server):
    server.table("id INT PRIMARY KEY", [1], name="p")
    server.table(
        "id INT PRIMARY KEY, a INT NOT NULL, b INT NOT NULL, p_id INT, UNIQUE (a), UNIQUE (b), "
        "CONSTRAINT fk FOREIGN KEY (p_id) REFERENCES p (id)",
        [(1, 1, 1, 1)],
    )
    assert Written(server).of()["has_constraints"].arguments == {
        "primary_key": ["id"],
        "unique": [["a"], ["b"]],
        "not_null": ["a", "b"],
        "foreign_keys": {"p_id": ["p.id"]},
    }
    server.sql("ALTER TABLE t DROP FOREIGN KEY fk, DROP p_id, DROP a")
    assert run_profile(server, "t", update=True)["t"].left == []
    assert broken(server) == []
    server.sql("ALTER TABLE t DROP KEY b")
    assert broken(server) == ["has_constraints"]


def test_an_update_takes_in_new_constraints_and_a_renamed_time(server):
    server.table(COLUMNS, orders())
    Written(server)
    server.sql("ALTER TABLE t CHANGE created_at made_at DATETIME NOT NULL, ADD sku INT UNIQUE")
    (hint,) = run_profile(server, "t", update=True)["t"].left
    assert hint.endswith("dq rename db.t.created_at made_at")
    text = (server.root / "expectations/db/t.yml").read_text()
    assert "usual: made_at" in text
    assert "{primary_key: [id], unique: [[sku]], not_null: [made_at]}" in text
    assert broken(server) == []


def test_a_child_is_guarded_before_its_parent_is_widened(server):
    server.table("id INT AUTO_INCREMENT PRIMARY KEY", [1, 2], name="tokens")
    server.table("token_id INT", [1, 2])
    Written(server)
    server.sql("ALTER TABLE tokens MODIFY id BIGINT AUTO_INCREMENT, AUTO_INCREMENT = 2147483900")
    assert broken(server) == ["token_id: headroom"]


def test_a_sensitive_number_s_size_is_not_told(server):
    server.table("ssn INT AUTO_INCREMENT PRIMARY KEY", [2_000_000_000])
    outcome = run_profile(server)["t"]
    assert [each.words for each in outcome.wrong] == [
        "over 80% of its range is used, by its values"
    ]
    assert "93" not in outcome.path.read_text()


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (
            "c VARCHAR(20)",
            ["Peru", "Chile", "France", "Germany", "Portugal", "United Arab Emirates"],
        ),
        ("c VARCHAR(60)", [f"$2y${n:056}" if n % 2 else f"{n:032x}" for n in range(100)]),
        ("zip DECIMAL(5, 0) PRIMARY KEY", range(501, 99_950, 50)),
        ("port SMALLINT UNSIGNED PRIMARY KEY", range(1, 65_000, 50)),
    ],
)
def test_what_fills_its_column_by_design_is_not_wrong(server, column, values):
    server.table(column, list(values) * (1 if "KEY" in column else 20))
    assert Written(server).outcome.wrong == []


def test_a_column_that_a_job_fills_each_night_is_told_of_and_accepted(sqlite):
    sqlite.table(COLUMNS, orders(change=lambda row, age: None if age else row.update(tax=None)))
    (problem,) = Written(sqlite).outcome.draft.problems
    assert problem.startswith("tax is NULL in all")
    sqlite.sql("UPDATE t SET email = NULL WHERE tax IS NULL")
    assert broken(sqlite) == ["usual"]
