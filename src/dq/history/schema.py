"""The history's tables, as the newest migration leaves them."""

import datetime as dt
from typing import Any

import sqlalchemy as sa

from dq.model.names import SuiteId


class UtcTime(sa.TypeDecorator[dt.datetime]):
    """SQLite keeps no time zone, so both databases store UTC without one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: dt.datetime | None, _: sa.Dialect) -> dt.datetime | None:
        return value and value.astimezone(dt.UTC).replace(tzinfo=None)

    def process_result_value(self, value: dt.datetime | None, _: sa.Dialect) -> dt.datetime | None:
        return value and value.replace(tzinfo=dt.UTC)


def of_suite(table: sa.Table) -> sa.ColumnElement[bool]:
    """For a query that is built once. `whose` gives its parameters."""
    return (table.c.source == sa.bindparam("of_source")) & (
        table.c.suite == sa.bindparam("of_suite")
    )


def whose(suite: SuiteId) -> dict[str, Any]:
    return {"of_source": suite.source, "of_suite": suite.name}


metadata = sa.MetaData()

# One row. A site remembers the id and revision that it shows, and so knows what it lacks.
state = sa.Table(
    "state",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
)

suites = sa.Table(
    "suites",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("suite", sa.Text, primary_key=True),
    sa.Column("results_so_far", sa.Integer, nullable=False),
    # The project was seen without it, and it has had no result since.
    sa.Column("is_retired", sa.Boolean, nullable=False, server_default=sa.false()),
)

results = sa.Table(
    "results",
    metadata,
    sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("run_id", sa.Text, nullable=False),
    sa.Column("dag_id", sa.Text, nullable=False),
    sa.Column("run_date", sa.Date, nullable=False),
    sa.Column("checked_at", UtcTime, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("of_refused_load", sa.Boolean, nullable=False),
    sa.Column("tally", sa.Text, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False, server_default="0"),
    sa.Column("day", sa.Date),
    sa.Column("data_day", sa.Date),
    # It lay in the future of a later result, and so is never the table's present state.
    sa.Column("is_ahead", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("is_partial", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("template_id", sa.BigInteger),
    # JSON, which the view `check_results` shows as rows.
    sa.Column("figures", sa.Text),
    sa.Column("packed_result", sa.LargeBinary),
    sa.Column("packed_checks", sa.LargeBinary),
    sa.Index("results_by_template", "template_id"),
    sa.Index("results_by_run", "run_id", "dag_id", "source", "suite", "attempt", unique=True),
    sa.Index("results_by_day", "source", "suite", "day"),
    sa.Index("results_by_number", "source", "suite", "number", unique=True),
    sa.Index("results_by_suite", "source", "suite", "checked_at"),
    sa.Index("results_by_time", "checked_at"),
)

templates = sa.Table(
    "templates",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("result", sa.Text, nullable=False),
    sa.Column("check_ids", sa.Text, nullable=False),
    sa.Column("checks", sa.Text, nullable=False),
    # JSON, which the view `check_history` shows beside the figures.
    sa.Column("labels", sa.Text),
)

# A column for each field of `Incident`.
incidents = sa.Table(
    "incidents",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    *(
        sa.Column(name, sa.Text, nullable=False)
        for name in ("source", "suite", "trouble", "check_id", "title", "status")
    ),
    sa.Column("owner", sa.Text),
    sa.Column("dated", sa.Boolean, nullable=False),
    *(
        sa.Column(name, UtcTime, nullable=False)
        for name in ("opened_at", "broken_since", "worsened_at", "seen_at")
    ),
    sa.Column("failing_since", UtcTime),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("bad_rows", sa.BigInteger),
    sa.Column("ended_at", UtcTime),
    sa.Column("ending", sa.Text),
    sa.Column("reason", sa.Text),
    sa.Index("incidents_by_suite", "source", "suite", "ended_at"),
    sa.Index("incidents_by_end", "ended_at"),
)

# The sensitive columns whose values have left the results. By kind, each is marked in a file, was
# found in its database, holds the values of one of those, or may have been one under another name.
WRITTEN, FOUND, REACHED, FORMER = "written", "found", "reached", "former"
# These have left nothing, and are kept for the sake of their copies in other sources.
DOUBTED = "doubted"
marks = sa.Table(
    "marks",
    metadata,
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("table_name", sa.Text, nullable=False),
    sa.Column("column_name", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False, server_default=""),
)

# Each figure that has readings: that of a check, or of one of its groups.
steady_checks = sa.Table(
    "steady_checks",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("check_id", sa.Text, nullable=False),
    sa.Column("group_id", sa.Text, nullable=False, server_default="{}"),
    sa.Index("steady_checks_by_suite", "source", "suite"),
)

# What checks learn from: a figure in each run's last try, whose result has this `number`.
readings = sa.Table(
    "readings",
    metadata,
    sa.Column("steady_id", sa.Integer, primary_key=True),
    sa.Column("run_date", sa.Date, primary_key=True),
    sa.Column("time", sa.Time, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("figure", sa.Double, nullable=False),
    sa.Column("low", sa.Double),
    sa.Column("high", sa.Double),
    sqlite_with_rowid=False,
)

# The rows of each group of a check with `by`. Growth with no `by` counts as one group.
group_figures = sa.Table(
    "group_figures",
    metadata,
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("check_id", sa.Text, nullable=False),
    sa.Column("group_id", sa.Text, nullable=False),
    sa.Column("day", sa.Date, nullable=False),
    sa.Column("run_date", sa.Date, nullable=False),
    sa.Column("hour", sa.Integer, nullable=False),
    sa.Column("checked_at", UtcTime, nullable=False),
    sa.Column("total", sa.BigInteger, nullable=False),
    # A digest of the conditions that picked its rows.
    sa.Column("picked_by", sa.Text),
    sa.Index("group_figures_by_check", "source", "suite", "check_id", "run_date"),
    sa.Index("group_figures_by_day", "source", "suite", "check_id", "day"),
)

# A check that has had bad rows has a list of them, or one for each day if it picks rows by date.
row_lists = sa.Table(
    "row_lists",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("check_id", sa.Text, nullable=False),
    sa.Column("day", sa.Date),
    sa.Column("checked_at", UtcTime, nullable=False),
    sa.Column("is_whole", sa.Boolean, nullable=False),
    sa.Index("row_lists_by_check", "source", "suite", "check_id", "day"),
    sa.Index("row_lists_by_time", "checked_at"),
)

# Written when a row breaks, and again when it is fixed.
bad_rows = sa.Table(
    "bad_rows",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("list_id", sa.ForeignKey("row_lists.id"), nullable=False),
    sa.Column("row", sa.Text, nullable=False),
    sa.Column("first_seen", UtcTime, nullable=False),
    sa.Column("fixed_at", UtcTime),
    sa.Index("bad_rows_by_list", "list_id", "fixed_at"),
    sa.Index("bad_rows_by_fix", "fixed_at"),
)

# Accepted rows that were seen mended. Never pruned, or their acceptance would hold again.
lapsed_rows = sa.Table(
    "lapsed_rows",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("check_id", sa.Text, nullable=False),
    sa.Column("row", sa.Text, nullable=False),
    sa.Column("accepted_at", UtcTime, nullable=False),
    sa.Index("lapsed_rows_by_suite", "source", "suite"),
)

# Of each accepted line that names no fault: the one that its row had when a run first saw it.
first_faults = sa.Table(
    "first_faults",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("check_id", sa.Text, nullable=False),
    sa.Column("row", sa.Text, nullable=False),
    sa.Column("accepted_at", UtcTime, nullable=False),
    sa.Column("fault", sa.Text, nullable=False),
    sa.Index("first_faults_by_suite", "source", "suite"),
)

# When each table was last loaded.
loads = sa.Table(
    "loads",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("table_name", sa.Text, primary_key=True),
    sa.Column("loaded_at", UtcTime, nullable=False),
)

# When a full run last found bad rows that an `incremental` column had not announced.
distrusted_columns = sa.Table(
    "distrusted_columns",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("table_name", sa.Text, primary_key=True),
    sa.Column("column_name", sa.Text, primary_key=True),
    sa.Column("found_at", UtcTime, nullable=False),
)

# How many of a table's checks had no incident after its last result of a day, for each owner.
check_days = sa.Table(
    "check_days",
    metadata,
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("suite", sa.Text, nullable=False),
    sa.Column("day", sa.Date, nullable=False),
    sa.Column("checked_at", UtcTime, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("passed", sa.Integer, nullable=False),
    sa.Column("checked", sa.Integer, nullable=False),
    sa.Index("check_days_by_suite", "source", "suite", "day"),
)

# A source's tables at its last survey. Those of its first survey have no `appeared_at`.
surveyed_tables = sa.Table(
    "surveyed_tables",
    metadata,
    sa.Column("source", sa.Text, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("has_suite", sa.Boolean, nullable=False),
    sa.Column("column_count", sa.Integer, nullable=False),
    sa.Column("checked_count", sa.Integer, nullable=False),
    sa.Column("appeared_at", UtcTime),
)

# The lines of renames.jsonl that the history has followed, each with the first revision after it.
renames = sa.Table(
    "renames",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
)
