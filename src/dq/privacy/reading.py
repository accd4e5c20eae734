"""Reads a file's `table` and `sensitive`, even where the rest of it is broken."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from dq.model.errors import DqError, FileError
from dq.model.marks import ANY
from dq.project.suites.placeholders import unescaped, with_vars
from dq.project.yaml_file import as_list, read_yaml

# Every task reads every suite's marks, and parsing whole suites would take seconds.
_TOP_LEVEL = re.compile(r"""^["']?(?:sensitive|table|<<)["']? *:.*(?:\n(?:[ \t#-].*|$))*""", re.M)
# A mistyped key breaks its suite, which must not lay the column open to the others.
_LIKE_THE_KEY = re.compile(r"sens[a-z]{1,4}v\w*", re.I)
_TABLE = re.compile(r"""\btable["']?\s*:\s*["']?((?:\{\{.*?\}\}|[^"'#,}\n])+)""")


class Glance(NamedTuple):
    path: Path
    text: str
    tables: list[str]
    """Its own is among them."""
    columns: list[str]
    """Those that it marks, or `ANY` where that cannot be read."""

    def filled(self, variables: Mapping[str, Any]) -> "Glance":
        def fill(text: str, otherwise: str) -> str:
            with suppress(DqError):
                return with_vars(text, variables)
            return otherwise

        tables = [fill(table, table) for table in self.tables]
        return self._replace(tables=tables, columns=[fill(name, ANY) for name in self.columns])


def glance_at(path: Path) -> Glance:
    try:
        # Without its NULs, UTF-16 reads well enough to find the key.
        text = path.read_text("utf-8-sig", "replace").replace("\0", "")
    except OSError:
        return Glance(path, "", [path.stem], [ANY])
    tables = [path.stem, *map(str.strip, _TABLE.findall(text))]
    if not _LIKE_THE_KEY.search(text):
        return Glance(path, text, tables, [])
    keys = _at_a_glance("\n".join(_TOP_LEVEL.findall(text)))
    if keys is None or ("table" not in keys and tables[1:]):
        keys = _in_full(path, text)
    if keys is None:
        return Glance(path, text, tables, [ANY])
    table = unescaped(str(keys.get("table") or "")) or path.stem
    return Glance(path, text, [table], [unescaped(str(name)) for name in _columns(keys)])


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
    return as_list(keys.get("sensitive"))
