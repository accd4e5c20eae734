"""Reads .env as Compose does, so that the host and the containers see the same values.

python-dotenv does not: it expands `${NAME}` inside single quotes, and leaves `$NAME` and `$$`.
"""

import os
import re
from pathlib import Path

from dq.model.errors import FileError

_LINE = re.compile(
    r"""[ \t]* (?: (?:export[ \t]+)? (?P<name>[\w.\[\]-]+) [ \t]* (?: [=:] [ \t]* (?:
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
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else ""
    except (OSError, UnicodeError) as error:
        raise FileError(path, None, f"cannot be read: {error}") from None
    for name, earlier in _loaded.items():
        if os.getenv(name) == earlier:
            del os.environ[name]
    _loaded.clear()
    inherited, position = set(os.environ), 0
    while position < len(text):
        try:
            if not (line := _LINE.match(text, position)):
                raise ValueError("expected NAME=value, with any quote closed")
            if (value := _value(line)) is not None and line["name"] not in inherited:
                os.environ[line["name"]] = _loaded[line["name"]] = value
        except ValueError as error:
            raise FileError(path, text.count("\n", 0, position) + 1, str(error)) from None
        position = line.end()


def _value(line: re.Match[str]) -> str | None:
    if line["single"] is not None:
        return line["single"].replace("\\'", "'")
    if line["double"] is not None:
        text = re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), line["double"])
        return _VARIABLE.sub(_expanded, text)
    return line["bare"] and _VARIABLE.sub(_expanded, line["bare"])


def _expanded(variable: re.Match[str]) -> str:
    plain, braced, blank_is_unset, operator, word = variable.groups("")
    if not (name := plain or braced):
        return "$"
    value = os.getenv(name, "")
    is_set = bool(value) if blank_is_unset else name in os.environ
    if operator == "?" and not is_set:
        raise ValueError(f"{name} is not set")
    takes_word = is_set if operator == "+" else not is_set
    return _VARIABLE.sub(_expanded, word) if takes_word else value
