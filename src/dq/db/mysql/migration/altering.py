"""ALTER TABLE."""

import re
from dataclasses import dataclass, field, replace

from dq.db.mysql.migration import rules
from dq.db.mysql.migration.conversion import implicit_default, zero_dates
from dq.db.mysql.migration.definitions import (
    PRIMARY,
    Check,
    Column,
    Constraint,
    ForeignKey,
    Key,
    TableName,
    is_constraint,
    read_column,
    read_constraint,
    read_table_name,
    read_value,
)
from dq.db.mysql.migration.script import Refused, Tokens, Unjudged
from dq.db.mysql.migration.server import Server
from dq.db.mysql.migration.table import ROW, Table
from dq.db.mysql.migration.types import EXPRESSION, Sort, Type
from dq.model.preflight import Outcome

_DROPPED: dict[str, tuple[type[Constraint], ...]] = {
    "FOREIGN KEY": (ForeignKey,),
    "INDEX": (Key,),
    "KEY": (Key,),
    "CHECK": (Check,),
    "CONSTRAINT": (Check, ForeignKey, Key),
}
_LISTED_IN = {Key: ("primary_key", "unique"), ForeignKey: ("foreign_keys",), Check: ()}


@dataclass
class Alteration:
    """Of one statement, whose clauses take effect together."""

    server: Server
    table: Table
    added: list[Constraint] = field(default_factory=list)
    before: dict[int, Column] = field(default_factory=dict)
    """Each column that is there already, as it was, by the id of what it is now."""
    algorithm: str = "default"
    lock: str = "default"
    drops_primary_key: bool = False
    copies: bool = False
    """The server writes every row anew, and so judges each of its values."""

    def __post_init__(self) -> None:
        self.before = {id(column): replace(column) for column in self.table.columns}
        # Before anything is renamed.
        self.children = list(self.server.children(self.table))
        self._originals = list(self.table.columns)
        self._references = self.table.all(ForeignKey)

    def apply(self, clauses: list[Tokens]) -> None:
        # The server drops first, and gives the table's new collation to all that it defines.
        def turn(clause: Tokens) -> int:
            is_default = clause.sees("CONVERT", "DEFAULT", "CHARACTER", "CHARSET", "COLLATE")
            return 0 if is_default else 1 if clause.sees("DROP") else 2

        for clause in sorted(clauses, key=turn):
            self._clause(clause)
            clause.end()
        self.finish()

    def _clause(self, tokens: Tokens) -> None:
        if tokens.take("ADD"):
            self._add(tokens)
        elif tokens.take("DROP"):
            self._drop(tokens)
        elif verb := tokens.take("MODIFY", "CHANGE"):
            self._redefine(tokens, is_renamed=verb == "CHANGE")
        elif tokens.take("RENAME"):
            self._rename(tokens)
        elif tokens.take("ALTER"):
            self._alter(tokens)
        elif tokens.take("CONVERT TO CHARACTER SET", "CONVERT TO CHARSET"):
            self._convert(tokens)
        elif tokens.take("ALGORITHM"):
            self.algorithm = tokens.setting()
        elif tokens.take("LOCK"):
            self.lock = tokens.setting()
        elif not tokens.take("FORCE", "ENABLE KEYS", "DISABLE KEYS"):
            engine = self.table.engine
            while self.server.read_option(tokens, self.table):
                self.copies |= self.table.engine != engine
            if self.table.engine != engine and (self.children or self._references):
                raise Refused(f"{self.table.name} has foreign keys, which need InnoDB")

    def _add(self, tokens: Tokens) -> None:
        if is_constraint(tokens):
            rest = tokens.until("IF NOT EXISTS")
            is_optional = self.server.takes(tokens, "IF NOT EXISTS")
            rest.all += tokens.until().all
            self.add_constraint(read_constraint(rest, self.server.db.database), is_optional)
            return rest.end()
        tokens.take("COLUMN")
        is_optional = self.server.takes(tokens, "IF NOT EXISTS")
        for part in tokens.group().parts() if tokens.sees("(") else [tokens]:
            if is_constraint(part):
                self.add_constraint(read_constraint(part, self.server.db.database))
                continue
            column, constraints = self._read_column(part)
            if not self.table.find(column.name):
                self.table.columns.append(column)
                self.added += constraints
            elif not is_optional:
                raise Refused(f"{self.table.name} has a column {column.name} already")
        return None

    def add_constraint(self, constraint: Constraint, is_optional: bool = False) -> None:
        if not (is_optional and self.table.named(constraint.name or "", type(constraint))):
            self.added.append(constraint)

    def _read_column(self, tokens: Tokens) -> tuple[Column, list[Constraint]]:
        server = self.server
        column, own = read_column(tokens, server.collate, self.table.collation, server.db.database)
        self.table.is_reordered |= bool(tokens.sees("FIRST", "AFTER"))
        if tokens.take("FIRST", "AFTER") == "AFTER":
            name = tokens.name()
            if not any(each.name.lower() == name.lower() for each in self.before.values()):
                self.table.column(name)
        tokens.end()
        # MySQL reads a column's own REFERENCES, and does nothing about it.
        return column, [c for c in own if server.is_mariadb or not isinstance(c, ForeignKey)]

    def _drop(self, tokens: Tokens) -> None:
        if tokens.take("PRIMARY KEY"):
            self.drops_primary_key = True
            return self.drop_constraint(PRIMARY, (Key,))
        if what := tokens.take(*_DROPPED):
            is_optional = self.server.takes(tokens, "IF EXISTS")
            return self.drop_constraint(tokens.name(), _DROPPED[what], is_optional)
        if tokens.sees("PARTITION", "SYSTEM VERSIONING", "PERIOD FOR"):
            raise tokens.puzzled()
        tokens.take("COLUMN")
        is_optional, name = self.server.takes(tokens, "IF EXISTS"), tokens.name()
        tokens.take("CASCADE", "RESTRICT")
        if self.table.find(name) or not is_optional:
            self._drop_column(self.table.column(name))
        return None

    def drop_constraint(
        self, name: str, kinds: tuple[type[Constraint], ...], is_optional: bool = False
    ) -> None:
        if not (constraint := self.table.named(name, *kinds)):
            if is_optional:
                return
            raise Refused(f"{self.table.name} has no {name} to drop")
        self.table.constraints.remove(constraint)
        if not isinstance(constraint, Key) or constraint.is_unique:
            columns = [c for c in self._originals if c.name in getattr(constraint, "columns", ())]
            self.server.lose(self.table, columns, *_LISTED_IN[type(constraint)])
        if isinstance(constraint, Check):
            self.server.lose(self.table, [Column("", EXPRESSION, stored_as=name)], "checks")

    def _drop_column(self, column: Column) -> None:
        words = f"{column.name} is dropped, and has a value"
        is_stored = column.origins and not column.formula
        condition = f"{column.value} IS NOT NULL" if is_stored else None
        self.server.probe(Outcome.WARNS, words, self.table, condition)
        self.server.lose(self.table, [column])
        self.table.columns.remove(column)

    def _redefine(self, tokens: Tokens, is_renamed: bool) -> None:
        tokens.take("COLUMN")
        is_optional = self.server.takes(tokens, "IF EXISTS")
        name = tokens.name() if is_renamed else None
        new, constraints = self._read_column(tokens)
        if not (column := self._original(name or new.name, is_optional)):
            return
        if self.server.is_mariadb:
            own = [each for each in self.table.all(Check) if each.column == column.name]
            self.table.constraints = [each for each in self.table.constraints if each not in own]
        column.name, column.type, column.default = new.name, new.type, new.default
        column.is_nullable, column.is_serial = new.is_nullable, new.is_serial
        if column.formula or new.formula:
            raise Unjudged("dq does not follow a generated column that is defined anew")
        column.is_stamped = new.is_stamped
        self.added += constraints

    def _original(self, name: str, is_optional: bool = False) -> Column | None:
        """By the name that it had before the statement, as two may swap theirs."""
        for column in self.table.columns:
            if (was := self.before.get(id(column))) and was.name.lower() == name.lower():
                return column
        if self.table.find(name) and self.server.is_mariadb:
            raise Unjudged(f"dq does not follow {name}, which this same statement adds or renames")
        if is_optional:
            return None
        raise Refused(f"{self.table.name} has no column {name}")

    def _rename(self, tokens: Tokens) -> None:
        what = tokens.take("COLUMN", "INDEX", "KEY")
        if not what:
            tokens.take("TO", "AS")
            return rename_table(
                self.server, self.table, read_table_name(tokens, self.server.db.database)
            )
        old, _, new = tokens.name(), tokens.expect("TO"), tokens.name()
        named = self._original(old) if what == "COLUMN" else self.table.named(old, Key)
        if not named or (what != "COLUMN" and self.table.named(new, Key) not in (None, named)):
            raise Refused(f"{self.table.name} has no index {old}, or has {new} already")
        named.name = new
        return None

    def _alter(self, tokens: Tokens) -> None:
        if tokens.take("INDEX", "KEY"):
            if not self.table.named(name := tokens.name(), Key):
                raise Refused(f"{self.table.name} has no index {name}")
            tokens.expect("VISIBLE", "INVISIBLE", "IGNORED", "NOT IGNORED")
        elif tokens.take("CHECK", "CONSTRAINT"):
            if not isinstance(check := self.table.named(name := tokens.name(), Check), Check):
                raise Refused(f"{self.table.name} has no CHECK {name}")
            self.table.constraints.remove(check)
            is_enforced = tokens.expect("ENFORCED", "NOT ENFORCED") == "ENFORCED"
            self.added.append(replace(check, is_enforced=is_enforced))
        else:
            tokens.take("COLUMN")
            column = self.table.column(tokens.name())
            said = tokens.expect("SET DEFAULT", "DROP DEFAULT", "SET VISIBLE", "SET INVISIBLE")
            if said.endswith("DEFAULT"):
                column.default = read_value(tokens) if said == "SET DEFAULT" else None

    def _convert(self, tokens: Tokens) -> None:
        charset, charsets = tokens.setting(), self.server.charsets
        collation = self.server.collate(
            charset, tokens.setting() if tokens.take("COLLATE") else None
        )
        assert collation
        self.table.collation = collation
        for column in (each for each in self.table.columns if each.type.has_collation):
            old, column.type = column.type, replace(column.type, collation=collation)
            if old.lob_bytes:
                characters = old.lob_bytes // charsets[old.charset][1]
                column.type = column.type.holding(characters * charsets[column.type.charset][1])

    def finish(self) -> None:
        server, table = self.server, self.table
        if len({column.name.lower() for column in table.columns}) < len(table.columns):
            raise Refused(f"{table.name} would have two columns of one name")
        narrowed = self._follow_names()
        for constraint in self.added:
            given = constraint.name
            if isinstance(constraint, ForeignKey) and given in [k.name for k in self._references]:
                raise Refused(f"{given} is taken until the statement ends; add it in another")
            table.add(constraint, server.is_mariadb)
            rules.assert_name_is_free(server, table, constraint)
            if isinstance(constraint, ForeignKey):
                table.index_foreign_key(constraint, given, server.is_mariadb)
        for name in (name for key in table.all(Key) if key.kind == PRIMARY for name in key.columns):
            table.column(name).is_nullable = False
        rules.assert_sound(server, table)
        changed = {column.name.lower() for column in list(table.columns) if self._fill(column)}
        self.copies = self._must_copy()
        self._assert_still_linked()
        rules.compute(server, table, changed)
        for constraint in table.constraints:
            is_new = any(constraint is each for each in [*self.added, *narrowed])
            is_moved = any(c.name.lower() in changed for c in rules.columns_of(table, constraint))
            if is_new or (is_moved and not isinstance(constraint, ForeignKey)):
                rules.probe_constraint(server, table, constraint)
        self._judge_the_copy()

    def _follow_names(self) -> list[Key]:
        """Takes renamed and dropped columns into the constraints. Returns the keys that shrank."""
        table, server, narrowed = self.table, self.server, []
        now = {self.before[id(c)].name.lower(): c for c in table.columns if id(c) in self.before}
        gone = {each.name.lower() for each in self.before.values()} - now.keys()
        renamed = {old: column.name for old, column in now.items() if old != column.name.lower()}
        server.lose(table, (now[old] for old in renamed))

        def followed(names: list[str], what: str) -> list[str]:
            if lost := gone.intersection(map(str.lower, names)):
                raise Refused(f"{what} needs the column {min(lost)}")
            return [renamed.get(name.lower(), name) for name in names]

        def followed_in(sql: Tokens, what: str) -> Tokens:
            followed(list(sql.names), what)
            if sql.names & renamed.keys() and not server.is_mariadb:
                raise Refused(f"{what} names a column that is renamed")
            return sql.renaming(renamed)

        for constraint in list(table.constraints):
            if isinstance(constraint, ForeignKey):
                constraint.columns = followed(constraint.columns, f"the key {constraint.name}")
            elif isinstance(constraint, Check):
                used = constraint.condition.names & {*gone, *now}
                if used and used <= gone and not used - {min(used)}:
                    table.constraints.remove(constraint)
                else:
                    constraint.condition = followed_in(
                        constraint.condition, f"the CHECK {constraint.name}"
                    )
            else:
                parts = [p for p in constraint.parts if (p.column or "").lower() not in gone]
                if not parts:
                    table.constraints.remove(constraint)
                elif len(parts) < len(constraint.parts) and constraint.is_unique:
                    if server.is_mariadb:
                        raise Refused(f"the key {constraint.name} needs a column that is dropped")
                    narrowed.append(constraint)
                constraint.parts = [
                    p._replace(column=p.column and renamed.get(p.column.lower(), p.column))
                    for p in parts
                ]
        for child, key in self.children:
            if any(key is each for each in child.constraints):
                key.parent_columns = followed(key.parent_columns, f"a foreign key of {child.name}")
        for column in now.values():
            if column.formula:
                column.formula = followed_in(column.formula, f"the column {column.name}")
        return narrowed

    def _fill(self, column: Column) -> bool:
        """Gives it the values that it will have. Returns whether they may be new."""
        server, table, was = self.server, self.table, self.before.get(id(column))
        if column.formula:
            return not was or was.type != column.type
        if not was or (was.default, was.type) != (column.default, column.type):
            rules.probe_default(server, column)
        if not was:
            self._fill_new(column)
            return True
        if was.type != column.type:
            self.copies |= not _grows_in_place(server, was.type, column.type)
        if column.is_nullable and not was.is_nullable:
            server.lose(table, [column], "not_null")
        if column.is_serial and not was.is_serial:
            self.copies = True
            is_zero = None if "NO_AUTO_VALUE_ON_ZERO" in server.modes else f"{was.value} = 0"
            server.probe(
                Outcome.CHANGES, f"{column.name} is 0, and is given a number,", table, is_zero
            )
        column.value = rules.store(server, table, column, was)
        if column.value != was.value and was.type.collation == column.type.collation:
            server.lose(table, [column], "types")
        return column.value != was.value

    def _fill_new(self, column: Column) -> None:
        server, table = self.server, self.table
        if column.is_serial:
            table.read_from(table.rows("ROW_NUMBER() OVER () AS dq_serial"))
            column.value = f"{ROW}.dq_serial"
        elif column.default and column.default.startswith("("):
            if not server.is_mariadb and re.search(r"(?i)\b(uuid|rand|sysdate)", column.default):
                raise Refused("MySQL adds no column whose default a replica would not repeat")
            (value,) = table.with_computed(table.name.name, [column.default])
            column.origins = [origin for each in table.columns for origin in each.origins]
            given = Column(column.name, EXPRESSION, value=value, origins=column.origins)
            column.value = rules.store(server, table, column, given)
        else:
            default = column.default or ("NULL" if column.is_nullable else None)
            column.value = rules.typed(
                server, default or implicit_default(column.type), column.type
            )
            if not default and column.type.sort is Sort.MOMENT and server.is_strict:
                is_zero = "TRUE" if "NO_ZERO_DATE" in server.modes else None
                server.probe(Outcome.FAILS, f"{column.name} needs a default", table, is_zero)

    def _assert_still_linked(self) -> None:
        server, table = self.server, self.table
        own = [(table, key) for key in table.all(ForeignKey)]
        others = [(t, k) for t, k in self.children if t is not table and k in t.constraints]
        for child, key in [*own, *others]:
            is_new = any(key is each for each in self.added)
            names = [*(key.columns if child is table else ())]
            names += key.parent_columns if key.parent == table.name else ()
            now = [c for c in filter(None, map(table.find, names)) if id(c) in self.before]
            pairs = [] if is_new else [(self.before[id(column)], column) for column in now]
            counted = (
                [] if server.is_mariadb else [b for a, b in pairs if b.is_serial > a.is_serial]
            )
            retyped = [(a, b) for a, b in pairs if a.type != b.type or b in counted]
            if retyped and not server.checks_foreign_keys:
                raise Unjudged("it changes a foreign key's column while foreign_key_checks is off")
            is_required = any(a.is_nullable > b.is_nullable for a, b in pairs)
            if is_new or retyped or is_required or key.parent == table.name:
                rules.assert_linked(server, child, key, is_new)
            for a, b in retyped:
                if (
                    server.is_mariadb
                    or a.type == b.type
                    or not _grows_in_place(server, a.type, b.type)
                ):
                    raise Refused(f"{b.name} is in the foreign key {key.name}; drop that first")
            if self.copies and any(a.name != b.name for a, b in pairs):
                raise Refused(f"a column of {key.name} must be renamed in a statement of its own")

    def _must_copy(self) -> bool:
        # A primary key is exchanged in place.
        is_left_without = self.drops_primary_key and not self.table.named(PRIMARY, Key)
        return (
            self.copies
            or is_left_without
            or any(
                (isinstance(each, Check) and each.is_enforced)
                or (isinstance(each, ForeignKey) and self.server.checks_foreign_keys)
                for each in self.added
            )
        )

    def _judge_the_copy(self) -> None:
        server, table = self.server, self.table
        is_online = self.algorithm not in {"default", "copy"} or self.lock == "none"
        if is_online and (self.copies or self.algorithm == "copy"):
            if server.is_mariadb:
                raise Unjudged("dq does not know if MariaDB can do this while the table is written")
            raise Refused("it needs ALGORITHM=COPY, which blocks writes")
        if self.algorithm == "instant" and self.lock != "default" and not server.is_mariadb:
            raise Refused("ALGORITHM=INSTANT takes no LOCK")
        if self.algorithm in {"instant", "nocopy"} and self.added:
            raise Unjudged(f"dq does not know if this can be done with ALGORITHM={self.algorithm}")
        if not (server.is_strict and (self.copies or self.algorithm == "copy")):
            return
        for column in table.columns:
            was = self.before.get(id(column))
            if was and was.type == column.type and column.type.sort is Sort.MOMENT:
                words = f"{column.name} is a zero date, which stops the table's copy,"
                server.probe(
                    Outcome.FAILS, words, table, zero_dates(column.value, server.modes), column
                )


def rename_table(server: Server, table: Table, name: TableName) -> None:
    if name != table.name and server.find(name):
        raise Refused(f"there is a table {name} already")
    for _, key in list(server.children(table)):
        key.parent = name
    for constraint in table.constraints:
        for kind in ("ibfk", "chk"):
            if (constraint.name or "").startswith(start := f"{table.name.name}_{kind}_"):
                constraint.name = f"{name.name}_{kind}_{str(constraint.name).removeprefix(start)}"
    server.lose(table, [None])
    server.tables[table.name] = None
    server.tables[name], table.name = table, name


def _grows_in_place(server: Server, old: Type, new: Type) -> bool:
    if old.members and new == replace(old, members=new.members):
        return new.members[: len(old.members)] == old.members
    if old.name != "varchar" or new != replace(old, size=new.size) or new.size < old.size:
        return False
    # From 256 bytes on, a value's length takes two.
    most = server.charsets[old.charset][1]
    return (old.size * most < 256) == (new.size * most < 256)
