"""MySQL's EXPLAIN, where it is sure to read no rows.

While it plans, the server may run a subquery, a derived table, a view or a stored function.
"""

import sqlalchemy as sa
from sqlglot import exp

from dq.db.mysql.sql import EXPLAIN
from dq.db.snapshot import Snapshot
from dq.db.users_sql import UsersSql
from dq.model.explanation import Estimate, Read

_SIZE = """
    SELECT table_type, table_rows FROM information_schema.tables
    WHERE table_schema = :schema AND table_name = :name"""
_LOOKUPS = {"eq_ref", "ref", "ref_or_null", "unique_subquery", "index_subquery"}


def estimate(db: Snapshot, query: str) -> Estimate:
    sql, sizes = UsersSql.on(db.connection, query), []
    hazard = _hazard(db, sql)
    for schema, name in sorted(sql.tables or (), key=str):
        for kind, rows in db.ask(_SIZE, schema=schema or db.database, name=name):
            if kind.endswith("VIEW"):
                hazard = f"the view {name}"
            else:
                sizes.append(Read(name, "in all", rows))
    with db.timed():
        if hazard:
            # This finds its mistakes all the same.
            db.run(sa.text("PREPARE dq FROM :query").params(query=query))
            db.run("DEALLOCATE PREPARE dq")
            return Estimate.unplanned(hazard, sizes)
        steps = db.run(EXPLAIN + query).mappings().all()
    stored = (s for s in steps if s["table"] and not s["table"].startswith("<") and s["type"])
    assert sql.tree
    names = {table.alias: table.name for table in sql.tree.find_all(exp.Table)}
    reads = [
        Read(names.get(s["table"], s["table"]), _how(s["type"], s["key"]), int(s["rows"] or 0))
        for s in stored
    ]
    return Estimate(reads, None if reads else steps[0]["Extra"])


def _hazard(db: Snapshot, sql: UsersSql) -> str | None:
    if sql.tree is None:
        return "a part of it"
    if sql.stored_functions(db.stored_functions()):
        return "a stored function"
    nested = (each for each in sql.tree.find_all(exp.Select) if each is not sql.tree)
    return None if all(map(_is_ours, nested)) else "a subquery"


def _is_ours(select: exp.Select) -> bool:
    """Ours give many rows, or depend on the outer one, so that none can be taken for a constant."""
    named = select.parent
    if isinstance(named, exp.Exists):
        named = select.find(exp.Table, exp.Subquery)
    return named is not None and named.alias.startswith("dq_")


def _how(access: str, index: str | None) -> str:
    if access == "index":
        return f"by a scan of the index {index}"
    if access in _LOOKUPS:
        return f"for each lookup in the index {index}"
    return f"by the index {index}" if index else "by a scan"
