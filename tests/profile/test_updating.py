"""Migrations: what a profiled suite lets pass, and what `--update` does to it."""

import pytest

from dq.db.capacity import narrowing
from dq.db.schema import Declared, Family
from dq.profile import Failed
from dq.profile.personal import has_personal_name
from tests.support.checking import SqliteDatabase
from tests.support.profiling import Written, broken, run_profile

WIDER = [
    ("decimal(12,0)", "decimal(16,4)"),
    ("decimal(9,2) unsigned", "decimal(9,2)"),
    ("int unsigned", "bigint"),
    ("int", "decimal(12,2)"),
    ("float", "double"),
    ("varchar(9)", "varchar(10)"),
    ("varchar(255) charset utf8mb4", "text charset utf8mb4"),
    ("text charset latin1", "mediumtext charset utf8mb4"),
    ("char(2) charset utf8mb3", "char(2) charset utf8mb4"),
    ("enum('a','b')", "enum('b','c','a')"),
    ("enum('a','b')", "varchar(9)"),
    ("blob", "longblob"),
    ("date", "datetime"),
    ("timestamp", "datetime"),
    ("datetime", "datetime(3)"),
    ("character varying(9)", "text"),
    ("numeric(9, 2)", "numeric"),
    ("timestamp(3) without time zone", "timestamp without time zone"),
]


def declared(written):
    type_, _, charset = written.partition(" charset ")
    return Declared("c", type_, Family.TEXT, charset=charset or None)


@pytest.mark.parametrize(("narrow", "wide"), WIDER)
def test_a_type_may_widen_and_not_narrow(narrow, wide):
    assert narrowing(narrow, declared(narrow)) is None
    assert narrowing(narrow, declared(wide)) is None
    assert narrowing(wide, declared(narrow))


@pytest.mark.parametrize(
    ("one", "other"),
    [("int", "int unsigned"), ("decimal(12,4)", "decimal(12,0)"), ("bigint", "double")],
)
def test_some_changes_lose_something_either_way(one, other):
    assert narrowing(one, declared(other))
    assert narrowing(other, declared(one))


def update(db):
    return run_profile(db, update=True)


def test_a_suite_follows_its_table_but_not_into_a_narrower_type(server):
    server.table(
        "id INT PRIMARY KEY, total DECIMAL(12, 4), state ENUM('a', 'b'), old TEXT",
        [(n, n, "a", "x") for n in range(30)],
    )
    path = Written(server).outcome.path
    server.sql("ALTER TABLE t ADD n INT NOT NULL, MODIFY id BIGINT, MODIFY state ENUM('a','b','c')")
    assert broken(server) == []
    server.sql("ALTER TABLE t DROP old")
    server.sql("UPDATE t SET state = 'c'")
    *_, dropped, added = update(server)["t"].done
    assert dropped.endswith("on old, which is gone")
    assert added == "added n to not_null in has_constraints"
    assert broken(server) == []
    assert "id: bigint" in path.read_text()

    server.sql("ALTER TABLE t MODIFY total DECIMAL(12, 0)")
    assert "total went from decimal(12,4) to decimal(12,0)" in update(server)["t"].left[0]
    assert broken(server) == ["has_columns"]


