"""A query as a plain client can run it, whatever that one's database and character set."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

from dq.db.users_sql import UsersSql

# What follows these words is no value, or already has a character set.
_BEFORE_BARE_STRINGS = {"AS", "->", "->>", "SEPARATOR", "PATH"}


def self_contained(sql: UsersSql, database: str | None, functions: Collection[str]) -> list[str]:
    """The query, after any statements that it needs. `database` is quoted, and has `functions`."""
    setup, is_parsed = [], sql.tree is not None
    if database and (not is_parsed or sql.stored_functions(functions)):
        setup.append(f"USE {database};")
    elif database:
        sql = replace(sql, text=sql.within(database))
    text, is_bare = _with_charsets(sql) if is_parsed else (sql.text, True)
    if is_bare or not all(line.isascii() for line in setup):
        setup.insert(0, "SET NAMES utf8mb4;")
    return [*setup, text]


def _with_charsets(sql: UsersSql) -> tuple[str, bool]:
    """The text with its strings' character set named, and whether other text needs one too."""
    text, is_bare = sql.text, False
    for before, token in reversed(list(pairwise(sql.tokens))):
        typed, rest = sql.text[token.start : token.end + 1], text[token.end + 1 :]
        is_value = (
            token.token_type.name == "STRING"
            and before.token_type.name not in {"STRING", "INTRODUCER"}
            and before.text.upper() not in _BEFORE_BARE_STRINGS
        )
        if not is_value:
            is_bare |= not typed.isascii()
        elif not typed.isprintable():
            # A browser changes some of these characters as they are copied.
            text = f"{text[: token.start]}_utf8mb4 X'{token.text.encode().hex()}'{rest}"
        elif not typed.isascii() or rest.lstrip().upper().startswith("COLLATE"):
            text = f"{text[: token.start]} _utf8mb4{typed}{rest}"
    return text, is_bare
