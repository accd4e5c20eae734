"""Gathers the columns that a source's suites mark, even from suites that are otherwise broken."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from dq.model.errors import DqError, FileError
from dq.model.results import ANY_COLUMN
from dq.model.sensitive import Mark, Sensitive
from dq.project.folder import compared_with, entries, rules_in
from dq.project.rules import Rule
from dq.project.sources import Source, read_sources
from dq.project.suites.placeholders import unescaped, with_vars
from dq.project.yaml_file import read_yaml

# Every task reads every suite's marks, and parsing whole suites would take seconds.
_TOP_LEVEL = re.compile(r"""^["']?(?:sensitive|table|<<)["']? *:.*(?:\n(?:[ \t#-].*|$))*""", re.M)
# A mistyped key breaks its suite, which must not lay the column open to the others.
_LIKE_THE_KEY = re.compile(r"sens[a-z]{1,4}v\w*", re.I)
_TABLE = re.compile(r"""\btable["']?\s*:\s*["']?((?:\{\{.*?\}\}|[^"'#,}\n])+)""")


def sensitive_in(root: Path, source: str) -> Sensitive:
    sources = {}
    with suppress(FileError):
        sources = read_sources(root / "sources.yml")
    entry = sources.get(source) or Source.model_construct(name=source)
    sensitive = _own(root, entry, sources)
    for other in compared_with(root, entry, sources):
        sensitive = sensitive.with_those_of(other, _own(root, sources[other], sources))
    return sensitive


def marks_in(path: Path, source: Source) -> list[Mark]:
    """Those of one suite."""
    return [_filled(mark, source.vars) for mark in _marks(path)]


def _own(root: Path, entry: Source, sources: dict[str, Source]) -> Sensitive:
    files = (
        path for path in entries(root / "expectations" / entry.suites_folder) if not path.is_dir()
    )
    marks = [mark for path in files for mark in marks_in(path, entry)]
    for rule in rules_in(root, sources):
        if rule.concerns(entry):
            marks += (_filled(mark, entry.vars) for mark in _marks_of_rule(rule))
    return Sensitive(frozenset(marks))


def _marks_of_rule(rule: Rule) -> list[Mark]:
    """`has_column` does not narrow them: values are hidden where no database can be asked."""
    columns = {ANY_COLUMN if rule.error else mark.column for mark in _marks(rule.path)}
    return [Mark(table, column) for table in rule.applies_to.tables for column in columns]


def _filled(mark: Mark, variables: dict[str, Any]) -> Mark:
    table, column = mark.table, ANY_COLUMN
    with suppress(DqError):
        table = with_vars(mark.table, variables)
        column = with_vars(mark.column, variables)
    return Mark(table, column)


def _marks(path: Path) -> list[Mark]:
    try:
        # Without its NULs, UTF-16 reads well enough to find the key.
        text = path.read_text("utf-8-sig", "replace").replace("\0", "")
    except OSError:
        return [Mark(path.stem, ANY_COLUMN)]
    if not _LIKE_THE_KEY.search(text):
        return []
    keys = _at_a_glance("\n".join(_TOP_LEVEL.findall(text)))
    if keys is None or ("table" not in keys and _TABLE.search(text)):
        keys = _in_full(path, text)
    if keys is None:
        tables = [path.stem, *_TABLE.findall(text)]
        return [Mark(table.strip(), ANY_COLUMN) for table in tables]
    table = unescaped(str(keys.get("table") or "")) or path.stem
    return [Mark(table, unescaped(str(name))) for name in _columns(keys)]


@lru_cache(maxsize=4096)
def _at_a_glance(lines: str) -> dict[str, Any] | None:
    """The keys, if these lines alone say all."""
    with suppress(YAMLError, ValueError, RecursionError):
        keys = YAML(typ="safe", pure=True).load(lines)
        if isinstance(keys, dict) and "sensitive" in keys and "\ufffd" not in lines:
            names = [keys.get("table", ""), *_columns(keys)]
            return keys if all(isinstance(name, str) for name in names) else None
    return None


def _in_full(path: Path, text: str) -> dict[str, Any] | None:
    """None if the file may mark columns, and does not say which."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        if path.suffix.lower() == ".json":
            return _if_sound(json.loads(text)["meta"])
    try:
        file = read_yaml(path)
    except FileError:
        return None
    for *outer, key in filter(None, file.lines):
        is_in_place = outer == ["columns"] or outer[-1:] == ["types"]
        is_in_place = is_in_place or (key == "sensitive" and not outer)
        if _LIKE_THE_KEY.fullmatch(str(key)) and not is_in_place:
            return None
    return _if_sound(file.content or {})


def _if_sound(keys: object) -> dict[str, Any] | None:
    if not isinstance(keys, dict):
        return None
    names = [keys.get("table"), *_columns(keys)]
    return None if any(isinstance(name, dict | list) for name in names) else keys


def _columns(keys: dict[str, Any]) -> list[Any]:
    written = keys.get("sensitive")
    return [] if written is None else written if isinstance(written, list) else [written]
