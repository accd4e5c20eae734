"""Marks reach further, and digests take a secret, so the next recorded run erases anew."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.execute("DELETE FROM marks")
    op.add_column("marks", sa.Column("kind", sa.Text, nullable=False, server_default=""))
