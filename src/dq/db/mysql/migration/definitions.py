"""Columns and constraints, as CREATE TABLE and ALTER TABLE spell them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dq.db.mysql.migration.script import Tokens
from dq.db.mysql.migration.types import Type
from dq.model.results import Origin

Collate = Callable[[str | None, str | None], str | None]
"""The collation that a character set and a collation stand for, if either is given."""

PRIMARY = "PRIMARY"
_CHARSET = ("CHARACTER SET", "CHARSET")
_ACTIONS = ("RESTRICT", "NO ACTION", "CASCADE", "SET NULL")
_CONSTRAINTS = ("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK")
_INDEXES = ("KEY", "INDEX", "FULLTEXT", "SPATIAL")


class TableName(NamedTuple):
    schema: str | None
    name: str

    def __str__(self) -> str:
        return ".".join(filter(None, self))


@dataclass
class Column:
    name: str
    type: Type
    is_nullable: bool = True
    default: str | None = None
    is_serial: bool = False
    is_stamped: bool = False
    """It is set to the time whenever its row changes."""
    formula: Tokens | None = None
    value: str = "NULL"
    """In SQL, on a row of its table's source."""
    origins: list[Origin] = field(default_factory=list)
    """The stored columns that its values are made of."""
    stored_as: str | None = None
    """Its name today, if it is there today."""


class Part(NamedTuple):
    """Of an index."""

    column: str | None
    prefix: int | None = None
    expression: Tokens | None = None

    def of(self, value: str) -> str:
        """As much of it as the key holds."""
        return f"LEFT({value}, {self.prefix})" if self.prefix else value


@dataclass
class Key:
    name: str | None
    parts: list[Part]
    kind: str
    """PRIMARY, UNIQUE, INDEX, FULLTEXT or SPATIAL."""
    is_implied: bool = False
    """The server made it for a foreign key, and drops it once another will do."""

    @property
    def columns(self) -> list[str]:
        return [part.column for part in self.parts if part.column]

    @property
    def is_unique(self) -> bool:
        return self.kind in {PRIMARY, "UNIQUE"}

    def starts_with(self, columns: list[str]) -> bool:
        start = [(p.column or "").lower() for p in self.parts[: len(columns)] if not p.prefix]
        return start == [name.lower() for name in columns] and self.kind != "FULLTEXT"


@dataclass
class ForeignKey:
    name: str | None
    columns: list[str]
    parent: TableName
    parent_columns: list[str]
    on_delete: str = "RESTRICT"
    on_update: str = "RESTRICT"


@dataclass
class Check:
    name: str | None
    condition: Tokens
    is_enforced: bool = True
    column: str | None = None
    """In whose definition it stands."""


Constraint = Key | ForeignKey | Check


def read_table_name(tokens: Tokens, database: str | None) -> TableName:
    first = tokens.name()
    if tokens.take("."):
        return TableName(None if first == database else first, tokens.name())
    return TableName(None, first)


def is_constraint(tokens: Tokens) -> bool:
    return bool(tokens.sees(*_CONSTRAINTS, *_INDEXES))


def read_column(
    tokens: Tokens, collate: Collate, table_collation: str, database: str | None
) -> tuple[Column, list[Constraint]]:
    name = tokens.name()
    is_serial = bool(tokens.take("SERIAL"))
    column = Column(name, Type("bigint", is_unsigned=True) if is_serial else Type.read(tokens))
    constraints: list[Constraint] = [Key(None, [Part(name)], "UNIQUE")] if is_serial else []
    column.is_serial, column.is_nullable = is_serial, not is_serial
    charset = collation = is_binary = None
    while tokens and not tokens.sees("FIRST", "AFTER"):
        if tokens.take(*_CHARSET):
            charset = tokens.setting()
        elif tokens.take("COLLATE"):
            collation = tokens.setting()
        elif tokens.take("BINARY"):
            is_binary = True
        elif tokens.take("PRIMARY KEY", "KEY"):
            constraints.append(Key(PRIMARY, [Part(name)], PRIMARY))
        elif tokens.take("UNIQUE KEY", "UNIQUE"):
            constraints.append(Key(None, [Part(name)], "UNIQUE"))
        elif tokens.sees("CONSTRAINT", "CHECK"):
            constraints.append(replace(_read_check(tokens, _read_symbol(tokens)), column=name))
        elif tokens.sees("REFERENCES"):
            constraints.append(_read_reference(tokens, None, [name], database))
        else:
            _read_attribute(tokens, column)
    if column.type.has_collation:
        collation = collate(charset, collation) or table_collation
        collation = f"{collation.partition('_')[0]}_bin" if is_binary else collation
        column.type = replace(column.type, collation=collation)
    return column, constraints


