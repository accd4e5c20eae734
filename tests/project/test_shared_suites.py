"""A source that uses another's suites neither reads nor writes that one's tables."""

import pytest

from dq.load.workflow import load_file
from dq.model.results import Run
from dq.project.folder import Project
from tests.support.checking import ServerDatabase
from tests.support.loading import rows
from tests.support.running import check_table


@pytest.fixture
def staging(server, tmp_path):
    """Its row is bad, and production's is good."""
    made = ServerDatabase(tmp_path / "staging", server.kind, server.root_url)
    for db, total in (server, 1), (made, -1):
        db.table("id INT PRIMARY KEY, total INT", [(1, total)])
    share(server, made)
    yield made
    made.drop()


def share(production, staging, **keys):
    sources = {"db": {"url": production.root_url}, "staging": {"url": staging.root_url}}
    sources["db"]["vars"] = {"database": production.name}
    sources["staging"] |= {"suites": "db", "vars": {"database": staging.name}, **keys}
    production.write("sources.yml", sources)


def check(production, source, suite):
    production.suite(suite)
    project = Project.read(production.root)
    (file,) = project.select([f"{source}.t"])
    return check_table(production.settings, file, Run.by_hand())


@pytest.mark.parametrize(
    "suite",
    [
        "table: 'DB.t'\ncolumns: {total: [between: {min_value: 0}]}",
        "checks: [sql: 'SELECT * FROM `DB`.t WHERE total < 0']",
        "checks: [holds: '(SELECT MIN(total) FROM DB.t) > 0']",
        "columns: {total: [references: 'DB.t.id']}",
        "checks: [expect_table_row_count_to_equal_other_table: {other_table_name: 'DB.t'}]",
    ],
)
def test_a_check_of_staging_does_not_read_production(server, staging, suite):
    outright = suite.replace("DB", server.name)
    assert check(server, "db", outright).status == "pass"
    assert f"would reach into {server.name}" in check(server, "staging", outright).error
    if "references" not in suite and "other_table" not in suite:
        by_vars = suite.replace("DB", "{{ vars.database }}")
        assert [check(server, s, by_vars).status for s in ("db", "staging")] == ["pass", "fail"]


def test_a_load_into_staging_leaves_production_alone(server, staging):
    share(server, staging, vars={"tenant": server.name})
    server.suite(f"table: {server.name}.t\nchecks: [holds: \"'{{{{ vars.tenant }}}}' > ''\"]")
    source, path = Project.read(server.root).sources["staging"], server.write("t.csv", "id\n7\n")
    outcome = load_file(server.runner(), source, "t", path)
    assert "would reach into" in outcome.result.error
    assert (rows(server), rows(staging)) == ([(1, 1)], [(1, -1)])


def test_both_may_look_up_a_third_database(server, staging):
    lookup = "checks: [sql: 'SELECT 1 FROM {batch} WHERE id NOT IN (SELECT id FROM DB.t)']"
    third = ServerDatabase(staging.root, server.kind, server.root_url)
    try:
        third.table("id INT", [1])
        assert check(server, "staging", lookup.replace("DB", third.name)).status == "pass"
    finally:
        third.drop()


def test_production_is_known_by_its_name_wherever_that_comes_from(server, staging):
    share(server, staging, vars={"database": server.name})
    by_vars = "table: '{{ vars.database }}.t'\ncolumns: {id: [not_null]}"
    assert "would reach into" in check(server, "staging", by_vars).error
    server.suite("columns: {id: [not_null]}", f"{server.name}.t")
    source, path = Project.read(server.root).sources["staging"], server.write("t.csv", "id\n7\n")
    load_file(server.runner(), source, f"{server.name}.t", path)
    assert rows(server) == [(1, 1)]
