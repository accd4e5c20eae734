"""The columns that the user named on the command line."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from dq.db.table import Table
from dq.model.errors import DqError, did_you_mean


@dataclass(frozen=True)
class Choices:
    """One table's columns and JSON fields, spelled as the table spells them."""

    excluded: list[str] = field(default_factory=list)
    not_null: list[str] = field(default_factory=list)

    def excludes(self, name: str) -> bool:
        return name in self.excluded

    def excludes_field(self, name: str) -> bool:
        return any(f"{name}.".startswith(f"{excluded}.") for excluded in self.excluded)


def choose(
    tables: dict[str, Table], exclude: Iterable[str], not_null: Iterable[str]
) -> dict[str, Choices]:
    choices = {name: Choices() for name in tables}
    for table, name in _columns(tables, exclude, "--exclude"):
        choices[table].excluded.append(name)
    for table, name in _columns(tables, not_null, "--not-null"):
        if choices[table].excludes_field(name):
            raise DqError(f"{table}.{name} is named by both --exclude and --not-null")
        choices[table].not_null.append(name)
    return choices


def _columns(
    tables: dict[str, Table], typed: Iterable[str], option: str
) -> Iterable[tuple[str, str]]:
    """COLUMN stands for that column of every table that has it, and TABLE.COLUMN for one."""
    for name in typed:
        if found := [(key, column) for key in tables if (column := _column(tables[key], name))]:
            yield from found
        elif "," in name:
            yield from _columns(tables, filter(None, map(str.strip, name.split(","))), option)
        else:
            raise _unknown([*tables.values()], name, option)


def _column(table: Table, typed: str) -> str | None:
    for name in (typed, typed.removeprefix(f"{table.name}.")):
        try:
            return table.column(name).name
        except DqError:
            continue
    return None


def _unknown(tables: list[Table], typed: str, option: str) -> DqError:
    named = [table for table in tables if typed.startswith(f"{table.name}.")]
    columns = {table.name: [column.name for column in table.declared] for table in named or tables}
    known = [name for names in columns.values() for name in names]
    hint = did_you_mean(typed.removeprefix(f"{named[0].name}.") if named else typed, known)
    lines = [f"{option}: there is no column {typed!r}{hint if hint.endswith('?') else ''}"]
    lines += [f"  {table} has {', '.join(names)}" for table, names in columns.items()]
    return DqError("\n".join(lines))
