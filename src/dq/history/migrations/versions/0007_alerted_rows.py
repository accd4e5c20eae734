"""An alert remembers how many bad rows it told of."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column(
        "alerts", sa.Column("bad_rows", sa.BigInteger, nullable=False, server_default="0")
    )
