"""What accepted rows, `incremental`, `every` and expected groups rest on."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("group_figures", sa.Column("picked_by", sa.Text))
    op.create_table(
        "first_faults",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("suite", sa.Text, nullable=False),
        sa.Column("check_id", sa.Text, nullable=False),
        sa.Column("row", sa.Text, nullable=False),
        sa.Column("accepted_at", sa.DateTime, nullable=False),
        sa.Column("fault", sa.Text, nullable=False),
        sa.Index("first_faults_by_suite", "source", "suite"),
    )
    op.create_table(
        "loads",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("table_name", sa.Text, primary_key=True),
        sa.Column("loaded_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "distrusted_columns",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("table_name", sa.Text, primary_key=True),
        sa.Column("column_name", sa.Text, primary_key=True),
        sa.Column("found_at", sa.DateTime, nullable=False),
    )
