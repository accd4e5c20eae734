"""UPDATE, DELETE and INSERT, of one table."""

from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

from dq.db.mysql.migration import rules
from dq.db.mysql.migration.conversion import implicit_default
from dq.db.mysql.migration.definitions import Column, ForeignKey, Key, read_table_name
from dq.db.mysql.migration.script import Refused, Tokens, Unjudged, quoted
from dq.db.mysql.migration.server import Server
from dq.db.mysql.migration.table import ROW, Table
from dq.db.mysql.migration.types import EXPRESSION, Sort
from dq.model.preflight import Outcome

_UNORDERED = ("ORDER BY", "LIMIT", "RETURNING")


def update(server: Server, tokens: Tokens) -> None:
    table, alias = _target(server, tokens, "SET")
    tokens.expect("SET")
    assignments = tokens.until("WHERE", *_UNORDERED).parts()
    (is_hit,) = table.with_computed(alias, [_where(server, tokens)])
    server.evaluate(table, is_hit)
    before, changed = deepcopy(table), set()
    for assignment in assignments:
        name = assignment.name()
        column = table.column(assignment.name() if assignment.take(".") else name)
        assignment.expect("=")
        if column.formula:
            raise Refused(f"{column.name} is generated")
        # Each assignment sees those before it.
        written = column.default or "NULL" if assignment.take("DEFAULT") else assignment.text
        written = f"IF(dq_kept, {server.redirected(written)}, NULL)"
        value, is_hit = table.with_computed(alias, [written], keeping=is_hit)
        server.evaluate(table, value)
        column.origins = [*column.origins, *server.origins_of(assignment, table)]
        given = Column(column.name, EXPRESSION, value=value, origins=column.origins)
        column.value = (
            f"IF({is_hit}, {rules.store(server, table, column, given, is_hit)}, {column.value})"
        )
        changed.add(column.name.lower())
    for column in (c for c in table.columns if c.is_stamped and c.name.lower() not in changed):
        server.probe(Outcome.CHANGES, f"{column.name} is set to the time", table, is_hit, column)
        column.value = f"IF({is_hit}, NOW(), {column.value})"
    for unique in (key for key in table.all(Key) if key.is_unique):
        if changed.intersection(map(str.lower, unique.columns)):
            _probe_passing_repeats(server, before, table, unique, is_hit)
    _judge(server, table, changed, is_hit)
    for child, key in server.children(table):
        if changed.intersection(map(str.lower, key.parent_columns)):
            raise Unjudged(f"it writes a key that {child.name} refers to")


def _probe_passing_repeats(server: Server, old: Table, new: Table, key: Key, is_hit: str) -> None:
    """The server judges a key after each row, and not at the end."""
    same = [
        f"{part.of(f'dq_old.{quoted(part.column)}')} = {part.of(new.column(part.column).value)}"
        for part in key.parts
        if part.column
    ]
    itself = [f"dq_old.dq_key{n} <=> {each.value}" for n, each in enumerate(new.row_keys)]
    other = f"{' AND '.join(same)} AND NOT ({' AND '.join(itself) or 'FALSE'})"
    is_taken = f"{is_hit} AND EXISTS (SELECT 1 FROM {old.rows()} AS dq_old WHERE {other})"
    words = (
        f"the order of the rows decides, as ({', '.join(key.columns)}) takes another row's value"
    )
    server.probe(Outcome.UNKNOWN, words, new, is_taken)


def delete(server: Server, tokens: Tokens) -> None:
    tokens.expect("FROM")
    table, alias = _target(server, tokens, "WHERE", *_UNORDERED)
    (is_hit,) = table.with_computed(alias, [_where(server, tokens)])
    server.evaluate(table, is_hit, may_warn=server.is_mariadb)
    _remove(server, table, is_hit, [])


def _remove(server: Server, table: Table, is_hit: str, through: list[Table]) -> None:
    before = deepcopy(table)
    table.read_from(table.rows(where=f"({is_hit}) IS NOT TRUE"))
    for child, key in list(server.children(table)) if server.checks_foreign_keys else ():
        if child is table or any(child is each for each in through):
            raise Unjudged(f"{child.name} refers to itself, so the order of its rows counts")
        had_parent = f"NOT ({rules.is_orphan(child, key, before)})"
        is_left = f"{rules.is_orphan(child, key, table)} AND {had_parent}"
        columns = rules.columns_of(child, key)
        if key.on_delete == "CASCADE":
            server.probe(Outcome.WARNS, f"the delete cascades to {child.name}", child, is_left)
            _remove(server, child, is_left, [*through, table])
        elif key.on_delete == "SET NULL":
            for column in columns:
                emptied = replace(column, name="becomes", value="NULL")
                words = f"{child.name}.{column.name} loses its parent"
                server.probe(Outcome.CHANGES, words, child, is_left, column, emptied)
                column.value = f"IF({is_left}, NULL, {column.value})"
        else:
            words = f"{child.name} refers to a row that is deleted,"
            server.probe(Outcome.FAILS, words, child, is_left, *columns)


