import shutil
import sys

import pytest
from dotenv import dotenv_values

from dq.engine.lint import lint
from dq.project.folder import Project
from tests.support.examples import PROJECT
from tests.support.stacks import Checkout

MINE = "mine:\n  url: sqlite:///mine.db\n"
SUITE = "columns: {id: [unique]}"


@pytest.fixture
def checkout(workspace, tmp_path, monkeypatch):
    checkout = Checkout(tmp_path / "project")
    checkout.root = checkout.folder / "great_expectations"
    monkeypatch.setenv("GE_ROOT_DIR", str(checkout.root))
    return checkout


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def remove_examples(checkout):
    from airflow.dag_processing.dagbag import DagBag

    checkout.make("remove-examples", typed="y\n")
    project, bag = Project.read(checkout.root), DagBag(checkout.folder / "airflow/dags")
    assert not [*lint(project), *bag.import_errors]
    return {str(suite.id) for suite in project.suites}, bag.dags


def test_nothing_is_removed_without_a_yes(checkout):
    before = files(checkout.folder)
    assert "Nothing was removed" in checkout.make("remove-examples", ok=False)
    assert files(checkout.folder) == before


def test_no_example_is_left_and_the_tests_still_find_what_they_need(checkout):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PROJECT / "tests", checkout.folder / "tests", ignore=ignore)
    suites, dags = remove_examples(checkout)

    assert not [suite for suite in suites if suite.startswith(("world_db.", "shop.", "files."))]
    assert not [dag for dag in dags.values() if "example" in dag.tags]
    assert not list((checkout.folder / "mysql-init").rglob("*.sql"))
    assert not [v for v in dotenv_values(checkout.folder / ".env.example").values() if "mysql" in v]
    assert "make demo" not in checkout.make("help")
    # The quick ones among the tests that read the examples.
    quick = [
        "tests/project/test_suites.py",
        "tests/stack/test_scripts.py",
        "-k",
        "example or sample",
    ]
    checkout.call(sys.executable, "-m", "pytest", "-q", "-m", "not docker", *quick)


def test_what_is_yours_stays(checkout):
    with (checkout.root / "sources.yml").open("a") as sources:
        sources.write(f"# My own.\n{MINE}")
    (checkout.root / "expectations/mine").mkdir()
    brackets = "columns: {a: [expect_column_values_to_have_balanced_brackets]}"
    (checkout.root / "expectations/mine/t.yml").write_text(brackets)
    (checkout.root / "expectations/files/prices.yml").write_text(SUITE)
    checkout.set(MINE_PASSWORD="'a$b\\n'")
    (checkout.folder / ".env").chmod(0o600)

    suites, dags = remove_examples(checkout)
    assert suites >= {"mine.t", "files.prices"}
    assert "task_files_prices_checkpoint" in dags["files_quality"].task_ids
    assert not [task for task in dags["files_quality"].task_ids if "problem" in task]
    assert f"# My own.\n{MINE}" in (checkout.root / "sources.yml").read_text()
    assert "MINE_PASSWORD='a$b\\n'\n" in (checkout.folder / ".env").read_text()
    assert (checkout.folder / ".env").stat().st_mode & 0o777 == 0o600
