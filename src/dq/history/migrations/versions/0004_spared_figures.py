"""The figures that outlive their pruned results."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "spared_figures",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("source", "suite", "check_id")),
        sa.Column("run_date", sa.Date, nullable=False),
        sa.Column("checked_at", sa.DateTime, nullable=False),
        sa.Column("figure", sa.Double, nullable=False),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
        sa.Index("spared_figures_by_check", "source", "suite", "check_id", "run_date"),
    )
