"""Plants faults, by rules that look at the schema and the rows, and never at a suite."""

import codecs
import json
import math
import re
from dataclasses import dataclass, replace
from decimal import Decimal

from dq.model.results import Status

COLUMNS_PER_KIND = 2
KINDS = (
    "NULLs",
    "new category",
    "change of case",
    "100 times too large",
    "flipped sign",
    "duplicates",
    "orphans",
    "cut-off text",
    "dropped column",
)


@dataclass(frozen=True)
class Subject:
    """A column, or a field in its JSON."""

    column: str
    path: tuple[str, ...] = ()

    def __str__(self):
        return ".".join([self.column, *self.path])


@dataclass(frozen=True)
class Fault:
    kind: str
    subject: Subject | None
    spoiled: str
    """SQL for the bad value, in which {} is the good one."""
    rows: list[int]
    """The rows that it can touch, shuffled."""
    table_rows: int


def plan(copy, table, random):
    """Numbers the table's rows in dq_rows, and gives the faults to plant there."""
    copy.sql("DROP TABLE IF EXISTS dq_rows")
    copy.sql(
        f"CREATE TABLE dq_rows AS SELECT ROW_NUMBER() OVER (ORDER BY {copy.oldest_first(table)}) "
        f"- 1 AS dq_row, t.* FROM {copy.quote(table)} t"
    )
    rows = copy.sql("SELECT * FROM dq_rows ORDER BY dq_row")
    everywhere = list(range(len(rows)))
    faults = [Fault("duplicates", None, "", everywhere, len(rows))]
    for subject, values in _subjects(copy, table, rows):
        for kind, spoiled, places in _spoilings(copy, table, subject, values):
            faults.append(Fault(kind, subject, spoiled, places, len(rows)))
    for kind in KINDS:
        possible = [fault for fault in faults if fault.kind == kind and fault.rows]
        for fault in random.sample(possible, min(len(possible), COLUMNS_PER_KIND)):
            yield replace(fault, rows=random.sample(fault.rows, len(fault.rows)))


def is_caught(copy, suite, fault, share):
    """Whether a check breaks with the fault, and not on the same view without it."""
    names = [column["name"] for column in copy.columns(suite.table)]
    checks = [
        _of_any_type(check)
        for check in suite.checks
        if not (fault.subject and check.columns) or str(fault.subject) in check.columns
    ]

    def broken(checks, rows):
        copy.sql("DROP VIEW IF EXISTS dq_faulty")
        copy.sql(f"CREATE VIEW dq_faulty AS {_view(copy, names, fault, rows)}")
        faulty = replace(suite, table="dq_faulty", checks=checks, sensitive=())
        return copy.broken(faulty, (Status.WARN, Status.FAIL))

    fired = broken(checks, fault.rows[: max(1, math.ceil(len(fault.rows) * share))])
    return bool(fired) and len(broken(fired, [])) < len(fired)


def _of_any_type(check):
    """The view loses declared types, so `has_columns` would break there without a fault."""
    if types := check.arguments.get("types"):
        return replace(check, arguments=check.arguments | {"types": dict.fromkeys(types)})
    return check


def _view(copy, names, fault, rows):
    touched = f"dq_row IN ({', '.join(map(str, [-1, *rows]))})"
    parts = {name: copy.quote(name) for name in names}
    if fault.kind == "dropped column" and rows:
        del parts[fault.subject.column]
    elif fault.spoiled:
        column = parts[fault.subject.column]
        bad = fault.spoiled.replace("{}", column)
        if fault.subject.path:
            path = _literal("$" + "".join(f'."{key}"' for key in fault.subject.path))
            field = f"{'' if copy.is_sqlite else 'JSON_UNQUOTE'}(JSON_EXTRACT({column}, {path}))"
            bad = f"JSON_SET({column}, {path}, {fault.spoiled.replace('{}', field)})"
        parts[fault.subject.column] = f"CASE WHEN {touched} THEN {bad} ELSE {column} END {column}"
    query = f"SELECT {', '.join(parts.values()) or 'dq_row'} FROM dq_rows"
    return f"{query} UNION ALL {query} WHERE {touched}" if fault.kind == "duplicates" else query


