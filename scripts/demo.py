"""Runs the example DAG on the sample world in SQLite, and then profiles a damaged copy of it."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
ROOT = PROJECT / "great_expectations"
DEMO = ROOT / "uncommitted" / "demo"
LOG = DEMO / "airflow.log"
DAG_ID = "great_expectations_dag"
DQ = Path(sys.executable).with_name("dq")
DAMAGE = """
    DELETE FROM country WHERE Code = 'AND';
    CREATE TABLE place (ID integer PRIMARY KEY, Label varchar(16));
    INSERT INTO place SELECT ID, substr(Name || ', ' || District, 1, 16) FROM city;
    UPDATE city SET Name = replace(Name, 'é', 'Ã©');
"""


def use_demo_settings() -> None:
    """A history and a site of its own, whatever the shell says about the stack or an Airflow."""
    for name in [name for name in os.environ if name.startswith(("AIRFLOW", "DQ_"))]:
        del os.environ[name]
    os.environ.update(
        GE_ROOT_DIR=str(ROOT),
        WORLD_DB_URL=f"sqlite:///{DEMO / 'world_x.db'}",
        WORLD_DB_PASSWORD="",
        DQ_HISTORY_URL=f"sqlite:///{DEMO / 'history.db'}",
        DQ_SITE_DIR=str(DEMO / "site"),
        AIRFLOW_HOME=str(DEMO / "airflow"),
        AIRFLOW__CORE__DAGS_FOLDER=str(PROJECT / "airflow" / "dags"),
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
    )
    # Away from .env, which `dq` would read.
    os.chdir(DEMO)


def load_sample_world(database: Path) -> None:
    folder = PROJECT / "mysql-init" / "sample-world"
    database.unlink(missing_ok=True)
    with closing(sqlite3.connect(database)) as connection:
        for name in ("schema.sqlite.sql", "rows.sql"):
            connection.executescript((folder / name).read_text(encoding="utf-8"))


@contextmanager
def output_to(path: Path) -> Iterator[None]:
    """By file descriptor, because Airflow's loggers write past `sys.stdout`."""
    originals = {stream: os.dup(stream.fileno()) for stream in (sys.stdout, sys.stderr)}
    with path.open("w") as log:
        for stream in originals:
            os.dup2(log.fileno(), stream.fileno())
    try:
        yield
    finally:
        for stream, original in originals.items():
            stream.flush()
            os.dup2(original, stream.fileno())


def run_dag() -> tuple[str, list[str]]:
    """The run's id, and the tasks that failed."""
    # Airflow reads its settings as it is imported.
    from airflow.dag_processing.dagbag import DagBag
    from airflow.utils.db import upgradedb

    upgradedb()
    dag = DagBag().dags.get(DAG_ID)
    if dag is None:
        sys.exit(f"Error: there is no DAG {DAG_ID}. See sources.yml, and {LOG}")
    run = dag.test()
    return run.run_id, [task.task_id for task in run.get_task_instances(state=["failed"])]


def profile_damaged_world(project: Path) -> None:
    """In a project of its own, which has no suites yet."""
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    load_sample_world(database := project / "world_x.db")
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(DAMAGE)
    (project / "sources.yml").write_text("damaged:\n  url: ${DAMAGED_URL}\n")
    environment = os.environ | {"GE_ROOT_DIR": ".", "DAMAGED_URL": f"sqlite:///{database}"}
    print("\nProfiling a copy with a lost country, garbled names and a narrow column:", flush=True)
    done = subprocess.run(
        [DQ, "profile", "damaged"], cwd=project, env=environment, stderr=subprocess.PIPE, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)


def main() -> None:
    DEMO.mkdir(parents=True, exist_ok=True)
    use_demo_settings()
    load_sample_world(DEMO / "world_x.db")

    print(f"Running {DAG_ID} on the sample world, in SQLite.", file=sys.stderr)
    with output_to(LOG):
        run_id, failed = run_dag()

    shown = subprocess.run([DQ, "history", "--run", run_id])
    profile_damaged_world(DEMO / "damaged")
    print(f"\nReport: {DEMO / 'site' / 'index.html'}")
    sys.exit(f"The run failed in: {', '.join(failed)}. See {LOG}" if failed else shown.returncode)


if __name__ == "__main__":
    main()
