"""How far a server has got with its own transactions and with those of others."""

from collections.abc import Mapping
from typing import NamedTuple


class Replication(NamedTuple):
    """Each counts transactions by where they were first written."""

    held: Mapping[str, int] = {}
    followed: Mapping[str, int] = {}
    """Of those, the ones that it may get as a replica."""

    def is_behind(self, other: "Replication") -> bool:
        return any(count < other.held.get(origin, 0) for origin, count in self.followed.items())
