"""Soda Core and dbt judge each case, and so does dq, by the checks that it imports from them.

DQ_TEST_DBT_PACKAGES names a folder with dbt_utils 1.3.3, dbt_expectations 0.10.9 and dbt_date
0.17.2, such as the `dbt_packages` that `dbt deps` fills.
"""

import json
import os
import secrets
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import sqlalchemy as sa

from dq.model.results import Status
from tests.importers.oracle import tools
from tests.importers.oracle.cases import id_in, read_cases
from tests.support.checking import ServerDatabase, Workspace

pytestmark = pytest.mark.faults

PACKAGES = os.environ.get("DQ_TEST_DBT_PACKAGES")
SODA, DBT, OF_PACKAGES = map(read_cases, ("soda", "dbt", "dbt_packages"))
needs_packages = pytest.mark.skipif(
    not PACKAGES,
    reason="needs dbt_utils, dbt_expectations and dbt_date in the folder DQ_TEST_DBT_PACKAGES",
)


@dataclass
class Outcome:
    theirs: list[str] = field(default_factory=list)
    ours: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    """The import's lines about the case's files."""


def worst(verdicts):
    return str(Status.worst(map(Status, verdicts))) if verdicts else "off"


def outcomes(project, files, theirs):
    found = defaultdict(Outcome)
    for id, verdict in theirs:
        found[id].theirs.append(verdict)
    imported = project.dq("import", *files, "db")
    assert imported.returncode == 0, imported.stderr
    for line in imported.stdout.splitlines():
        if line.startswith(("Not carried over", "May differ")):
            found[id_in(line.split(": ")[1])].said.append(line)
    checked = project.dq("check", "db", "--no-report", "--format", "json")
    for table in json.loads(checked.stdout)["tables"]:
        outcome = found[id_in(table["suite"])]
        outcome.ours.append(table["status"])
        outcome.errors += filter(None, (each.get("error") for each in (table, *table["checks"])))
    return found


@pytest.fixture(scope="module")
def soda(mariadb_url, pytestconfig, tmp_path_factory):
    programs, folder = (
        tools.installed(pytestconfig.cache, tools.SODA),
        tmp_path_factory.mktemp("soda"),
    )
    db = ServerDatabase(folder / "dq", "mariadb", mariadb_url)
    try:
        for case in SODA:
            case.write(folder / "checks")
            for statement in case.sql:
                db.sql(statement)
        files = sorted(folder.glob("checks/*.yml"))
        return outcomes(
            db, files, tools.soda_verdicts(programs, folder, sa.make_url(db.url), files)
        )
    finally:
        db.drop()


@pytest.fixture(scope="module")
def dbt_database(postgres_url):
    name = f"t{secrets.token_hex(6)}"
    engine = sa.create_engine(postgres_url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        connection.exec_driver_sql(f"ALTER DATABASE {name} SET timezone = 'UTC'")
        yield f"{postgres_url}/{name}"
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="module")
def dbt(dbt_database, pytestconfig, tmp_path_factory):
    programs, folder = (
        tools.installed(pytestconfig.cache, tools.DBT),
        tmp_path_factory.mktemp("dbt"),
    )
    cases, packages = (DBT + OF_PACKAGES, Path(PACKAGES).resolve()) if PACKAGES else (DBT, None)
    with sa.create_engine(dbt_database, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("CREATE SCHEMA raw")
        for case in cases:
            case.write(folder / "models")
            for statement in case.sql:
                connection.exec_driver_sql(statement)
    theirs = tools.dbt_verdicts(programs, folder, sa.make_url(dbt_database), cases, packages)
    files = sorted(folder.glob("models/*.yml"))
    return outcomes(Workspace(folder / "dq", dbt_database), files, theirs)


def hold(case, outcome):
    # The written verdict shows that the case still asks the tool what it was meant to.
    assert worst(outcome.theirs) == case.verdict, case.test
    said = {line.partition(":")[0] for line in outcome.said}
    assert ("Not carried over" in said) == (case.mark == "listed"), (case.test, outcome)
    if case.mark == "differs":
        assert worst(outcome.ours) != case.verdict and "May differ" in said, (case.test, outcome)
    elif not case.mark:
        assert worst(outcome.ours) == case.verdict, (case.test, outcome)


@pytest.mark.parametrize("case", SODA, ids=lambda case: case.id)
def test_a_check_of_soda_keeps_its_verdict_or_is_listed(soda, case):
    hold(case, soda[case.id])


@pytest.mark.parametrize(
    "case",
    [*DBT, *(pytest.param(case, marks=needs_packages) for case in OF_PACKAGES)],
    ids=lambda case: case.id,
)
def test_a_test_of_dbt_keeps_its_verdict_or_is_listed(dbt, case):
    hold(case, dbt[case.id])
