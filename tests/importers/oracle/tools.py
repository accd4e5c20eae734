"""Installs and runs Soda Core and dbt. Each returns its verdicts, by their case's id."""

import hashlib
import json
import os
import subprocess
import sys
import venv

from tests.importers.oracle.cases import id_in

# Each step is one call of pip. The driver that Soda pins cannot log in to MariaDB.
SODA = [
    ["soda-core-mysql==3.5.6", "setuptools==80.9.0"],  # setuptools stands in for distutils
    ["--no-deps", "mysql-connector-python==9.1.0"],
]
DBT = [["dbt-core==1.10.23", "dbt-postgres==1.10.2", "dbt-adapters==1.25.0", "dbt-common==1.39.0"]]

_SNAPSHOT = """{%% snapshot %s %%}
{{ config(unique_key='c', strategy='check', check_cols='all') }} SELECT 1
{%% endsnapshot %%}"""


def installed(cache, steps):
    """The programs of a venv that is kept in pytest's cache."""
    digest = hashlib.sha256(f"{steps}{sys.version}".encode()).hexdigest()[:12]
    folder = cache.mkdir(f"oracle-{digest}")
    if not (folder / "complete").exists():
        venv.create(folder, clear=True, with_pip=True)
        for step in steps:
            pip = [folder / "bin/pip", "install", "--quiet", "--disable-pip-version-check", *step]
            subprocess.run(pip, check=True, timeout=900)
        (folder / "complete").touch()
    return folder / "bin"


def _run(command, folder, results):
    """Its exit code says only that some test failed."""
    # Soda reads its setting for telemetry from the home folder.
    _write(folder / ".soda/config.yml", {"send_anonymous_usage_stats": False})
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "DO_NOT_TRACK": "1"}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)
    (folder / f"{command[1]}.log").write_text(done.stdout + done.stderr, "utf-8")
    assert (folder / results).exists(), done.stdout + done.stderr
    return json.loads((folder / results).read_text("utf-8"))


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")


def soda_verdicts(programs, folder, url, files):
    login = {"username": url.username, "password": url.password, "database": url.database}
    source = {"type": "mysql", "host": url.host, "port": url.port, **login}
    _write(folder / "soda.yml", {"data_source db": source})
    scan = [programs / "soda", "scan", "-d", "db", "-c", "soda.yml", "-srf", "scan.json", *files]
    results = _run(scan, folder, "scan.json")
    # Soda goes on to judge a check whose keys it has refused.
    assert [log["message"] for log in results["logs"] if log["level"] == "ERROR"] == []
    checks = results["checks"]
    return [(id_in(each["location"]["filePath"]), each["outcome"] or "error") for each in checks]


def dbt_verdicts(programs, folder, url, cases, packages):
    """The cases' files are in `models`. Their tables exist, so dbt builds nothing."""
    login = {"user": url.username, "password": url.password, "dbname": url.database}
    output = {"type": "postgres", "host": url.host, "port": url.port, "schema": "public", **login}
    _write(folder / "profiles.yml", {"db": {"target": "db", "outputs": {"db": output}}})
    project = {
        "name": "oracle",
        "profile": "db",
        "packages-install-path": str(packages or "dbt_packages"),
        "flags": {"send_anonymous_usage_stats": False},
        # dbt_expectations takes the present from this zone's clock.
        "vars": {"dbt_date:time_zone": "UTC"},
    }
    _write(folder / "dbt_project.yml", project)
    for case in cases:
        _define_tables(folder, case)
    dbt = programs / "dbt"
    tests = _run([dbt, "test"], folder, "target/run_results.json")
    freshness = _run([dbt, "source", "freshness"], folder, "target/sources.json")
    manifest = json.loads((folder / "target/manifest.json").read_text("utf-8"))
    nodes = manifest["nodes"] | manifest["sources"]
    # Of a source, `error` is a verdict, and `runtime error` is none.
    words = {"error": "fail", "runtime error": "error"}
    statuses = [(each["unique_id"], each["status"]) for each in tests["results"]]
    statuses += [
        (e["unique_id"], words.get(e["status"], e["status"])) for e in freshness["results"]
    ]
    return [(id_in(nodes[node]["original_file_path"]), status) for node, status in statuses]


def _define_tables(folder, case):
    items = f"items_{case.id}"
    if "seeds:" in case.test:
        _write(folder / f"seeds/{items}.csv", "c\n")
    elif "snapshots:" in case.test:
        _write(folder / f"snapshots/{items}.sql", _SNAPSHOT % items)
    else:
        _write(folder / f"models/{items}.sql", "SELECT 1")
    if "ref('other')" in case.test:
        _write(folder / f"models/other_{case.id}.sql", "SELECT 1")
