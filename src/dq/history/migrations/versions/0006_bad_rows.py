"""Which rows are bad, since when, and which accepted ones were seen mended."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "row_lists",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("suite", sa.Text, nullable=False),
        sa.Column("check_id", sa.Text, nullable=False),
        sa.Column("day", sa.Date),
        sa.Column("checked_at", sa.DateTime, nullable=False),
        sa.Column("is_whole", sa.Boolean, nullable=False),
    )
    op.create_index("row_lists_by_suite", "row_lists", ["source", "suite", "day"])
    op.create_table(
        "bad_rows",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("list_id", sa.Integer, sa.ForeignKey("row_lists.id"), nullable=False),
        sa.Column("row", sa.Text, nullable=False),
        sa.Column("first_seen", sa.DateTime, nullable=False),
        sa.Column("fixed_at", sa.DateTime),
    )
    op.create_index("bad_rows_by_list", "bad_rows", ["list_id", "fixed_at"])
    op.create_table(
        "lapsed_rows",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("suite", sa.Text, nullable=False),
        sa.Column("check_id", sa.Text, nullable=False),
        sa.Column("row", sa.Text, nullable=False),
        sa.Column("accepted_at", sa.DateTime, nullable=False),
    )
    op.create_index("lapsed_rows_by_suite", "lapsed_rows", ["source", "suite"])
