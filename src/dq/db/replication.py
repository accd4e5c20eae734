"""How far a replica has got."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from dq.db.errors import ConnectionLost
from dq.model.wording import span

Transactions = Mapping[str, Sequence[range]]
"""Their numbers, by where they were first written."""


class Replication(NamedTuple):
    held: Transactions = MappingProxyType({})
    followed: Transactions = MappingProxyType({})
    """Of those, the ones that it may get as a replica."""

    def is_behind(self, other: "Replication") -> bool:
        return any(
            not any(ours.start <= theirs.start and theirs.stop <= ours.stop for ours in own)
            for origin, own in self.followed.items()
            for theirs in other.held.get(origin, ())
        )


def gtid_set(written: str) -> Transactions:
    """MySQL's, such as uuid:1-5:8:tag:1-3. A tag holds for the numbers after it."""
    found = defaultdict(list)
    for each in filter(None, re.split(r"\s*,\s*", written.strip())):
        (server, *parts), tag = each.split(":"), 0
        for part in parts:
            if not part[0].isdigit():
                tag = _offset_of(part)
                continue
            first, _, last = part.partition("-")
            found[server].append(range(tag + int(first), tag + int(last or first) + 1))
    return found


def _offset_of(tag: str) -> int:
    """Each tag has numbers of its own, but a replica that lacks them all still follows it."""
    return int.from_bytes(tag.encode()) << 64


def gtid_position(written: str) -> Transactions:
    """MariaDB's, such as 0-1-57."""
    found = re.findall(r"(\d+-\d+)-(\d+)", written)
    return {origin: [range(int(number) + 1)] for origin, number in found}


class Lag(NamedTuple):
    behind: dt.timedelta | None = None
    """None if it has stopped."""
    grant: str | None = None
    """What the login needs, if it cannot tell."""

    def judged(self, most: dt.timedelta) -> str | None:
        """Raises past `most`. Returns a note, if one is due."""
        if self.grant:
            return f"it may be a replica, and this login cannot tell its lag; GRANT {self.grant}"
        if self.behind is not None and self.behind <= most:
            return None
        state = f"is {_length(self.behind)} behind" if self.behind else "has stopped replicating"
        raise ConnectionLost(
            f"the server is a replica that {state}, so its rows are out of date; "
            f"`max_lag` in sources.yml is {_length(most)}, and `any` would allow this"
        )


def _length(time: dt.timedelta) -> str:
    return span(time) if time >= dt.timedelta(minutes=2) else f"{time.total_seconds():.0f} s"
