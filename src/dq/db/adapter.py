"""All that the rest of dq must know of a kind of database."""

import datetime as dt
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from dq.db.session import Session
from dq.db.snapshot import Snapshot
from dq.db.writer import Writer
from dq.model.preflight import Script, Step

S = TypeVar("S", bound=Session)


@dataclass(frozen=True, kw_only=True)
class Adapter:
    names: tuple[str, ...]
    """As people write them. In lower case, each is a scheme of its addresses."""
    snapshot: Callable[[sa.URL, dt.timedelta], Snapshot]
    writer: Callable[[sa.URL, dt.timedelta], Writer] | None = None
    """Without one, it cannot be loaded."""
    foresee: Callable[[Any, Sequence[Script]], list[Step]] | None = None
    """Tells, on one of its snapshots, what a migration would do."""
    driver: str | None = None
    """The one that dq uses, whichever the address names."""
    dialect: str
    """Its name in sqlglot and in OpenLineage."""
    port: int | None = None
    """The usual one, if it is a server."""
    schema: str | None = None
    """Of a table that names none, unless that is the address's database."""
    type_names: Collection[str] = ()
    ignores_case: bool = False
    """Whether its usual collation does."""
    regexp_operator: str = "REGEXP"

    def open(
        self, kind: Callable[[sa.URL, dt.timedelta], S], url: sa.URL, timeout: dt.timedelta
    ) -> S:
        """Its `snapshot` or `writer`, on whose connections users' SQL is read in its dialect."""
        session = kind(url, timeout)
        session.connection.engine.update_execution_options(sqlglot=self.dialect)
        return session