MINE = """\
# Ours.
sensitive:
- email   # by law
columns:
    id: [ unique ]   # 00501
    old:
    - not_null
    # About the email.
    email: not_null
checks:
    - has_columns: {types: {id: int, old: int, email: text}}
    - expect_compound_columns_to_be_unique: [id, old]
    - holds: old > 0
    - sql: |
        SELECT id FROM {batch}
        WHERE id < 0 -- not old
# The end.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_update_deletes_nothing_that_a_person_wrote(sqlite, newline):
    sqlite.table("id INT, status TEXT NOT NULL", [(n, "open") for n in range(200)])
    path = sqlite.suite("")
    path.write_text(MINE, newline=newline)
    left = "\n".join(update(sqlite)["t"].left)
    for what in ("its mark", "its 1 check", "holds", "its line under has_columns", "SQL of sql"):
        assert what in left
    text = path.read_bytes().decode()
    assert text.count("\n") == text.count(newline)
    text = path.read_text()
    mine = iter(MINE.replace("email: text}", "email: text, status: text}").splitlines())
    wanted = next(mine)
    for line in text.splitlines():
        wanted = next(mine, None) if line == wanted else wanted
    assert wanted is None
    assert "- status\n" in text and "open" not in text
    assert "under `sensitive`" in sqlite.check(text).error
    assert update(sqlite)["t"].done == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("  tax:\n", "  tax:\n    - between: {min_value: 9, name: mine}\n"),
        ("  tax:\n", "  tax:\n    # Finance needs this.\n"),
        ("checks:\n", "checks:\n  - holds: {name: adds up, condition: total = tax}\n"),
    ],
)
def test_a_profiled_suite_keeps_what_was_added_to_it_through_a_rename(sqlite, old, new):
    sqlite.table("id INT, tax INT, total INT, old INT", [(n, 2, 99, n) for n in range(50)])
    path = Written(sqlite).outcome.path
    path.write_text(path.read_text().replace(old, new))
    sqlite.sql("ALTER TABLE t RENAME COLUMN tax TO vat")
    sqlite.sql("ALTER TABLE t DROP old")
    for _ in range(2):
        assert "tax is gone; mend or delete" in update(sqlite)["t"].left[0]
        assert new.partition("\n")[2] in path.read_text() and "old:" not in path.read_text()
    assert sqlite.check(path.read_text()).status == "error"


def test_what_the_release_profiled_may_be_anyones(sqlite):
    path = Written(sqlite).outcome.path
    path.with_name(".profiled.json").write_text('{\n"t": ["id", "c"]\n}\n')
    sqlite.sql("ALTER TABLE t DROP c")
    sqlite.sql("ALTER TABLE t ADD n INT")
    outcome = update(sqlite)["t"]
    assert "listed n" in outcome.done and "c is gone; mend or delete" in outcome.left[0]


@pytest.mark.parametrize("lacking", ["db", "staging"])
def test_a_column_goes_from_shared_suites_once_no_source_has_it(sqlite, tmp_path, lacking):
    (tmp_path / "staging").mkdir()
    databases = {"db": sqlite, "staging": SqliteDatabase(tmp_path / "staging")}
    for db in databases.values():
        db.table("id INT, ssn TEXT NOT NULL, total INT", [(n, f"x{n}", n) for n in range(50)])
    path = Written(sqlite).outcome.path
    sources = {name: {"url": db.url} for name, db in databases.items()}
    sources["staging"]["suites"] = "db"
    sqlite.write("sources.yml", sources)
    before, other = path.read_text(), ({*databases} - {lacking}).pop()
    databases[lacking].sql("ALTER TABLE t DROP ssn")
    left = run_profile(sqlite, source=lacking, update=True)["t"].left
    assert f"{other} shares the suite, and still has it" in left[0]

    databases[other].sql("ALTER TABLE t DROP ssn")
    sqlite.write("sources.yml", sources | {other: sources[other] | {"url": "${UNSET_URL}"}})
    assert "could not be asked" in run_profile(sqlite, source=lacking, update=True)["t"].left[0]
    assert path.read_text() == before

    sqlite.write("sources.yml", sources)
    run_profile(sqlite, source=lacking, update=True)
    assert "ssn" not in path.read_text()


@pytest.mark.parametrize(
    ("change", "marks"),
    [
        ("DROP email, ADD qty INT", ["phone"]),
        ("CHANGE email c1 VARCHAR(99), ADD qty INT", ["phone", "c1"]),
        ("CHANGE email c1 BLOB", ["phone", "c1"]),
        ("CHANGE phone c1 BIGINT", ["email", "phone"]),
    ],
)
def test_a_mark_passes_only_to_a_column_that_may_be_its_own(server, change, marks):
    rows = [(n, f"e{n}", n, str(n)) for n in range(30)]
    server.table("id INT PRIMARY KEY, email VARCHAR(30), total INT, phone VARCHAR(9)", rows)
    Written(server)
    server.sql(f"ALTER TABLE t {change}")
    update(server)
    assert list(server.runner().finder("db").named("t").sensitive) == marks


def test_what_was_deleted_or_left_out_stays_so(sqlite):
    sqlite.table("id INT, note TEXT", [(1, "x")], name="u")
    run_profile(sqlite, exclude=["note"])
    folder = sqlite.root / "expectations/db"
    (folder / "t.yml").unlink()
    (folder / "u.yml").write_text("checks: [row_count: 1]\n")
    sqlite.table("id INT", [1], name="v")
    sqlite.sql("ALTER TABLE u ADD n INT NOT NULL DEFAULT 1")
    assert update(sqlite).keys() == {"u", "v"}
    assert sorted(path.name for path in folder.glob("*.yml")) == ["u.yml", "v.yml"]
    text = (folder / "u.yml").read_text()
    assert ('"n":' in text, "id" in text, "note" in text) == (True, False, False)


def test_suites_from_before_the_record_are_taken_in_and_none_comes_back(sqlite):
    sqlite.table("id INT", [1], name="deleted")
    path = sqlite.suite(
        "# Profiled on 1 row.\nchecks:\n  - expect_table_columns_to_match_set: [id]"
    )
    assert "dq profile db.deleted" in update(sqlite)["deleted"].left[0]
    assert "match_set" not in path.read_text()
    sqlite.sql("ALTER TABLE t ADD more INT")
    assert broken(sqlite) == []
    sqlite.table("id INT", [1], name="later")
    assert update(sqlite).keys() == {"t", "later"}


def test_a_renamed_table_keeps_its_marks(sqlite):
    path = Written(sqlite).outcome.path
    path.write_text(f"sensitive: c\n{path.read_text()}")
    sqlite.sql("ALTER TABLE t RENAME TO u")
    outcomes = update(sqlite)
    assert outcomes["u"].draft.sensitive == ["c"]
    assert "it is gone" in outcomes["t"].left[0]


@pytest.mark.parametrize("renaming", ["COLUMN status TO status_code", "TO u"])
def test_what_a_rule_marks_stays_sensitive_under_a_new_name(sqlite, renaming):
    sqlite.table("id INT, status TEXT", [(n, f"hush{n % 2}") for n in range(200)])
    sqlite.write("rules/r.yml", "applies_to: {tables: t}\nsensitive: status")
    folder = Written(sqlite).outcome.path.parent
    sqlite.sql(f"ALTER TABLE t RENAME {renaming}")
    update(sqlite)
    written = "".join(path.read_text() for path in folder.glob("*.yml"))
    assert "sensitive:" in written
    assert "hush" not in written


def test_a_guess_does_not_soften_a_rule_and_a_rule_that_stops_is_named(sqlite):
    sqlite.table("id INT, store INT", [(n, 1 + n % 2) for n in range(200)])
    sqlite.write("rules/r.yml", "applies_to: {has_column: store}\ncolumns: {store: [not_null]}")
    check = Written(sqlite).of("store")["not_null"]
    assert (check.severity, check.rule.name) == ("critical", "rules/r.yml")
    sqlite.sql("ALTER TABLE t RENAME COLUMN store TO shop")
    assert update(sqlite)["t"].left == [
        "store is gone, so rules/r.yml no longer applies",
        "if shop is store renamed, this keeps its checks and history: dq rename db.t.store shop",
    ]


def test_a_file_that_cannot_be_edited_safely_is_left_whole(sqlite):
    text = "checks:\n- has_columns: {types: &a {id: int}}\n- has_columns: {name: b, types: *a}\n"
    path = sqlite.suite(text)
    assert isinstance(update(sqlite)["t"], Failed)
    assert [each.read_text() for each in path.parent.iterdir()] == [text]


def test_old_orphans_excuse_no_new_ones_and_go_with_their_column(sqlite):
    sqlite.table("id INTEGER PRIMARY KEY", range(200), name="shops")
    sqlite.table("id INTEGER PRIMARY KEY, shop_id INT", [(n, n - 2) for n in range(100)])
    Written(sqlite)
    sqlite.insert("t", [(n, n - 101) for n in range(100, 300)])
    assert "shop_id: references" in broken(sqlite)
    sqlite.sql("ALTER TABLE shops RENAME id TO nr")
    assert "shop_id: references, as shops has no column 'id'" in update(sqlite)["t"].left[0]
    sqlite.sql("ALTER TABLE t DROP shop_id")
    update(sqlite)
    assert broken(sqlite) == []


@pytest.mark.parametrize("values", [[1], [1, 2, 3]])
def test_small_numbers_that_fit_by_chance_are_no_reference(sqlite, values):
    sqlite.table("group_id INTEGER PRIMARY KEY", range(5), name="store_group")
    sqlite.table("customer_group_id INTEGER PRIMARY KEY", range(5), name="customer_group")
    sqlite.table("id INT, group_id INT", enumerate(values * 20))
    assert "references" not in Written(sqlite).of("group_id")


def test_a_name_is_personal_by_what_it_holds():
    personal = """cc_last_4 cc_last4 cc_number_enc cc_exp_year cc_owner customer_taxvat vat_id
        x_forwarded_for salary_amount pay_rate marital_status rp_token address_line_1 card_number"""
    others = """tax_compensation_amount discount_tax_compensation_invoiced email_sent address_type
        cc_type pay_button gift_card_amount mobile_theme success_rate"""
    assert [name for name in personal.split() if not has_personal_name(name, False)] == []
    assert [name for name in others.split() if has_personal_name(name, False)] == []


def test_the_values_of_many_attributes_are_sensitive_and_settings_are_not(sqlite):
    others = ["Default Store", "retail", "Main Website", "Unit 7"]
    hashes = [f"{n:032x}:xy" if n == 150 else others[n % 4] for n in range(200)]
    sqlite.table("id INT, value TEXT", enumerate(hashes), "config")
    sqlite.table("id INT, value TEXT", enumerate(others * 50), "customer_varchar")
    sqlite.table("id INT, value TEXT", enumerate(others * 50), "product_varchar")
    names = [f"Maria L{n}" if n % 10 == 0 else f"Unit {n}" for n in range(200)]
    sqlite.table("id INT, meta_value TEXT", enumerate(names), "postmeta")
    row = ("a@example.com", 2, "1.6.0.0", "position")
    sqlite.table("email TEXT, weight INT, version TEXT, default_sort_by TEXT", [row] * 9, "orders")
    sqlite.table("id INT, weight INT", [(1, 70)], "patients")
    assert {name: each.draft.sensitive for name, each in run_profile(sqlite).items()} == {
        "config": ["value"],
        "customer_varchar": ["value"],
        "orders": ["email"],
        "patients": ["weight"],
        "postmeta": ["meta_value"],
        "product_varchar": [],
        "t": [],
    }
