"""The stored columns behind those of a view, of a user's query, and behind generated ones."""

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import lineage
from sqlglot.optimizer.qualify import qualify

from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.db.users_sql import UsersSql, stored_tables
from dq.model.errors import DqError
from dq.model.marks import ANY, overlap
from dq.model.results import UNTRACED, Origin

# Common functions of the servers' own, which sqlglot cannot tell from stored ones.
_BUILT_IN = re.compile(
    "now|sysdate|unix_timestamp|timediff|adddate|subdate|weekday|julianday|find_in_set|field"
    "|json_(unquote|valid|length|contains)",
    re.I,
)
_COLUMN, _PATH = r'[`"]?(\w+)[`"]?', r"(?:_\w+)?'\$((?:\.\w+)+)'"
_FIELD = re.compile(
    rf"json_(?:extract|value)\(\s*{_COLUMN}\s*,\s*{_PATH}\s*\)|{_COLUMN}\s*->>?\s*{_PATH}", re.I
)
_OF_STRUCTURE = re.compile(
    r"tables|columns|views|schemata|statistics|triggers|routines|parameters|events|engines|sequences"
    r"|\w+_(constraints|usage|privileges)|collations|character_sets",
    re.I,
)
# Their histograms, statements and locks quote the cells of any table.
_OF_THE_SERVER = re.compile(
    r"(information_schema|performance_schema|mysql|sys)\..*|\w*\.pg_stat(s|istic|_activity|_statements)\w*",
    re.I,
)


def derived_columns(db: Snapshot, table: Table) -> dict[str, list[Origin]]:
    """The origins of those of the table's columns that are made of others."""
    name = table.name
    if (table.schema or "").lower() == "information_schema" and _OF_STRUCTURE.fullmatch(name):
        return {}
    if _OF_THE_SERVER.fullmatch(f"{table.schema or ''}.{name}"):
        return {column: [Origin(name, ANY, traced=False)] for column in table.fields}
    if table.is_view:
        traced = origins(db, db.view_query(table), list(table.fields), db.table, of_view=True)
        opaque = Origin(name, ANY, traced=False)
        return {
            column: [opaque if origin == UNTRACED else origin for origin in behind]
            for column, behind in zip(table.fields, traced, strict=True)
        }
    derived: dict[str, list[Origin]] = {}
    for column in table.declared:
        if column.is_generated:
            named = _read_by(db, column.formula) if column.formula else set()
            behind = [Origin(name, each) for each in sorted(named or [ANY])]
            earlier = (
                found for other, found in derived.items() if any(overlap(other, n) for n in named)
            )
            derived[column.name] = behind + [origin for found in earlier for origin in found]
    return derived


def _read_by(db: Snapshot, formula: str) -> set[str]:
    """Its columns, or of a document from which it only takes fields, those."""
    columns = UsersSql.on(db.connection, formula).columns or set()
    fields = [f"{each[1] or each[3]}{each[2] or each[4]}" for each in _FIELD.finditer(formula)]
    rest = set(re.findall(r"\w+", _FIELD.sub("", formula).lower()))
    narrowed = {field.partition(".")[0].lower() for field in fields} - rest
    return {*(columns - narrowed), *fields} if columns else set()


def origins(
    db: Snapshot,
    query: str | None,
    names: list[str],
    describe: Callable[[str], Table],
    verbatim: bool = False,
    of_view: bool = False,
) -> list[list[Origin]]:
    """For each of the columns that the query gave, whose names are `names`.

    With `verbatim`, one that the query computes, such as COUNT(id), is `UNTRACED` alone.
    """
    tree = UsersSql.on(db.connection, query).tree if query else None
    if isinstance(tree, exp.Create):
        tree = tree.expression
    untraced = [[UNTRACED] for _ in names]
    if not isinstance(tree, exp.Query) or any(w.recursive for w in tree.find_all(exp.With)):
        return untraced
    if of_view and db.quotes_stored_functions:
        for call in list(tree.find_all(exp.Anonymous)):
            if isinstance(call.this, str) and not isinstance(call.parent, exp.Dot):
                # Any that is known to be the server's own.
                call.set("this", "field")
    try:
        return _traced(db, tree, names, describe, verbatim) or untraced
    except (SqlglotError, DqError, ValueError, IndexError, RecursionError):
        db.recover()
        return untraced


