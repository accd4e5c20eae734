"""Follows a migration's statements, and asks the rows what each would meet. It only reads."""

from collections.abc import Callable, Sequence
from copy import deepcopy

from dq.db.errors import QueryError
from dq.db.mysql.migration import rules, writing
from dq.db.mysql.migration.altering import Alteration, rename_table
from dq.db.mysql.migration.definitions import (
    Check,
    ForeignKey,
    Key,
    TableName,
    read_key,
    read_table_name,
)
from dq.db.mysql.migration.script import Refused, Tokens, Unjudged, statements
from dq.db.mysql.migration.server import Server
from dq.db.mysql.migration.table import NO_ROWS, Table
from dq.db.mysql.snapshot import MySqlSnapshot
from dq.model.preflight import Effect, Outcome, Script, Step

_FOLLOWED = {"sql_mode", "foreign_key_checks", "time_zone"}
_HARMLESS = {
    *("autocommit", "unique_checks", "sql_notes", "sql_log_bin", "sql_warnings", "note_verbosity"),
    *("lock_wait_timeout", "innodb_lock_wait_timeout", "max_execution_time", "max_statement_time"),
    *("character_set_client", "character_set_results", "collation_connection", "transaction"),
    *("group_concat_max_len", "wait_timeout", "net_read_timeout", "net_write_timeout"),
}
# What these do to the rows of their own tables is not known, and they touch no others.
_OF_NAMED_TABLES = (
    "ALTER TABLE",
    "CREATE TABLE",
    "CREATE INDEX",
    "CREATE UNIQUE",
    "UPDATE",
    "INSERT",
    "REPLACE",
)
_ONLY_DEFINING = {"view", "procedure", "function"}


def foresee(db: MySqlSnapshot, scripts: Sequence[Script]) -> list[Step]:
    server, steps = Server(db), []
    sql_mode = server.sql_mode
    # Values that agree only so far would be sorted as equals.
    db.run("SET max_sort_length = 8192")
    for script in scripts:
        for tokens in statements(script.text, server.dialect):
            server.step = Step(script.name, tokens.all[0].line, tokens.text)
            steps.append(server.step)
            _follow(server, tokens)
    server.probes.run()
    db.run(f"SET sql_mode = '{sql_mode}'")
    return steps


def _follow(server: Server, tokens: Tokens) -> None:
    try:
        if not (verb := tokens.take(*_STATEMENTS)):
            raise tokens.puzzled()
        if verb.startswith(("ALTER", "CREATE", "UPDATE", "DELETE", "INSERT", "SHOW", "FLUSH")):
            server.assert_parses(server.step.sql)
        _STATEMENTS[verb](server, tokens)
        tokens.end()
    except Refused as cause:
        server.step.add(Effect(Outcome.FAILS, str(cause)))
        _doubt(server, Tokens(tokens.all), "fails")
    except (Unjudged, QueryError) as cause:
        server.step.add(Effect(Outcome.UNKNOWN, str(cause)))
        _doubt(server, Tokens(tokens.all), "could not be judged")


def _doubt(server: Server, tokens: Tokens, why: str) -> None:
    """What a statement may have touched is unknown from here on."""
    doubt = f"it depends on line {server.step.line} of {server.step.file}, which {why}"
    words = [token.text.lower() for token in tokens.all if token.kind == "word"]
    is_routine = tokens.sees("CREATE", "DROP") and _ONLY_DEFINING.intersection(words[:12])
    # With no DELIMITER, the rest of a routine's body looks like statements of the file.
    is_whole = "begin" not in words or words[-1] == "end"
    if is_routine and is_whole and "table" not in words[:3]:
        return
    if not tokens.take(*_OF_NAMED_TABLES) and why != "fails":
        server.doubt = server.doubt or doubt
        return
    named = Tokens(tokens.all).until("SET", "SELECT", "VALUES", "VALUE", "REFERENCES", "(")
    is_renamed = "rename" in tokens.names
    for token in (t for t in (tokens if is_renamed else named).all if t.kind in {"word", "name"}):
        name = TableName(None, token.value)
        table = server.tables.get(name) or Table(name, server.collation)
        table.doubt = table.doubt or doubt
        server.tables[name] = table
    for name, other in server.tables.items():
        if other and name.schema and name.name.lower() in named.names:
            other.doubt = doubt


def _name(server: Server, tokens: Tokens) -> TableName:
    return read_table_name(tokens, server.db.database)


def _alter_table(server: Server, tokens: Tokens) -> None:
    Alteration(server, server.table(_name(server, tokens))).apply(tokens.parts())


def _create_table(server: Server, tokens: Tokens) -> None:
    is_optional, name = tokens.take("IF NOT EXISTS"), _name(server, tokens)
    if server.find(name):
        if not is_optional:
            raise Refused(f"there is a table {name} already")
        tokens.until()
        return
    if tokens.take("LIKE"):
        table = deepcopy(server.table(_name(server, tokens)))
        table.constraints = [each for each in table.constraints if isinstance(each, Key | Check)]
        for check in table.all(Check):
            check.name = None if not server.is_mariadb else check.name
        table.name, table.stored_as = name, None
    else:
        table = server.define(name, tokens)
    _empty(server, table)
    server.tables[name] = table
    rules.assert_sound(server, table)
    for column in table.columns:
        rules.probe_default(server, column)
    for constraint in table.constraints:
        rules.assert_name_is_free(server, table, constraint)
    for key in table.all(ForeignKey):
        rules.assert_linked(server, table, key, is_new=True)


