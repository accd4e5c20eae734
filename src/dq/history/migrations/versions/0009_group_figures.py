"""The figures of each group, and the totals from which growth is worked out."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    names = ("source", "suite", "check_id", "group_id")
    op.create_table(
        "group_figures",
        *(sa.Column(name, sa.Text, nullable=False) for name in names),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("run_date", sa.Date, nullable=False),
        sa.Column("hour", sa.Integer, nullable=False),
        sa.Column("checked_at", sa.DateTime, nullable=False),
        sa.Column("total", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Double) for name in ("figure", "low", "high")),
        sa.Index("group_figures_by_check", "source", "suite", "check_id", "run_date"),
    )
