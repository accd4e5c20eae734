"""The source's other tables, as far as profiling one needs them."""

from dataclasses import dataclass

from dq.db.schema import Index


@dataclass(frozen=True)
class Catalogue:
    tables: list[str]
    """Those that another may refer to."""
    indexes: dict[str, list[Index]]
    daily: list[str]
    """Those that stand for a series with a table for each day."""


def keys_among(indexes: list[Index]) -> list[list[str]]:
    """The primary key, if there is one, and then the other unique keys."""
    keys: dict[frozenset[str], list[str]] = {}
    for index in indexes:
        if index.is_unique:
            keys.setdefault(frozenset(index.columns), list(index.columns))
    return [*keys.values()]
