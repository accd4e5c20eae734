"""What the server asks of a table's definition, and of its rows."""

from copy import deepcopy
from dataclasses import replace

from dq.db.mysql.migration.conversion import converted, differ, implicit_default, zero_dates
from dq.db.mysql.migration.definitions import Check, Column, Constraint, ForeignKey, Key, Part
from dq.db.mysql.migration.script import Refused, Unjudged, quoted
from dq.db.mysql.migration.server import Server
from dq.db.mysql.migration.table import Table
from dq.db.mysql.migration.types import EXPRESSION, Sort, Type
from dq.model.preflight import Outcome

_LONGEST_KEY, _LONGEST_ROW = 3072, 65_535
_LONGEST_OLD_KEY, _LONGEST_NAME = 767, 64
_WRITING = {"CASCADE", "SET NULL"}
_UNSTEADY = {
    *("select", "now", "sysdate", "curdate", "curtime", "rand", "uuid", "user", "connection_id"),
    *("current_date", "current_time", "current_timestamp", "current_user", "utc_timestamp"),
}
_FIRST_TO_NEED_UNIQUE_PARENTS = 80_400


def store(
    server: Server, table: Table, column: Column, given: Column, among: str | None = None
) -> str:
    """The SQL of `given`, as the column will hold it. `among` picks the rows that get it."""
    conversion = converted(given.value, given.type, column.type, server.is_mariadb)
    value, name, picked = conversion.value, column.name, f"{among} AND " if among else ""
    is_written = given.type is EXPRESSION
    is_refused = server.is_strict or column.type.sort is Sort.JSON
    unfit = conversion.unfit
    if column.type.sort is Sort.MOMENT and given.type != column.type:
        zero = zero_dates(given.value, server.modes)
        unfit = " OR ".join(filter(None, [unfit, zero])) or None
    before, after = replace(given, name=name), replace(given, name="becomes", value=value)

    def probe(outcome: Outcome, words: str, condition: str | None, *shown: Column) -> None:
        condition = condition and f"{picked}{given.value} IS NOT NULL AND ({condition})"
        server.probe(outcome, f"{name} {words}", table, condition, *shown)

    type_ = str(column.type)
    if column.type.charset and column.type.charset != given.type.charset and not is_written:
        type_ += f" of {column.type.charset}"
    if is_refused:
        probe(Outcome.FAILS, f"does not fit {type_}", unfit, before)
    else:
        is_replaced = unfit and f"({unfit}) AND {differ(value, given.value)}"
        probe(Outcome.CHANGES, f"does not fit {type_}, and is replaced", is_replaced, before, after)
    if conversion.changed and not is_written:
        only_changed = f"({unfit or 'FALSE'}) IS NOT TRUE AND {conversion.changed}"
        probe(Outcome.CHANGES, f"changes as {type_}", only_changed, before, after)
    if column.is_nullable or not given.is_nullable:
        return value
    is_filled = column.is_serial or not server.is_strict
    words = f"{name} is NULL{', and is given a value,' if is_filled else ''}"
    outcome = Outcome.CHANGES if is_filled else Outcome.FAILS
    server.probe(outcome, words, table, f"{picked}{given.value} IS NULL")
    return (
        f"COALESCE({value}, {typed(server, implicit_default(column.type), column.type)})"
        if is_filled
        else value
    )


def typed(server: Server, literal: str, type_: Type) -> str:
    if type_.sort is Sort.SHAPE:
        return literal
    return converted(literal, EXPRESSION, type_, server.is_mariadb).value


def probe_default(server: Server, column: Column) -> None:
    default = column.default or "NULL"
    if default.upper() == "NULL" or default.startswith("(") or column.type.sort is Sort.SHAPE:
        return
    if unfit := converted(default, EXPRESSION, column.type, server.is_mariadb).unfit:
        server.assert_not(unfit, f"the default of {column.name} does not fit {column.type}")


def compute(server: Server, table: Table, changed: set[str]) -> None:
    """The generated columns that are made of these, or are among them. It adds them to these."""
    for column in table.columns:
        if column.formula and (changed & {*column.formula.names, column.name.lower()}):
            (value,) = table.with_computed(table.name.name, [column.formula.text])
            server.evaluate(table, value)
            column.origins = [*column.origins, *server.origins_of(column.formula, table)]
            given = Column(column.name, EXPRESSION, value=value, origins=column.origins)
            column.value = store(server, table, column, given)
            changed.add(column.name.lower())


def columns_of(table: Table, constraint: Constraint) -> list[Column]:
    if isinstance(constraint, Check):
        names = constraint.condition.names
    elif isinstance(constraint, ForeignKey):
        return list(map(table.column, constraint.columns))
    else:
        names = {name for p in constraint.parts if p.expression for name in p.expression.names}
        names |= {name.lower() for name in constraint.columns}
    return [column for column in table.columns if column.name.lower() in names]


