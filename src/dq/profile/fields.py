"""The fields inside JSON documents."""

import re
from collections import Counter

from dq.model.errors import DqError
from dq.profile import personal
from dq.profile.choices import Choices
from dq.profile.tally import Path, Tally

_MAX_KEYS = 50
_MAX_FIELDS = 100
_MIN_ROWS = 5
# Other keys cannot be written after a dot, or are data and not the names of fields.
_FIELD_NAME = re.compile(r"[^\W\d][\w-]*")


def choose_fields(
    columns: list[Tally], declared: list[str], choices: Choices
) -> dict[Tally, list[str]]:
    """For each column, the fields that are common enough to describe, and those asked for."""
    known = [*declared, *(name for tally in columns for name in _fields(tally))]
    for name in choices.excluded + choices.not_null:
        if name not in known:
            raise DqError(f"there is no column or field {name!r}; there are {', '.join(known)}")
    chosen = {}
    for tally in columns:
        fields, counts = _fields(tally), tally.fields or Counter()
        common = [
            name
            for name, path in sorted(fields.items(), key=lambda field: -counts[field[1]])
            if counts[path] >= max(_MIN_ROWS, tally.values / 100) and path not in tally.nested
        ]
        wanted = {*common[:_MAX_FIELDS], *choices.not_null} - {*declared}
        chosen[tally] = [n for n in fields if n in wanted and not choices.excludes_field(n)]
    return chosen


def hidden_within(
    tally: Tally, sensitive: list[str], choices: Choices, about_people: bool
) -> list[str]:
    """What else of a column's documents is sensitive: rare fields, or all where lists hold it."""
    column = tally.column.name
    if not tally.fields or column in sensitive:
        return []
    found = [name for name in sensitive if name.startswith(f"{column}.")]
    more = [
        name
        for name, path in _fields(tally).items()
        if name not in found
        and path not in tally.nested
        and not choices.excludes_field(name)
        and personal.has_personal_name(name, about_people)
    ]
    return more if found or more else [column] * tally.holds_email


def _fields(tally: Tally) -> dict[str, Path]:
    """By name. An object with very many keys is a map of data, and has no fields."""
    paths = sorted(tally.fields or ()) if _can_have_fields(tally) else []
    keys = Counter(path[:-1] for path in paths)
    return {
        ".".join([tally.column.name, *path]): path
        for path in paths
        if all(keys[path[:depth]] <= _MAX_KEYS for depth in range(len(path)))
        and all(_FIELD_NAME.fullmatch(key) and not personal.looks_personal(key) for key in path)
    }


def _can_have_fields(tally: Tally) -> bool:
    """PostgreSQL reads no fields from JSON that is held as text."""
    try:
        return tally.column.json is not None
    except DqError:
        return False
