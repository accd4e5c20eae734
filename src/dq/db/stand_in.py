"""The rows of a load, which checks read as if they were in their table already."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dq.db.schema import Index


@dataclass(frozen=True)
class StandIn:
    name: str
    """Of the staging table, with its schema if it needs one. It may have a column for the line."""
    key: Index | None = None
    """By which its rows replace live ones. With none, they are all that the table will hold."""
    bad_lines: dict[tuple[str, str], Sequence[int]] = field(default_factory=dict, compare=False)
    """The audit fills this in, by suite and check."""