def _read_attribute(tokens: Tokens, column: Column) -> None:
    if said := tokens.take("NOT NULL", "NULL"):
        column.is_nullable = said == "NULL"
    elif tokens.take("DEFAULT"):
        value = read_value(tokens)
        is_bits = column.type.is_number and value.lower().startswith(("b'", "x'", "0b", "0x"))
        column.default = f"{value} + 0" if is_bits else value
    elif tokens.take("ON UPDATE"):
        column.is_stamped = bool(read_value(tokens))
    elif tokens.take("COMMENT", "SRID", "COLUMN_FORMAT", "STORAGE"):
        read_value(tokens)
    elif tokens.take("AUTO_INCREMENT"):
        column.is_serial, column.is_nullable = True, False
    elif tokens.take("GENERATED ALWAYS AS", "AS"):
        column.formula = tokens.group()
    else:
        tokens.expect("VIRTUAL", "STORED", "PERSISTENT", "VISIBLE", "INVISIBLE")


def read_value(tokens: Tokens) -> str:
    """A literal, a call, or an expression in brackets."""
    if tokens.sees("("):
        return f"({tokens.group().text})"
    value = (tokens.take("-", "+", ".") or "") + tokens.next("word", "number", "string").text
    if tokens.sees("("):
        return f"{value}({tokens.group().text})"
    # As in b'1' and _utf8mb4'a'.
    return value + tokens.next().text if tokens.is_at("string") else value


def read_constraint(tokens: Tokens, database: str | None) -> Constraint:
    name = _read_symbol(tokens)
    if tokens.sees("CHECK"):
        return _read_check(tokens, name)
    if tokens.take("FOREIGN KEY"):
        index = None if tokens.sees("(") else tokens.name()
        return _read_reference(tokens, name or index, tokens.group().each(Tokens.name), database)
    kind = tokens.expect("PRIMARY KEY", "UNIQUE", *_INDEXES).split()[0].replace("KEY", "INDEX")
    tokens.take("KEY", "INDEX")
    name = name if tokens.sees("(", "USING") else tokens.name()
    return read_key(tokens, PRIMARY if kind == PRIMARY else name, kind)


def read_key(tokens: Tokens, name: str | None, kind: str) -> Key:
    """From its columns on."""
    if tokens.take("USING"):
        tokens.next()
    key = Key(name, list(map(_read_part, tokens.group().parts())), kind)
    while True:
        if tokens.take("USING", "COMMENT", "KEY_BLOCK_SIZE", "WITH PARSER"):
            tokens.setting()
        elif not tokens.take("VISIBLE", "INVISIBLE", "NOT IGNORED", "IGNORED"):
            return key


def _read_part(tokens: Tokens) -> Part:
    if tokens.sees("("):
        part = Part(None, expression=tokens.group())
    else:
        name = tokens.name()
        part = Part(name, int(tokens.group().next("number").text) if tokens.sees("(") else None)
    tokens.take("ASC", "DESC")
    tokens.end()
    return part


def _read_symbol(tokens: Tokens) -> str | None:
    return tokens.name() if tokens.take("CONSTRAINT") and not tokens.sees(*_CONSTRAINTS) else None


def _read_check(tokens: Tokens, name: str | None) -> Check:
    tokens.expect("CHECK")
    return Check(name, tokens.group(), tokens.take("NOT ENFORCED", "ENFORCED") != "NOT ENFORCED")


def _read_reference(
    tokens: Tokens, name: str | None, columns: list[str], database: str | None
) -> ForeignKey:
    tokens.expect("REFERENCES")
    parent = read_table_name(tokens, database)
    key = ForeignKey(name, columns, parent, tokens.group().each(Tokens.name))
    while event := tokens.take("ON DELETE", "ON UPDATE"):
        setattr(key, event.lower().replace(" ", "_"), tokens.expect(*_ACTIONS))
    return key