def probe_constraint(
    server: Server, table: Table, constraint: Constraint, among: str = "TRUE"
) -> None:
    """Finds the rows that break it. Of a foreign key, only those `among` count."""
    if isinstance(constraint, ForeignKey):
        if server.checks_foreign_keys and table.engine == "innodb":
            orphan = f"{among} AND {is_orphan(table, constraint, server.table(constraint.parent))}"
            words = f"{', '.join(constraint.columns)} has no parent in {constraint.parent}"
            server.probe(Outcome.FAILS, words, table, orphan, *columns_of(table, constraint))
    elif isinstance(constraint, Check):
        if constraint.is_enforced:
            table = deepcopy(table)
            (holds,) = table.with_computed(table.name.name, [constraint.condition.text])
            server.evaluate(table, holds)
            words = f"the CHECK ({constraint.condition.text}) is false"
            server.probe(
                Outcome.FAILS, words, table, f"NOT {holds}", *columns_of(table, constraint)
            )
    elif constraint.is_unique:
        _probe_repeats(server, deepcopy(table), constraint)


def is_orphan(child: Table, key: ForeignKey, parent: Table) -> str:
    values = [child.column(name).value for name in key.columns]
    names = map(quoted, key.parent_columns)
    same = " AND ".join(f"dq_parent.{n} = {v}" for n, v in zip(names, values, strict=True))
    needs = " AND ".join(f"{value} IS NOT NULL" for value in values)
    parents = parent.rows(with_keys=False)
    return f"{needs} AND NOT EXISTS (SELECT 1 FROM {parents} AS dq_parent WHERE {same})"


def _probe_repeats(server: Server, table: Table, key: Key) -> None:
    def sql(part: Part) -> str:
        if part.expression:
            return f"({part.expression.text})"
        return part.of(quoted(part.column or ""))

    # The server sorts every column that it is given.
    table.columns = columns_of(table, key)
    parts = list(map(sql, key.parts))
    is_whole = " AND ".join(f"{part} IS NOT NULL" for part in parts)
    repeats = f"{is_whole} AND COUNT(*) OVER (PARTITION BY {', '.join(parts)}) > 1"
    (is_repeated,) = table.with_computed(table.name.name, [repeats])
    columns = columns_of(table, key)
    words = f"({', '.join(column.name for column in columns)}) is repeated"
    server.probe(Outcome.FAILS, words, table, is_repeated, *columns)


def assert_sound(server: Server, table: Table) -> None:
    """Its definition, whatever its rows are."""
    if not table.columns:
        raise Refused("a table needs a column")
    for column in table.columns:
        _assert_sound_column(server, table, column)
    for key in table.all(Key):
        _assert_sound_key(server, table, key)
    for check in table.all(Check):
        _assert_sound_check(table, check)
    for reference in table.all(ForeignKey) if table.engine == "innodb" else ():
        if not table.has_index(reference.columns):
            raise Refused(f"the foreign key {reference.name} needs an index")
    if sum(_bytes(server, column.type) for column in table.columns) > _LONGEST_ROW:
        raise Refused(f"a row of {table.name} could take over {_LONGEST_ROW:,} bytes")


def _assert_sound_column(server: Server, table: Table, column: Column) -> None:
    default = (column.default or "").upper()
    members = [member[1:-1] for member in column.type.members]
    members = list(map(str.lower, members)) if column.type.collation.endswith("_ci") else members
    if len(set(members)) < len(members) and server.is_strict:
        raise Refused(f"{column.name} lists a member twice")
    if len(column.name) > _LONGEST_NAME:
        raise Refused(f"the name {column.name} is over {_LONGEST_NAME} characters")
    if column.is_serial and not table.has_index([column.name]) and table.engine == "innodb":
        raise Refused(f"{column.name} is AUTO_INCREMENT, so an index must start with it")
    is_zero = default.startswith(("'0000-00-00", "0")) and column.type.sort is Sort.MOMENT
    if (default == "NULL" and not column.is_nullable and not column.is_serial) or (
        is_zero and server.is_strict and "NO_ZERO_DATE" in server.modes
    ):
        raise Refused(f"the default of {column.name} is not valid under this sql_mode")
    is_lob = column.type.lob_bytes or column.type.sort is Sort.JSON
    is_literal = default[:1] in {"'", '"'} and (server.is_strict or default[2:])
    if is_lob and is_literal and not server.is_mariadb:
        raise Refused(f"{column.name} is {column.type}, whose default must stand in brackets")


def _assert_sound_check(table: Table, check: Check) -> None:
    words = {token.text.lower() for token in check.condition.all if token.kind == "word"}
    if unsteady := (words & _UNSTEADY) - {column.name.lower() for column in table.columns}:
        raise Refused(f"a CHECK may not use {min(unsteady).upper()}")
    keys = (
        k for k in table.all(ForeignKey) if k.on_update in _WRITING or k.on_delete == "SET NULL"
    )
    written = {name.lower() for key in keys for name in key.columns}
    for column in columns_of(table, check):
        if column.is_serial or column.name.lower() in written:
            raise Refused(f"a CHECK may not name {column.name}, which the server itself writes")


