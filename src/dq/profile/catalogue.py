"""The source's other tables, as far as profiling one needs them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from dq.db.schema import Index
from dq.model.names import words
from dq.profile.words import is_identifier

# Of the tables that are alike in name or key. A column is tried against fewer.
_ENOUGH = 8


@dataclass(frozen=True)
class Catalogue:
    tables: list[str]
    """Those that another may refer to."""
    indexes: dict[str, list[Index]]
    daily: list[str]
    """Those that stand for a series with a table for each day."""

    def single_keys(self, table: str) -> list[str]:
        return [key[0] for key in keys_among(self.indexes.get(table, [])) if len(key) == 1]

    def suggested_by(self, said: list[str], own: str) -> list[str]:
        """Longest first: `own`, and those whose name or key may be the last of a column's words."""
        ends = {"".join(part[n:]) for part in (said, said[:-1]) for n in range(len(part))}
        found = {
            name
            for end in ends
            for names in self._by_spelling.get(end, {}).values()
            for name in names
        }
        found |= {own} & self._places.keys()
        return sorted(found, key=self._places.__getitem__)

    def ending_in(self, word: str) -> list[str]:
        """The first few."""
        return self._by_last_word.get(word, [])[:_ENOUGH]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: n for n, name in enumerate(sorted(self.tables, key=len, reverse=True))}

    @cached_property
    def _by_spelling(self) -> dict[str, dict[int, list[str]]]:
        """And then by what is spelled so: 0 for the name, or the number of the key's words."""
        found: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for name in (name for name in self._places if "." not in name):
            keys = [words(key) for key in self.single_keys(name)[:1] if is_identifier(key)]
            for kind, said in [(0, words(name)), *((len(key), key) for key in keys)]:
                if len(alike := found["".join(said)][kind]) < _ENOUGH:
                    alike.append(name)
        return found

    @cached_property
    def _by_last_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.tables:
            found["".join(words(name)[-1:])].append(name)
        return found


def keys_among(indexes: list[Index]) -> list[list[str]]:
    """The primary key, if there is one, and then the other unique keys."""
    keys: dict[frozenset[str], list[str]] = {}
    for index in indexes:
        if index.is_unique:
            keys.setdefault(frozenset(index.columns), list(index.columns))
    return [*keys.values()]
