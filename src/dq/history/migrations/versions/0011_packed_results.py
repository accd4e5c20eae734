"""A result and its checks become one compressed row, and `steady` gets a table of its own."""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from dq.history.packing import pack, pack_figures

revision = "0011"
down_revision = "0010"

_RESULTS_AT_ONCE = 100
_RESULTS = sa.text(
    "SELECT revision, document FROM results WHERE revision > :after ORDER BY revision LIMIT :count"
)
_CHECKS = sa.text("""
    SELECT revision, check_id, document, status, figure, low, high FROM check_results
    WHERE revision BETWEEN :first AND :last ORDER BY revision, position
""")
_ADD_TEMPLATE = sa.text("""
    INSERT INTO templates (id, result, check_ids, checks) VALUES (:id, :result, :check_ids, :checks)
    ON CONFLICT DO NOTHING
""")
_PACK = sa.text("""
    UPDATE results SET template_id = :template_id, figures = :figures, document = '',
        packed_result = :packed_result, packed_checks = :packed_checks
    WHERE revision = :revision
""")

# Figures whose results were pruned get numbers below all others.
_STEADY_FIGURES = """
    CREATE TEMPORARY TABLE steady_figures AS
    SELECT r.source, r.suite, c.check_id, r.run_date, r.checked_at, r.number,
        c.figure, c.low, c.high
    FROM check_results c JOIN results r ON r.revision = c.revision
    WHERE c.check_id LIKE '["expect%to_be_steady",%' AND c.figure IS NOT NULL
        AND c.check_id NOT LIKE '["expect_table_growth_to_be_steady",%'
        AND NOT r.of_refused_load AND NOT EXISTS (
            SELECT 1 FROM results later WHERE later.run_id = r.run_id AND later.dag_id = r.dag_id
                AND later.source = r.source AND later.suite = r.suite AND later.attempt > r.attempt
        )
    UNION ALL
    SELECT source, suite, check_id, run_date, checked_at,
        -row_number() OVER (ORDER BY checked_at DESC), figure, low, high
    FROM spared_figures
"""

_CHECK_RESULTS = {
    "sqlite": """
        CREATE VIEW check_results AS
        SELECT r.revision, c.key AS position,
            json_extract(t.check_ids, '$[' || c.key || ']') AS check_id,
            coalesce(json_extract(c.value, '$[1]'), 'pass') AS status,
            json_extract(c.value, '$[0]') AS figure,
            json_extract(c.value, '$[2]') AS low, json_extract(c.value, '$[3]') AS high
        FROM results r JOIN templates t ON t.id = r.template_id, json_each(r.figures) c
    """,
    "postgresql": """
        CREATE VIEW check_results AS
        SELECT r.revision, c.place::int - 1 AS position, c.check_id,
            coalesce(c.its ->> 1, 'pass') AS status, (c.its ->> 0)::float8 AS figure,
            (c.its ->> 2)::float8 AS low, (c.its ->> 3)::float8 AS high
        FROM results r JOIN templates t ON t.id = r.template_id, ROWS FROM (
            json_array_elements_text(t.check_ids::json), json_array_elements(r.figures::json)
        ) WITH ORDINALITY AS c (check_id, its, place)
    """,
}


def upgrade() -> None:
    _move_readings()
    _pack_results()
    op.drop_table("check_results")
    op.drop_column("results", "document")
    op.execute(_CHECK_RESULTS[op.get_bind().dialect.name])

    of_check = ["source", "suite", "check_id", "day"]
    op.drop_index("row_lists_by_suite")
    op.create_index("row_lists_by_check", "row_lists", of_check)
    op.create_index("row_lists_by_time", "row_lists", ["checked_at"])
    op.create_index("bad_rows_by_fix", "bad_rows", ["fixed_at"])
    op.create_index("group_figures_by_day", "group_figures", of_check)
    op.create_index("results_by_template", "results", ["template_id"])


def _move_readings() -> None:
    op.create_table(
        "steady_checks",
        sa.Column("id", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("source", "suite", "check_id")),
        sa.Index("steady_checks_by_suite", "source", "suite"),
    )
    op.create_table(
        "readings",
        sa.Column("steady_id", sa.Integer, primary_key=True),
        sa.Column("run_date", sa.Date, primary_key=True),
        sa.Column("time", sa.Time, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("figure", sa.Double, nullable=False),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
        sqlite_with_rowid=False,
    )
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    time = "substr(checked_at, 12)" if is_sqlite else "CAST(checked_at AS time)"
    op.execute(_STEADY_FIGURES)
    op.execute("""
        INSERT INTO steady_checks (source, suite, check_id)
        SELECT DISTINCT source, suite, check_id FROM steady_figures
    """)
    op.execute(f"""
        INSERT INTO readings SELECT id, run_date, {time}, number, figure, low, high
        FROM steady_figures JOIN steady_checks USING (source, suite, check_id)
        WHERE true ON CONFLICT DO NOTHING
    """)
    op.drop_table("steady_figures")
    op.drop_table("spared_figures")


def _pack_results() -> None:
    op.create_table(
        "templates",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("result", "check_ids", "checks")),
    )
    op.add_column("results", sa.Column("template_id", sa.BigInteger))
    op.add_column("results", sa.Column("figures", sa.Text))
    op.add_column("results", sa.Column("packed_result", sa.LargeBinary))
    op.add_column("results", sa.Column("packed_checks", sa.LargeBinary))
    connection, after = op.get_bind(), 0
    while some := connection.execute(_RESULTS, {"after": after, "count": _RESULTS_AT_ONCE}).all():
        after = some[-1].revision
        checks = defaultdict(list)
        for of, *check in connection.execute(_CHECKS, {"first": some[0].revision, "last": after}):
            checks[of].append(check)
        templates, rows = {}, []
        for of, document in some:
            its = checks[of]
            template, packed = pack(document, [c[1] for c in its], [c[0] for c in its])
            figures = pack_figures(c[2:] for c in its)
            templates[template["id"]] = template
            rows.append(packed | {"revision": of, "figures": figures})
        connection.execute(_ADD_TEMPLATE, list(templates.values()))
        connection.execute(_PACK, rows)
