"""Reads .env as Compose does, so that the host and the containers see the same values.

python-dotenv does not: it expands `${NAME}` inside single quotes, and leaves `$NAME` and `$$`.
"""

import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from dq.model.errors import DqError, FileError

_LINE = re.compile(
    r"""[ \t]* (?: (?:export[ \t]+)? (?P<name>[\w.\[\]-]+) [ \t]* (?: [=:] [ \t]* (?P<value>
        '(?P<single>(?:\\.|[^'\\])*)'
        | "(?P<double>(?:\\.|[^"\\])*)"
        | (?!['" \t]) (?P<bare>[^\n]*?) (?!\S)
    ))?)? [ \t]* (?:\#[^\n]*)? (?:\n|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_VARIABLE = re.compile(
    r"\$(?:\$|([A-Za-z_]\w*)|\{(\w+)(?:(:?)([-+?])((?:[^{}]|\{[^{}]*\})*))?\})", re.ASCII
)
_ESCAPES = dict(zip('abfnrtv"\\$', [*'\a\b\f\n\r\t\v"\\', "$$"], strict=True))
# What the last reading set, so that a long-lived process sees the file's later edits.
_loaded: dict[str, str] = {}


def load_env(path: Path = Path(".env")) -> None:
    """Adds the file's variables to the environment, whose own values win."""
    for name, earlier in _loaded.items():
        if os.getenv(name) == earlier:
            del os.environ[name]
    _loaded.clear()
    for name, value in values(path, read_text(path), os.environ).items():
        if name not in os.environ:
            os.environ[name] = _loaded[name] = value


def filled_in(text: str, whose: str) -> str:
    """With the environment's value for each `${NAME}` and `${NAME:-default}` of a YAML file."""

    def value(reference: re.Match[str]) -> str:
        name, default = reference.groups()
        found: str | None = os.getenv(name) or default
        if found is None:
            raise DqError(f"{whose} needs the variable {name}: set it in .env")
        return found

    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig") if path.is_file() else ""
    except (OSError, UnicodeError) as error:
        raise FileError(path, None, f"cannot be read: {error}") from None


def assignments(path: Path, text: str) -> Iterator[re.Match[str]]:
    """Each line, with its `name` and its `value` as written. A comment has neither."""
    position = 0
    while position < len(text):
        if not (line := _LINE.match(text, position)):
            cause = "expected NAME=value, with any quote closed"
            raise FileError(path, text.count("\n", 0, position) + 1, cause)
        yield line
        position = line.end()


def values(path: Path, text: str, environment: Mapping[str, str]) -> dict[str, str]:
    """The file's own values. A `${NAME}` in one is the environment's, or else an earlier line's."""
    found: dict[str, str] = {}
    known = ChainMap(dict(environment), found)
    for line in assignments(path, text):
        try:
            if line["value"] is not None:
                found[line["name"]] = _value(line, known)
        except ValueError as error:
            raise FileError(path, text.count("\n", 0, line.start()) + 1, str(error)) from None
    return found


def _value(line: re.Match[str], known: Mapping[str, str]) -> str:
    if "\0" in line["value"]:
        raise ValueError("a value cannot hold a null byte")
    if line["single"] is not None:
        return line["single"].replace("\\'", "'")
    text = line["bare"]
    if text is None:
        text = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), line["double"])
    return _VARIABLE.sub(partial(_expanded, known), text)


def _expanded(known: Mapping[str, str], variable: re.Match[str]) -> str:
    plain, braced, blank_is_unset, operator, word = variable.groups("")
    if not (name := plain or braced):
        return "$"
    value = known.get(name, "")
    is_set = bool(value) if blank_is_unset else name in known
    if operator == "?" and not is_set:
        raise ValueError(f"{name} is not set")
    takes_word = is_set if operator == "+" else not is_set
    return _VARIABLE.sub(partial(_expanded, known), word) if takes_word else value
