"""The package as a new user gets it: in a new environment, from the index, with no lock."""

import json
import os
import shutil
import subprocess
import venv

import pytest

from tests.support.checking import REPOSITORY


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dq(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    source, environment = folder / "source", folder / "venv"
    shutil.copytree(REPOSITORY / "src", source / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    venv.create(environment, symlinks=True, with_pip=True)
    # Compiling all that GX brings takes longer than running what we use of it.
    run(environment / "bin/pip", "install", "--no-compile", ".", cwd=source)
    shutil.rmtree(source)
    assert not (environment / "bin/airflow").exists()
    yield environment / "bin/dq"
    shutil.rmtree(folder)


@pytest.mark.parametrize("db", ["sqlite", "mariadb"], indirect=True)
def test_a_new_user_gets_from_init_to_a_report(dq, db, tmp_path):
    if db.kind == "mariadb":
        assert db.sql("SELECT @@have_ssl") != [("YES",)]
    db.table("id INT PRIMARY KEY, c VARCHAR(9)", [(n, "ab") for n in range(50)])
    home = tmp_path / "home"
    home.mkdir()
    options = {"cwd": home, "env": {"PATH": os.environ["PATH"]}}
    run(dq, "init", **options)
    with (home / "great_expectations/sources.yml").open("a") as sources:
        sources.write(f"mine:\n  url: {db.url}\n")
    run(dq, "profile", "mine", **options)

    (table,) = json.loads(run(dq, "check", "--format", "json", **options))["tables"]
    assert (table["table"], table["status"], table["row_count"]) == ("t", "pass", 50)
    assert (home / "great_expectations/uncommitted/data_docs/local_site/index.html").exists()
