"""PostgreSQL."""

from sqlalchemy.dialects.postgresql.base import ischema_names

from dq.db.adapter import Adapter
from dq.db.postgres.snapshot import PostgresSnapshot

POSTGRES = Adapter(
    names=("PostgreSQL", "Postgres"),
    snapshot=PostgresSnapshot,
    driver="postgresql+psycopg",
    dialect="postgres",
    port=5432,
    schema="public",
    type_names=ischema_names,
    regexp_operator="~",
)
