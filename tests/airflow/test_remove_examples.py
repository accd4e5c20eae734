import shutil
import sys
from contextlib import chdir

import pytest
from dotenv import dotenv_values

from dq.engine.lint import lint
from dq.model.errors import DqError
from dq.model.results import Run
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.runner import Runner
from scripts import remove_examples as script
from tests.support.checking import DAY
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

    with chdir(checkout.folder):
        script.remove_examples()
    project, bag = Project.read(checkout.root), DagBag(checkout.folder / "airflow/dags")
    assert not [
        *lint(Runner(Settings(root=checkout.root), Run.by_hand(DAY)).privacy),
        *bag.import_errors,
    ]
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


@pytest.mark.parametrize(
    ("listed", "left"),
    [
        (" {people: null, mine: null}\n", " {mine: null}\n"),
        (" {mine: null, people: null}\n", " {mine: null, }\n"),
        ("\n    people:\n    # Why.\n    mine: null\n", "\n    # Why.\n    mine: null\n"),
    ],
)
def test_sources_are_edited_however_they_are_written(checkout, listed, left):
    kept = "# Files.\nfiles:\n  path: inbox  # here\n  checked_elsewhere:"
    (checkout.root / "sources.yml").write_text(f"'shop':\n  url: x\n{kept}{listed}world_db: {{}}")
    (checkout.root / "expectations/files/mine.yml").write_text(SUITE)
    remove_examples(checkout)
    assert (checkout.root / "sources.yml").read_text() == kept + left


def test_nothing_is_dropped_if_your_source_needs_an_examples_anchor(checkout):
    (checkout.root / "sources.yml").write_text("shop: &shop {url: x}\nmine: *shop\n")
    with chdir(checkout.folder), pytest.raises(DqError, match="anchor"):
        script.drop_statements()


@pytest.mark.docker
def test_the_image_does_the_work_and_leaves_the_files_yours(checkout):
    checkout.write_env()
    before = (checkout.folder / ".env").stat()
    try:
        assert "The examples are gone" in checkout.make("remove-examples", typed="y\n")
    finally:
        checkout.remove_image()
    after = (checkout.folder / ".env").stat()
    assert (after.st_uid, after.st_mode) == (before.st_uid, before.st_mode)
    assert "WORLD_DB_URL" not in checkout.settings