def assert_name_is_free(server: Server, table: Table, constraint: Constraint) -> None:
    is_of_schema = isinstance(constraint, ForeignKey) or (
        isinstance(constraint, Check) and not server.is_mariadb
    )
    kind = Check if isinstance(constraint, Check) else ForeignKey
    if is_of_schema and server.has_constraint(constraint.name or "", kind, table):
        raise Refused(f"another table has a constraint {constraint.name}")
    if len(constraint.name or "") > _LONGEST_NAME:
        raise Refused(f"the name {constraint.name} is over {_LONGEST_NAME} characters")


def _assert_sound_key(server: Server, table: Table, key: Key) -> None:
    types = [table.column(name).type for name in key.columns]
    if len(set(map(str.lower, key.columns))) < len(key.columns):
        raise Refused(f"the index {key.name} names a column twice")
    if key.kind in {"FULLTEXT", "SPATIAL"}:
        if any(
            each.sort is not (Sort.TEXT if key.kind == "FULLTEXT" else Sort.SHAPE) for each in types
        ):
            raise Refused(f"a {key.kind} index cannot have a column of that type")
        return
    size = 0
    for part in key.parts:
        if not part.column:
            if server.is_mariadb:
                raise Refused("MariaDB has no index on an expression")
            continue
        type_ = table.column(part.column).type
        is_string = type_.sort in {Sort.TEXT, Sort.BYTES}
        if part.prefix and not (is_string and part.prefix <= (type_.lob_bytes or type_.size)):
            raise Refused(f"{part.column} is {type_}, and has no prefix of {part.prefix}")
        is_old = table.row_format in {"compact", "redundant"}
        if is_old and not part.prefix and _bytes(server, type_) > _LONGEST_OLD_KEY:
            raise Unjudged(
                f"{part.column} may be too long for an index of a {table.row_format} table"
            )
        if (type_.lob_bytes or type_.sort is Sort.JSON) and not part.prefix:
            size += _LONGEST_KEY + 1
        else:
            size += _bytes(
                server, replace(type_, name="char", size=part.prefix) if part.prefix else type_
            )
    # MariaDB takes a hash, or else the start of a single column.
    is_mended = server.is_mariadb and (
        key.kind == "UNIQUE" or (key.kind, key.parts[1:]) == ("INDEX", [])
    )
    if size > _LONGEST_KEY and not is_mended:
        raise Refused(f"the index {key.name} is over {_LONGEST_KEY:,} bytes; give it a prefix")


def _bytes(server: Server, type_: Type) -> int:
    """At the least."""
    if type_.sort in {Sort.TEXT, Sort.BYTES} and not type_.lob_bytes:
        return type_.size * (server.charsets[type_.charset][1] if type_.charset else 1)
    return 1


def assert_linked(server: Server, table: Table, key: ForeignKey, is_new: bool) -> None:
    """The two ends of a foreign key fit each other."""
    columns = list(map(table.column, key.columns))
    if table.engine != "innodb" or not (server.checks_foreign_keys or server.find(key.parent)):
        return
    parent = server.table(key.parent)
    if len(columns) != len(key.parent_columns):
        raise Refused("a foreign key needs as many columns as it refers to")
    for ours, theirs in zip(columns, map(parent.column, key.parent_columns), strict=True):
        # It holds its parent's values, which may be sensitive.
        ours.origins = list(dict.fromkeys([*ours.origins, *theirs.origins]))
        if _kind_of(ours.type) != _kind_of(theirs.type):
            types = (
                " ".join(filter(None, [str(c.type), c.type.collation])) for c in (ours, theirs)
            )
            raise Refused(
                f"{ours.name} and {key.parent}.{theirs.name} differ: {' and '.join(types)}"
            )
        if "SET NULL" in {key.on_delete, key.on_update} and not ours.is_nullable:
            raise Refused(f"{ours.name} is NOT NULL, and a foreign key may set it to NULL")
    keys = [each for each in parent.all(Key) if each.starts_with(key.parent_columns)]
    if is_new and not server.is_mariadb and server.dialect.version >= _FIRST_TO_NEED_UNIQUE_PARENTS:
        keys = [each for each in keys if each.is_unique and len(each.parts) == len(columns)]
    if not keys or parent.engine != "innodb":
        columns_there = ", ".join(key.parent_columns)
        raise Refused(f"{key.parent} has no key on ({columns_there}) for a foreign key to refer to")


def _kind_of(type_: Type) -> object:
    if type_.sort in {Sort.TEXT, Sort.BYTES, Sort.ENUM, Sort.SET}:
        return type_.sort, type_.collation, bool(type_.lob_bytes)
    return (type_.name, type_.is_unsigned) if type_.sort is Sort.INTEGER else type_.name
