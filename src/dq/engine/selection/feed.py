"""What a source of changed rows must tell."""

from collections.abc import Collection
from typing import Protocol

from dq.db.column import Sql


class Feed(Protocol):
    """Its cursors are stored with the results, and only it knows what they mean."""

    @property
    def name(self) -> str:
        """If it is that of a sensitive column, no cursor is kept."""

    @property
    def cursor(self) -> str | None:
        """How far the changes go in this snapshot, if that can be told."""

    def since(self, cursors: Collection[str]) -> Sql:
        """Picks at least the rows that changed after any of these."""

    def has_gone_back(self, cursor: str) -> bool:
        """Whether the table now lacks changes that it once had, as after a restore."""

    @property
    def why_no_cursor(self) -> str: ...

    @property
    def why_rows_are_missed(self) -> str: ...

    @property
    def why_slow(self) -> str | None: ...