def _traced(
    db: Snapshot,
    tree: "exp.Query",
    names: list[str],
    describe: Callable[[str], Table],
    verbatim: bool,
) -> list[list[Origin]] | None:
    # Servers differ on where `*` puts the columns that a join shares.
    shares = any(join.args.get("using") or join.method for join in tree.find_all(exp.Join))
    by_name = shares and any(select.is_star for select in tree.find_all(exp.Select))
    renames = any(alias.columns for alias in tree.find_all(exp.TableAlias))
    if by_name and (renames or tree.find(exp.SetOperation)):
        return None

    tables = _simplified(tree, describe)
    schema: dict[str, Any] = {
        key: {column.lower(): "unknown" for column in table.fields} for key, table in tables.items()
    }
    tree = qualify(tree, schema=schema, expand_alias_refs=False, validate_qualify_columns=False)
    found = [select.alias_or_name for select in tree.selects]
    if len(found) != len(names) or tree.is_star:
        return None
    for n, select in enumerate(tree.selects):
        select.replace(exp.alias_(select.unalias().copy(), f"dq_column_{n}"))
    derived = {key: derived_columns(db, table) for key, table in tables.items()}

    def behind(place: int) -> list[Origin]:
        leaves = []
        for node in lineage(f"dq_column_{place}", tree, schema, trim_selects=False).walk():
            source, column = node.expression, exp.to_column(node.name).name
            if verbatim and _is_computed(source):
                return [UNTRACED]
            if isinstance(source, exp.Table) and column in schema.get(source.name, {}):
                table = tables[source.name]
                name = table.column(column).name
                leaves.append(Origin(table.name, name))
                leaves += derived[source.name].get(name, [])
            elif isinstance(source, exp.Table | exp.UDTF) or any(map(_is_opaque, source.walk())):
                leaves.append(UNTRACED)
        return list(dict.fromkeys(leaves))

    traced = [behind(place) for place in range(len(names))]
    if not by_name:
        return traced
    pairs = list(zip(found, traced, strict=True))
    return [
        [origin for theirs, each in pairs if theirs == name.lower() for origin in each]
        if name.lower() in found
        else [UNTRACED]
        for name in names
    ]


def _is_computed(node: "exp.Expr") -> bool:
    return isinstance(node, exp.Alias) and not isinstance(node.this.unnest(), exp.Column)


def _is_opaque(node: "exp.Expr") -> bool:
    """A stored function, a variable or a whole row can hold anything."""
    if isinstance(node, exp.Anonymous | exp.AnonymousAggFunc):
        return isinstance(node.parent, exp.Dot) or not _BUILT_IN.fullmatch(node.name)
    if isinstance(node, exp.Star):
        return not isinstance(node.parent, exp.Count)
    return isinstance(node, exp.Parameter | exp.Placeholder | exp.TableColumn)


def _simplified(tree: "exp.Query", describe: Callable[[str], Table]) -> dict[str, Table]:
    """Leaves the tree with names in lower case and no schemas. Returns its tables, by new name."""
    tables = {}
    for n, node in enumerate(stored_tables(tree)):
        key = f"dq_table_{n}"
        tables[key] = describe(".".join(filter(None, (node.db, node.name))))
        node.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this.copy()))
        node.set("this", exp.to_identifier(key))
    for each in tree.find_all(exp.Table, exp.Column):
        each.set("db", None)
        each.set("catalog", None)
    for identifier in tree.find_all(exp.Identifier):
        identifier.set("this", identifier.name.lower())
    return tables
