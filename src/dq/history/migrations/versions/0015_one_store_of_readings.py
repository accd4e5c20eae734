"""The figures of groups and of growth join the other readings."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column(
        "steady_checks", sa.Column("group_id", sa.Text, nullable=False, server_default="{}")
    )
    op.execute("""
        INSERT INTO steady_checks (source, suite, check_id, group_id)
        SELECT DISTINCT source, suite, check_id, group_id FROM group_figures
        WHERE figure IS NOT NULL
    """)
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    time = "substr(checked_at, 12)" if is_sqlite else "CAST(checked_at AS time)"
    # No result has a number below zero.
    op.execute(f"""
        INSERT INTO readings
        SELECT id, run_date, {time}, -row_number() OVER (ORDER BY checked_at DESC),
            figure, low, high
        FROM group_figures JOIN steady_checks USING (source, suite, check_id, group_id)
        WHERE figure IS NOT NULL
    """)
    for column in ("figure", "low", "high"):
        op.drop_column("group_figures", column)
