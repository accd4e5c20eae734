"""Removes the example data, suites and DAGs from the current folder.

The stack's tests need some data, so the world example moves to tests/world/. A source that holds a
suite of your own is kept.
"""

import shutil
import sys
from pathlib import Path

from ruamel.yaml import YAML, MappingNode, YAMLError

from dq.model.errors import DqError
from scripts.env_editor import EnvEditor, write_whole

ROOT = Path("great_expectations")
SOURCES = ROOT / "sources.yml"
SUITES = ROOT / "expectations"
ACCEPTED = ROOT / "accepted"
BRACKETS = ROOT / "plugins/balanced_brackets.py"
WORLD = Path("tests/world")

EXAMPLES = {
    "world_db": ["city", "country", "countryinfo", "countrylanguage"],
    "shop": ["customers", "event_log", "orders", "store_commodity"],
    "shop_exports": [],
    "files": ["people"],
}
DROPS = {
    "world_db": "DROP DATABASE IF EXISTS world_x;",
    "shop": "DROP DATABASE IF EXISTS shop; DROP USER IF EXISTS shop_loader;",
}
SHOP_SETTINGS = ["SHOP_DB_URL", "SHOP_LOADER_URL", "SHOP_LOADER_PASSWORD", "AIRFLOW_CONN_SHOP"]
DAGS = ["customers_sql_checks", "daily_sales", "etl_dag", "event_log_checker", "people_dag"]
MOVED = [
    *(SUITES / f"world_db/{name}.yml" for name in EXAMPLES["world_db"]),
    *(BRACKETS, "examples.mk", "mysql-init/10-world-x.sh", "mysql-init/sample-world"),
    *("scripts/break.sql", "scripts/heal.sql", "scripts/demo.py", "scripts/fetch-world-x"),
    *("scripts/sample-world", "scripts/sample_world.py"),
]
DELETED = [
    *(f"airflow/dags/{name}.py" for name in DAGS),
    *(ROOT / "samples", ROOT / "inbox/people.csv", ROOT / "uncommitted/demo"),
    *("mysql-init/30-shop.sh", "mysql-init/shop", ".cache/downloads", ".cache/seed/world_x.sql"),
    *("tests/airflow/test_examples.py", "tests/stack/test_pipelines.py"),
    *("tests/airflow/test_remove_examples.py", "scripts/remove-examples"),
    "scripts/remove_examples.py",
]
WORLD_SOURCE = """\
world_db:
  url: ${WORLD_DB_URL}
  password: ${WORLD_DB_PASSWORD:-}
  dag_id: great_expectations_dag
  schedule: "@daily"
"""


def drop_statements() -> str:
    # A file that can't be edited must be found while the databases are still there.
    _edited_files()
    return "\n".join(sql for source, sql in DROPS.items() if not _has_own_suites(source))


def remove_examples() -> None:
    edited = _edited_files()
    _move_world_to_tests()
    for source, examples in EXAMPLES.items():
        _delete(*(ACCEPTED / source / f"{name}.jsonl" for name in examples))
        if _has_own_suites(source):
            _say(f"The source {source} has suites of your own, so it stays, with its data.")
            _delete(*(SUITES / source / f"{name}.yml" for name in examples))
        else:
            _delete(SUITES / source)
    for path, text in edited.items():
        write_whole(path.resolve(), text, path.stat().st_mode)
    if "append_to_file" not in edited[SOURCES]:
        _delete(ROOT / "plugins/append_to_file.py")
    _delete(*DELETED)
    _say(f"The examples are gone. Put your sources in {SOURCES}, and run 'make up'.")


def _has_own_suites(source: str) -> bool:
    names = {path.name for path in _suite_files(SUITES / source)}
    return bool(names - {f"{name}.yml" for name in EXAMPLES[source]})


def _suite_files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.suffix in {".yml", ".yaml", ".json"}]


def _edited_files() -> dict[Path, str]:
    """The new text of each file that holds both the examples' lines and yours."""
    edited = {SOURCES: _edited_sources()}
    if (ignored := ROOT / "inbox/.gitignore").exists():
        lines = ignored.read_text("utf-8").splitlines(keepends=True)
        edited[ignored] = "".join(line for line in lines if line.strip() != "!people.csv")
    for path in filter(Path.exists, [Path(".env"), Path(".env.example")]):
        env = EnvEditor(path, {})
        if not _has_own_suites("world_db"):
            env.comment_out("WORLD_DB_URL")
        if not _has_own_suites("shop"):
            for name in SHOP_SETTINGS:
                env.remove(name)
        edited[path] = env.text
    return edited


def _edited_sources() -> str:
    text = SOURCES.read_text("utf-8-sig").rstrip("\n") + "\n"
    try:
        for source, examples in EXAMPLES.items():
            if _has_own_suites(source):
                for name in examples:
                    text = _without(text, source, "checked_elsewhere", name)
            else:
                text = _without(text, source)
        YAML().compose(text)
    except YAMLError as error:
        raise DqError(f"{SOURCES} can't be read, or needs an example's anchor: {error}") from None
    return text


def _without(text: str, *keys: str) -> str:
    """Cuts an entry out of YAML. Dumping the rest would lose the comments that follow it."""
    node = YAML().compose(text)
    for key in keys:
        mapping = node
        entries = mapping.value if isinstance(mapping, MappingNode) else []
        names = [name.value for name, _ in entries]
        if key not in names:
            return text
        position = names.index(key)
        node = entries[position][1]
    marks = [*(name.start_mark for name, _ in entries), mapping.end_mark]
    start, end = marks[position : position + 2]
    if mapping.flow_style:
        closing_brace = mapping.end_mark.index - 1
        return text[: start.index] + text[min(end.index, closing_brace) :]
    lines = text.splitlines(keepends=True)
    comments = [line for line in lines[start.line : end.line] if "#" in line[: start.column + 1]]
    return "".join([*lines[: start.line], *comments, *lines[end.line :]])


def _move_world_to_tests() -> None:
    for path in filter(Path.exists, map(Path, MOVED)):
        (WORLD / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, WORLD / path)
    (WORLD / ROOT).mkdir(parents=True, exist_ok=True)
    (WORLD / SOURCES).write_text(WORLD_SOURCE)
    if any(b"balanced_brackets" in path.read_bytes() for path in _suite_files(SUITES)):
        shutil.copy(WORLD / BRACKETS, BRACKETS)


def _delete(*paths: Path | str) -> None:
    for path in map(Path, paths):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _say(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["--print-sql"]:
            print(drop_statements())
        else:
            remove_examples()
    except (DqError, OSError) as error:
        sys.exit(f"Error: {error}")