def _empty(server: Server, table: Table) -> None:
    table.source, table.row_keys, table.next_serial = NO_ROWS, [], 1
    for column in table.columns:
        column.value, column.origins = rules.typed(server, "NULL", column.type), []


def _drop_tables(server: Server, tokens: Tokens) -> None:
    is_optional = tokens.take("IF EXISTS")
    names = [_name(server, part) for part in tokens.until("CASCADE", "RESTRICT").parts()]
    tokens.until()
    for table in filter(None, map(server.find if is_optional else server.table, names)):
        # MariaDB drops them one by one.
        _assert_no_children(server, table, [table.name] if server.is_mariadb else names)
        server.probe(Outcome.WARNS, f"{table.name} is dropped, and has data", table, "TRUE")
        server.lose(table, [None])
        server.tables[table.name] = None


def _truncate(server: Server, tokens: Tokens) -> None:
    tokens.take("TABLE")
    table = server.table(_name(server, tokens))
    _assert_no_children(server, table, [table.name])
    server.probe(Outcome.WARNS, f"{table.name} is emptied, and has data", table, "TRUE")
    _empty(server, table)


def _assert_no_children(server: Server, table: Table, going: list[TableName]) -> None:
    for child, key in server.children(table) if server.checks_foreign_keys else ():
        if child.name not in going:
            raise Refused(f"the foreign key {key.name} of {child.name} refers to {table.name}")


def _rename_tables(server: Server, tokens: Tokens) -> None:
    for part in tokens.parts():
        table, _ = server.table(_name(server, part)), part.expect("TO")
        rename_table(server, table, _name(server, part))
        part.end()


def _create_index(kind: str) -> Callable[[Server, Tokens], None]:
    def create(server: Server, tokens: Tokens) -> None:
        is_optional, name = server.takes(tokens, "IF NOT EXISTS"), tokens.name()
        tokens.until("ON")
        tokens.expect("ON")
        alteration = Alteration(server, server.table(_name(server, tokens)))
        alteration.add_constraint(read_key(tokens, name, kind), is_optional)
        alteration.apply(_options(tokens))

    return create


def _drop_index(server: Server, tokens: Tokens) -> None:
    is_optional, name, _ = server.takes(tokens, "IF EXISTS"), tokens.name(), tokens.expect("ON")
    alteration = Alteration(server, server.table(_name(server, tokens)))
    alteration.drop_constraint(name, (Key,), is_optional)
    alteration.apply(_options(tokens))


def _options(tokens: Tokens) -> list[Tokens]:
    return [options for options in (tokens.until("LOCK"), tokens.until()) if options]


def _set(server: Server, tokens: Tokens) -> None:
    """Those settings that bear on a verdict are made on our own session."""
    if tokens.take("NAMES", "CHARACTER SET"):
        if not tokens.setting().startswith("utf8"):
            raise Unjudged("dq reads the file as UTF-8")
        tokens.until()
    for part in tokens.parts():
        part.take("SESSION", "LOCAL", "@@SESSION .", "@@LOCAL .")
        name = part.name().lower().removeprefix("@@")
        if name in _HARMLESS:
            continue
        if not (name in _FOLLOWED or name.startswith("@")):
            raise Unjudged(f"dq does not know what {name} changes")
        part.expect("=", ": =")
        if "select" in part.names:
            raise Unjudged("dq does not follow a variable that a query sets")
        server.probes.run()
        server.db.run(f"SET {name} = {part.text}")
        server.read_settings()
    quoting = "ANSI_QUOTES" in server.modes, "NO_BACKSLASH_ESCAPES" not in server.modes
    if quoting != server.dialect[2:]:
        raise Unjudged("it changes how quotes are read")


def _lock(server: Server, tokens: Tokens) -> None:
    for part in tokens.parts():
        server.table(_name(server, part))


def _use(server: Server, tokens: Tokens) -> None:
    if (name := tokens.name()) != server.db.database:
        raise Unjudged(f"the source's database is not {name}")


def _names(server: Server, tokens: Tokens) -> None:
    tokens.each(lambda part: str(_name(server, part)))


_ALONE = (
    *("BEGIN WORK", "BEGIN", "START TRANSACTION", "COMMIT WORK", "COMMIT"),
    *("UNLOCK TABLES", "UNLOCK TABLE"),
)
_WITH_NAMES = (
    *("SAVEPOINT", "RELEASE SAVEPOINT", "ANALYZE TABLE", "OPTIMIZE TABLE"),
    *(f"DROP {each} IF EXISTS" for each in ("VIEW", "PROCEDURE", "FUNCTION", "TRIGGER", "EVENT")),
)
_STATEMENTS: dict[str, Callable[[Server, Tokens], object]] = {
    # These touch no row.
    **dict.fromkeys(_ALONE, lambda server, tokens: None),
    **dict.fromkeys(_WITH_NAMES, _names),
    **dict.fromkeys(("SHOW", "FLUSH"), lambda server, tokens: tokens.until()),
    "ALTER TABLE": _alter_table,
    "CREATE TABLE": _create_table,
    "DROP TABLE": _drop_tables,
    "TRUNCATE": _truncate,
    "RENAME TABLE": _rename_tables,
    "CREATE INDEX": _create_index("INDEX"),
    **{f"CREATE {kind} INDEX": _create_index(kind) for kind in ("UNIQUE", "FULLTEXT", "SPATIAL")},
    "DROP INDEX": _drop_index,
    "UPDATE": writing.update,
    "DELETE": writing.delete,
    "INSERT": writing.insert,
    "SET": _set,
    "USE": _use,
    "LOCK TABLES": _lock,
    "LOCK TABLE": _lock,
}
