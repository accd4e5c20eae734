"""Which column a name in a file stands for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from dq.files.errors import BadFile
from dq.model.names import loosely
from dq.project.suites import Suite

MAX_COLUMNS = 1000


def spelled_as(expected: Collection[str], typed: Sequence[str]) -> list[str]:
    """The file's names, each in the spelling of the expected name that it stands for."""
    if len(typed) > MAX_COLUMNS:
        raise BadFile(f"it has over {MAX_COLUMNS:,} columns")
    names = [unicodedata.normalize("NFC", name).strip() for name in typed]
    exact = {name.casefold(): name for name in expected}
    present = {name.casefold() for name in names}
    absent = {loosely(name): name for folded, name in exact.items() if folded not in present}
    names = [
        name and (exact.get(name.casefold()) or absent.get(loosely(name), name)) for name in names
    ]
    counts = Counter(name.casefold() for name in names if name)
    if repeated := [n for n, name in enumerate(names, 1) if counts[name.casefold()] > 1]:
        # If the header is missing, these are cells, which no message may quote.
        raise BadFile(f"column {repeated[0]} of its header has the name of a later one")
    return names


def checked_columns(suite: Suite) -> list[str]:
    """The columns that the suite's checks name, and those whose JSON fields they may name."""
    names = [name for check in suite.checks for name in (*check.columns, *check.by)]
    return list(dict.fromkeys([*names, *(re.split(r"[.\[]", name)[0] for name in names)]))


def is_in_sql(suite: Suite, name: str) -> bool:
    """Whether the SQL that the user wrote in the suite has this name as a word."""
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)
    return any(map(word.search, sql_in(suite)))


def sql_in(suite: Suite) -> list[str]:
    written = [suite.where]
    for check in suite.checks:
        keys = "unexpected_rows_query", "query", "condition", "to_where"
        written += [check.where, *map(check.arguments.get, keys)]
    return [str(sql).replace("{batch}", "dq_batch") for sql in written if sql]