def _subjects(copy, table, rows):
    for place, column in enumerate(copy.columns(table), start=1):
        values = [row[place] for row in rows]
        present = [value for value in values if value is not None]
        if not present or not all(str(value).startswith('{"') for value in present):
            yield Subject(column["name"]), values
            continue
        documents = [dict(_leaves(json.loads(value or "{}"))) for value in values]
        for path in sorted({path for document in documents for path in document}):
            yield Subject(column["name"], path), [document.get(path) for document in documents]


def _leaves(document, path=()):
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _spoilings(copy, table, subject, values):
    def where(fits):
        return [row for row, value in enumerate(values) if value is not None and fits(value)]

    present = {value for value in values if value is not None and not isinstance(value, list)}
    filled = where(lambda value: True)
    if not subject.path:
        yield "dropped column", "", list(range(len(values)))
    if len(filled) == len(values):
        yield "NULLs", "NULL", filled
    parents = _parent_values(copy, table, subject, present)
    if all(type(value) in {int, float, Decimal} for value in present):
        is_key = subject.column in copy.primary_key(table) or re.search(
            r"(^|[_. ])(id|ID)$|[a-z]I[dD]$", str(subject)
        )
        if parents:
            yield "orphans", str(max(parents) + 1), filled
        elif not is_key:
            yield "100 times too large", "{} * 100", where(bool)
            yield "flipped sign", "-({})", where(bool)
    declared = next(c["type"] for c in copy.columns(table) if c["name"] == subject.column)
    if all(isinstance(value, str) for value in present) and "DATE" not in repr(declared):
        # Spelled like its neighbours, so that no pattern or length gives it away.
        lookalikes = sorted({_lookalike(value) for value in present} - present - parents)
        if parents and lookalikes:
            yield "orphans", _literal(lookalikes[0]), filled
        elif lookalikes and 2 <= len(present) <= min(20, len(filled) / 5):
            yield "new category", _literal(lookalikes[0]), filled
        small = where(lambda text: re.search("[a-z]", text))
        capital = where(lambda text: re.search("[A-Z]", text))
        if len(small) >= len(capital) / 2:
            yield "change of case", "UPPER({})", small
        else:
            yield "change of case", "LOWER({})", capital
        half = "LENGTH({}) / 2" if copy.is_sqlite else "CHAR_LENGTH({}) DIV 2"
        yield "cut-off text", f"SUBSTR({{}}, 1, {half})", where(lambda text: len(text) > 1)


def _parent_values(copy, table, subject, present):
    """The keys that a column refers to: by a foreign key, or by the name of a key that has all."""

    def keys(parent, column):
        found = copy.sql(f"SELECT {copy.quote(column)} FROM {copy.quote(parent)}")
        return {key for (key,) in found}

    for key in copy.inspector.get_foreign_keys(table):
        if key["constrained_columns"] == [str(subject)]:
            return keys(key["referred_table"], key["referred_columns"][0])
    name = str(subject).lower().replace("_", "")
    for parent in copy.tables:
        key = copy.primary_key(parent)
        if parent != table and len(key) == 1:
            spellings = {key[0], parent + key[0], parent.removesuffix("s") + key[0]}
            is_named = name != "id" and name in {s.lower().replace("_", "") for s in spellings}
            if is_named and present <= keys(parent, key[0]):
                return keys(parent, key[0])
    return set()


def _lookalike(text):
    return codecs.encode(text, "rot13").translate(str.maketrans("0123456789", "5678901234"))


def _literal(text):
    return "'" + text.replace("\\", "").replace("'", "''") + "'"
