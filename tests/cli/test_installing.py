"""The package, installed away from the checkout, with only the dependencies that it declares."""

import json
import os
import shutil
import subprocess
import sys
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.checking import REPOSITORY


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needed_by(requirements, extras=("",), found=None):
    found = {} if found is None else found
    for each in map(Requirement, requirements or []):
        wanted = not each.marker or any(each.marker.evaluate({"extra": x}) for x in extras)
        if wanted and (key := (each.name.lower(), *sorted(each.extras))) not in found:
            found[key] = distribution(each.name)
            needed_by(found[key].requires, ("", *each.extras), found)
    return found


@pytest.fixture(scope="module", params=["wheel", "git"])
def dq(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    source, environment = folder / "source", folder / "venv"
    shutil.copytree(REPOSITORY / "src", source / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    git = ["git", "-C", source, "-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *step)

    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    package = f"git+{source.as_uri()}"
    if request.param == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", folder, source)
        (package,) = folder.glob("*.whl")
    venv.create(environment, symlinks=True)
    run(*pip, "install", *offline, "--ignore-installed", "--prefix", environment, package)
    shutil.rmtree(source)

    # Linking what it requires from this environment saves downloading it all again.
    (packages,) = environment.glob("lib/*/site-packages")
    (installed,) = packages.glob("dq_stack-*.dist-info")
    for needed in needed_by(type(distribution("pip"))(installed).requires).values():
        for top in {Path(file).parts[0] for file in needed.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(needed.locate_file(top))
    python = environment / "bin/python"
    assert (
        run(python, "-c", "import importlib.util as u; print(u.find_spec('airflow'))", cwd=folder)
        == "None\n"
    )
    return [python, environment / "bin/dq"]


@pytest.mark.parametrize("db", ["sqlite", "mariadb"], indirect=True)
def test_a_new_user_gets_from_init_to_a_report(dq, db, tmp_path):
    db.table("id INT PRIMARY KEY, c VARCHAR(9)", [(n, "ab") for n in range(50)])
    home = tmp_path / "home"
    home.mkdir()
    options = {"cwd": home, "env": {"PATH": os.environ["PATH"]}}
    run(*dq, "init", **options)
    with (home / "great_expectations/sources.yml").open("a") as sources:
        sources.write(f"mine:\n  url: {db.url}\n")
    run(*dq, "profile", "mine", **options)

    (table,) = json.loads(run(*dq, "check", "--format", "json", **options))["tables"]
    assert (table["table"], table["status"], table["row_count"]) == ("t", "pass", 50)
    assert (home / "great_expectations/uncommitted/data_docs/local_site/index.html").exists()
