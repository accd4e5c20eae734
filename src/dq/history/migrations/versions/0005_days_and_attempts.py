"""Results are ordered by their day, and a run may hold several for one suite."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("results", sa.Column("attempt", sa.Integer, nullable=False, server_default="0"))
    op.add_column("results", sa.Column("day", sa.Date))
    op.add_column("results", sa.Column("data_day", sa.Date))
    op.execute("UPDATE results SET day = date(checked_at)")
    op.drop_index("results_by_run")
    run = ["run_id", "dag_id", "source", "suite", "attempt"]
    op.create_index("results_by_run", "results", run, unique=True)
    op.create_index("results_by_day", "results", ["source", "suite", "day"])
