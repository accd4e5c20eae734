"""Reads the cases. Each has its own copy of the tables above it, and its own files.

    items (c INT): (1), (NULL)            a table and its rows; `other` is a second one
    fail not_null                         the tool's verdict, and its test
    fail listed our_macro                 the import must say that it left this test out
    pass differs dbt_utils.equality       dq has another verdict, and the import must say it may

A verdict of `off` is a test that the tool does not run. A test stands in its tool's short form
below, or else it is whole files, with ` --- ` between them.
"""

import re
from dataclasses import dataclass
from pathlib import Path

_TABLE = re.compile(r"([\w.]+) (\(.+?\)):(?: (.+))?")
_CASE = re.compile(r"(pass|warn|fail|off) (?:(listed|differs) )?(.+)")
_WHOLE_FILE = re.compile(r"\{(?!test_name)")
# By the word that a test starts with.
_SODA = {"": "checks for items:\n  - %s"}
_DBT = {
    "model ": "models: [{name: items, data_tests: [%s]}]",
    "keyed ": "models: [{name: items, data_tests: [%s], "
    "columns: [{name: id, data_tests: [unique, not_null]}]}]",
    "source ": "sources: [{name: items, schema: public, tables: [{name: items, <<: %s}]}]",
    "": "models: [{name: items, columns: [{name: c, data_tests: [%s]}]}]",
}


@dataclass(frozen=True)
class Case:
    id: str
    """Its file and line, as in soda_12. The names of its tables and files end in it."""
    test: str
    verdict: str
    mark: str | None
    sql: list[str]
    files: list[str]

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(self.files):
            (folder / f"{number}_{self.id}.yml").write_text(text, "utf-8")


def id_in(name):
    """Of the case that a table, a suite or a file belongs to."""
    return re.search(r"(soda|dbt|dbt_packages)_\d+(?!.*(soda|dbt|dbt_packages)_\d)", name)[0]


def read_cases(name):
    cases, sql, after_case = [], [], False
    lines = Path(__file__).with_name(f"{name}.txt").read_text("utf-8").splitlines()
    for number, line in enumerate(lines, 1):
        if case := _CASE.fullmatch(line):
            verdict, mark, test = case.groups()
            id, files = f"{name}_{number}", _files(test, _SODA if name == "soda" else _DBT)
            cases.append(Case(id, test, verdict, mark, _own(sql, id), _own(files, id)))
            after_case = True
        elif line and not line.startswith("#"):
            sql = ([] if after_case else sql) + _statements(*_TABLE.fullmatch(line).groups())
            after_case = False
    return cases


def _statements(table, columns, rows):
    values = "VALUES" if str(rows).startswith("(") else ""
    return [f"CREATE TABLE {table} {columns}"] + [f"INSERT INTO {table} {values} {rows}"] * bool(
        rows
    )


def _files(test, forms):
    if _WHOLE_FILE.match(test):
        # In brackets, a key with a bracket of its own needs quotes.
        return re.sub(r"(\w+ [\w ]+ \[\w+\]):", r"'\1':", test).split(" --- ")
    start = next(start for start in forms if test.startswith(start))
    return [forms[start] % test.removeprefix(start)]


def _own(texts, id):
    return [re.sub(r"\b(items|other)\b", rf"\1_{id}", text) for text in texts]
