"""SQLite."""

from sqlalchemy.dialects.sqlite.base import ischema_names

from dq.db.adapter import Adapter
from dq.db.sqlite.snapshot import SqliteSnapshot
from dq.db.sqlite.writer import SqliteWriter

SQLITE = Adapter(
    names=("SQLite",),
    snapshot=SqliteSnapshot,
    writer=SqliteWriter,
    dialect="sqlite",
    schema="main",
    type_names=ischema_names,
)