def insert(server: Server, tokens: Tokens) -> None:
    if tokens.sees("IGNORE"):
        raise tokens.puzzled()
    tokens.take("INTO")
    table = server.table(read_table_name(tokens, server.db.database))
    listed = tokens.sees("(") and not tokens.sees("( SELECT")
    if not listed and table.is_reordered:
        raise Unjudged("it names no columns, and their order has changed")
    named = list(map(table.column, tokens.group().each(Tokens.name))) if listed else table.columns
    if len({column.name for column in named}) < len(named):
        raise Refused("it names a column twice")
    body = tokens.until("ON DUPLICATE", "RETURNING")
    tokens.end()
    if body.take("VALUES", "VALUE"):
        if "default" in body.names:
            raise Unjudged("dq does not follow DEFAULT among its values")
        rows = [[cell.text for cell in row.group().parts()] for row in body.parts()]
        if any(len(row) != len(named) for row in rows):
            raise Refused("it has more or fewer values than columns")
        query = " UNION ALL ".join(f"SELECT {', '.join(map(server.redirected, r))}" for r in rows)
    else:
        query = server.redirected(f"({body.text})")
    header = ", ".join(f"dq_{n}" for n in range(len(named)))
    numbered = "SELECT *, ROW_NUMBER() OVER () AS dq_serial FROM dq_new"
    new = deepcopy(table)
    new.source, new.row_keys = f"(WITH dq_new ({header}) AS ({query}) {numbered})", []
    server.evaluate(new, f"CONCAT_WS('', {header})")
    origins, places = server.origins_of(body, table), {c.name: n for n, c in enumerate(named)}
    for column in new.columns:
        value = f"{ROW}.dq_{places[column.name]}" if column.name in places else None
        column.origins = [*column.origins, *origins]
        if value and column.formula:
            raise Unjudged(f"it gives a value to {column.name}, which is generated")
        column.value = _inserted(server, table, new, column, value)
    keys = (f"NULL AS dq_key{number}" for number in range(len(table.row_keys)))
    old, added = table.rows("FALSE AS dq_is_new"), new.rows(*keys, "TRUE")
    table.read_from(f"({old[1:-1]} UNION ALL {added[1:-1]})")
    for column, its in zip(table.columns, new.columns, strict=True):
        column.origins = its.origins
    _judge(server, table, {column.name.lower() for column in table.columns}, f"{ROW}.dq_is_new")


def _inserted(server: Server, table: Table, new: Table, column: Column, value: str | None) -> str:
    if column.is_serial:
        rows = table.rows(with_keys=False)
        highest = f"(SELECT COALESCE(MAX({quoted(column.name)}), 0) FROM {rows} AS dq_old)"
        serial = f"GREATEST({highest}, {table.next_serial - 1}) + {ROW}.dq_serial"
        value = f"COALESCE(NULLIF({value or 'NULL'}, 0), {serial})"
    elif column.formula:
        return "NULL"
    elif not value and not (column.default or column.is_nullable):
        if server.is_strict and column.type.sort is not Sort.ENUM:
            server.probe(Outcome.FAILS, f"{column.name} is given no value", new, "TRUE")
        return rules.typed(server, implicit_default(column.type), column.type)
    given = Column(column.name, EXPRESSION, value=value or column.default or "NULL")
    return rules.store(server, new, column, replace(given, origins=column.origins))


def _target(server: Server, tokens: Tokens, *ends: str) -> tuple[Table, str]:
    named = tokens.until(*ends)
    name = read_table_name(named, server.db.database)
    named.take("AS")
    alias = named.name() if named else name.name
    if named:
        raise Unjudged("dq follows only a statement on one table")
    table, words = server.table(name), [token.value.lower() for token in tokens.all]
    reads_itself = ("from", name.name.lower()) in pairwise(words[2:])
    # It may do so through a derived table.
    if reads_itself and ("from", "(") not in pairwise(words) and not server.is_mariadb:
        raise Refused(f"MySQL lets no subquery read {name}, which the statement writes")
    return table, alias


def _where(server: Server, tokens: Tokens) -> str:
    condition = tokens.until(*_UNORDERED).text if tokens.take("WHERE") else "TRUE"
    if tokens:
        raise Unjudged("dq does not follow ORDER BY and LIMIT")
    return f"({server.redirected(condition)}) IS TRUE"


def _judge(server: Server, table: Table, changed: set[str], is_written: str) -> None:
    for key in table.all(ForeignKey):
        if changed.intersection(map(str.lower, key.columns)):
            rules.probe_constraint(server, table, key, is_written)
    rules.compute(server, table, changed)
    for constraint in table.constraints:
        is_moved = any(c.name.lower() in changed for c in rules.columns_of(table, constraint))
        if is_moved and not isinstance(constraint, ForeignKey):
            rules.probe_constraint(server, table, constraint)
