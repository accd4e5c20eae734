"""Which column a name in a file stands for."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from dq.files.errors import BadFile
from dq.model.names import loosely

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
