"""Each source's tables, and how much of them checks read."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "surveyed_tables",
        sa.Column("source", sa.Text, nullable=False, index=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("has_suite", sa.Boolean, nullable=False),
        sa.Column("column_count", sa.Integer, nullable=False),
        sa.Column("checked_count", sa.Integer, nullable=False),
        sa.Column("appeared_at", sa.DateTime),
    )
