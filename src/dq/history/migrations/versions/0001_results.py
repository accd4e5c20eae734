"""Results, per table and per check."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    state = op.create_table(
        "state",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("revision", sa.Integer, nullable=False),
    )
    op.bulk_insert(state, [{"id": uuid.uuid4().hex[:12], "revision": 0}])
    op.create_table(
        "suites",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("suite", sa.Text, primary_key=True),
        sa.Column("results_so_far", sa.Integer, nullable=False),
    )
    op.create_table(
        "results",
        sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("suite", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("dag_id", sa.Text, nullable=False),
        sa.Column("run_date", sa.Date, nullable=False),
        sa.Column("checked_at", sa.DateTime, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("of_refused_load", sa.Boolean, nullable=False),
        sa.Column("tally", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Index("results_by_run", "run_id", "dag_id", "source", "suite", unique=True),
        sa.Index("results_by_number", "source", "suite", "number", unique=True),
        sa.Index("results_by_suite", "source", "suite", "checked_at"),
        sa.Index("results_by_time", "checked_at"),
    )
    op.create_table(
        "check_results",
        sa.Column("revision", sa.Integer, sa.ForeignKey("results.revision"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("check_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("figure", sa.Double),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
        sa.Column("document", sa.Text, nullable=False),
    )
