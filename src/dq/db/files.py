"""A folder of files, each copied to a temporary SQLite table when a check first needs it.

The table holds values, so that the user's SQL compares numbers as numbers. A second table beside
it holds their text, which is what patterns, lengths and formats are about.
"""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from dq.db.column import Column, Sql
from dq.db.errors import QueryError
from dq.db.row_encoding import Cell, Form
from dq.db.schema import Declared, Family
from dq.db.sqlite.column import SqliteColumn
from dq.db.sqlite.row_encoding import SqliteRowEncoder
from dq.db.sqlite.session import ROW_ID
from dq.db.sqlite.snapshot import SqliteSnapshot
from dq.db.table import Table
from dq.db.users_sql import UsersSql
from dq.files import SUFFIXES, open_table
from dq.files.delimited import Delimited
from dq.files.errors import BadFile
from dq.files.inference import InferredColumn, InferredType
from dq.files.table import FileTable
from dq.files.text import split_name
from dq.model.cells import SHOWN_LENGTH, bytes_of
from dq.model.errors import DqError
from dq.model.scales import Scale
from dq.project.sources import Source
from dq.project.suites import Neighbour, Suite
from dq.project.suites.file_options import FileOptions

_SCALES = {
    InferredType.NUMBERS: Scale.NUMBER,
    InferredType.TRUTHS: Scale.NUMBER,
    InferredType.DATES: Scale.MOMENT,
}
_FORMS = {Scale.NUMBER: {Form.NUMBER}, Scale.MOMENT: {Form.MOMENT, Form.INSTANT}}


@dataclass(frozen=True, kw_only=True)
class _Interpreted(Declared):
    """A column whose stored values are not the file's text."""

    texts: sa.ColumnClause[Any]
    scale: Scale
    is_exact: bool
    doubt: str | None


class _Nested(Declared):
    """Text that the file holds as objects and arrays."""


class FileColumn(SqliteColumn):
    @property
    def holds_json(self) -> bool:
        return isinstance(self.declared, _Nested)

    @property
    def natural_scale(self) -> Scale:
        return self.declared.scale if isinstance(self.declared, _Interpreted) else self.scale

    @property
    def text(self) -> Sql:
        if self.path or not isinstance(self.declared, _Interpreted):
            return super().text
        texts: Any = self.declared.texts
        of_row = sa.select(texts).where(texts.table.c[ROW_ID] == self.stored.table.c[ROW_ID])
        return sa.case((self.present, of_row.correlate_except(texts.table).scalar_subquery()))

    @property
    def shown(self) -> Sql:
        return self.text_up_to(SHOWN_LENGTH) if self.family is Family.TEXT else super().shown

    @property
    def _unquoted(self) -> Sql:
        return self.text if isinstance(self.declared, _Interpreted) else super()._unquoted

    def _on(self, scale: Scale) -> Sql:
        declared = self.declared
        if isinstance(declared, _Interpreted) and scale is declared.scale and not self.path:
            if declared.doubt:
                raise DqError(declared.doubt)
            if declared.is_exact:
                return SqliteColumn(self.name, self.stored, declared)._on(scale)
        return super()._on(scale)


class _FileRowEncoder(SqliteRowEncoder):
    @property
    def parts(self) -> list[Sql]:
        return [self._part(cell) for cell in self.cells]

    def _part(self, cell: Cell) -> Sql:
        column, declared = cell.column, cell.column.declared
        if not isinstance(declared, _Interpreted):
            return column.stored
        if cell.form not in _FORMS[declared.scale]:
            return column.text
        if declared.doubt:
            raise DqError(declared.doubt)
        return column.stored if declared.is_exact else column.text

    def _raw(self, value: Any) -> bytes:
        return bytes_of(str(value))


class _Table(Table):
    @cached_property
    def keys(self) -> list[Column]:
        taken = any(column.name.lower() == "line" for column in self.declared)
        return [replace(self.column(ROW_ID), name="line of the file" if taken else "line")]


class Files(SqliteSnapshot):
    row_encoder = _FileRowEncoder
    tracks_changes = False

    def __init__(self, source: Source, suite: Suite | None, neighbour: Neighbour) -> None:
        assert source.path
        if not source.path.is_dir():
            raise QueryError(f"there is no folder at {source.path}")
        self._folder, self._suite, self._neighbour = source.path, suite, neighbour
        self._tables: dict[Path, Table] = {}
        self._like: Table | None = None
        # With no name, SQLite keeps the database in a file that is gone when the process is.
        self._store = sqlite3.connect("")
        self._open(self._store, source.timeout)

    def begin(self) -> None:
        """The copies are the snapshot."""

    @contextmanager
    def streaming(
        self, query: sa.Executable | str, at_a_time: int = 1000
    ) -> Iterator[sa.CursorResult[Any]]:
        """Copies the files that the user's SQL names, as SQLite finds them missing."""
        with ExitStack() as stack:
            while True:
                try:
                    result = stack.enter_context(super().streaming(query, at_a_time))
                    break
                except QueryError as error:
                    missing, copied = re.match("no such table: (.*)", str(error)), len(self._tables)
                    if not missing or not self.table(missing[1]) or copied == len(self._tables):
                        raise
            yield result

    def describe(self, name: str, schema: str | None) -> Table | None:
        wanted = name.casefold()
        paths = [
            p for p in self._paths() if wanted in {split_name(p)[0].casefold(), p.name.casefold()}
        ]
        if schema or not paths:
            return None
        path, *others = paths
        if others:
            raise DqError(f"both {path.name} and {others[0].name} are the table {name}; keep one")
        if path not in self._tables:
            try:
                self._tables[path] = self._copy(path, name)
            except BadFile as error:
                raise DqError(f"{path.name} cannot be read: {error}") from None
            except sqlite3.Error as error:
                raise DqError(f"{path.name} could not be copied to be checked: {error}") from None
        return self._tables[path]

    def incarnation(self, table: Table) -> str:
        return str([(path.name, path.stat().st_mtime_ns) for path in self._tables])

    def whereabouts(self, table: Table) -> object:
        return next(path.resolve() for path, copied in self._tables.items() if copied is table)

    def table_like(self, name: str, other: Table) -> Table:
        self._like = other
        return self.table(name)

    def table_names(self) -> Iterable[str]:
        return [split_name(path)[0] for path in self._paths()]

    def for_pasting(self, query: str) -> None:
        """A file has no client to paste a query into."""

    def _paths(self) -> list[Path]:
        # Excel keeps a ~$ file beside a workbook that is open.
        visible = (p for p in self._folder.glob("*") if not p.name.startswith((".", "~$")))
        return sorted(path for path in visible if split_name(path)[1].lower() in SUFFIXES)

    def _copy(self, path: Path, name: str) -> Table:
        self.deadline = float("inf")
        # A file is read as its own suite says, whichever suite refers to it.
        suite = self._suite if self._suite and name == self._suite.table else self._neighbour(name)
        options, expected = (suite.file, suite.checked_columns) if suite else (FileOptions(), [])
        if self._like:
            kept = [c.name for c in self._like.declared if c.family in {Family.TEXT, Family.BINARY}]
            options = options.model_copy(update={"text_columns": [*options.text_columns, *kept]})
            expected = [*expected, *self._like.fields]
        file = open_table(path, options, expected)
        # Or else the first row would pass for names, and its values would reach the alerts.
        if expected and isinstance(file, Delimited) and not set(expected) & set(file.names):
            raise BadFile(f"no header names a column that is checked, such as {expected[0]}")
        columns = _survey(file)
        texts = f"dq_texts_{len(self._tables)}"
        self._fill(name, texts, file, columns)
        file.file.assert_unchanged()
        if self._like and not file.has_empty_text:
            self._empty_as_a_load_would(name, self._like, file.names)
        for column in columns:
            if column.doubt and self._suite and self._suite.names_in_sql(column.name):
                raise BadFile(column.doubt)
            if (
                column.may_be_numbers
                and self._suite
                and any(UsersSql(s, "sqlite").compares(column.name) for s in self._suite.sql)
            ):
                raise BadFile(
                    f"column {column.name} is text, for a leading 0 or +, and SQL compares it; "
                    f"write CAST({column.name} AS REAL) for its numbers, or list it in "
                    "`text_columns` under `file` in the suite"
                )
        side = sa.table(
            texts, sa.column(ROW_ID), *(sa.column(f"c{n}") for n in range(len(columns)))
        )
        declared = [
            _declared(column, side.c[f"c{n}"], file.holds_json(n))
            for n, column in enumerate(columns)
        ]
        return _Table(name, None, declared, [], FileColumn, row_id=ROW_ID)

    def _fill(self, name: str, texts: str, file: FileTable, columns: list[InferredColumn]) -> None:
        interpreted = [
            n for n, column in enumerate(columns) if column.holds is not InferredType.TEXT
        ]
        values = {
            self.quoted(c.name, None): "numeric" if _SCALES.get(c.holds) is Scale.NUMBER else "text"
            for c in columns
        }
        insert_values = self._create(self.quoted(name, None), values)
        insert_texts = self._create(texts, {f"c{n}": "text" for n in interpreted or [0]})
        for batch in file.chunks():
            self.raise_if_ended()
            if batch.rows:
                read = [column.read(batch.column(n)) for n, column in enumerate(columns)]
                for insert, cells in (
                    (insert_values, [values for values, _ in read]),
                    (insert_texts, [read[n][1] for n in interpreted]),
                ):
                    if cells:
                        self._store.executemany(insert, zip(batch.lines, *cells, strict=True))
        self._store.commit()

    def _empty_as_a_load_would(self, name: str, like: Table, names: list[str]) -> None:
        """An empty cell is empty text where the other table can hold no NULL."""
        for column in like.declared:
            if column.name in names and column.holds_empty_text and not column.nullable:
                quoted = self.quoted(column.name)
                self._store.execute(
                    f"UPDATE {self.quoted(name)} SET {quoted} = '' WHERE {quoted} IS NULL"
                )

    def _create(self, table: str, types: dict[str, str]) -> str:
        """Returns the statement that inserts a row, its line first."""
        self._store.execute(f"DROP TABLE IF EXISTS {table}")
        self._store.execute(f"CREATE TABLE {table} ({', '.join(map(' '.join, types.items()))})")
        return f"INSERT INTO {table} ({ROW_ID}, {', '.join(types)}) VALUES (?{', ?' * len(types)})"


def _survey(file: FileTable) -> list[InferredColumn]:
    columns = [InferredColumn(file, position) for position in range(len(file.names))]
    for batch in file.chunks():
        if batch.broken:
            raise BadFile(f"line {batch.broken[0].line} {batch.broken[0].cause}")
        for position, column in enumerate(columns):
            column.survey(batch.column(position))
    return columns


def _declared(column: InferredColumn, texts: sa.ColumnClause[Any], is_nested: bool) -> Declared:
    if column.holds is InferredType.TEXT:
        return (_Nested if is_nested else Declared)(column.name, "text", Family.TEXT)
    kind = {InferredType.NUMBERS: Family.EXACT, InferredType.DATES: Family.DATETIME}.get(
        column.holds, Family.TEXT
    )
    return _Interpreted(
        column.name,
        column.type,
        Family.TEXT if column.has_strays or column.has_long_numbers else kind,
        texts=texts,
        scale=_SCALES[column.holds],
        is_exact=not column.has_long_numbers,
        doubt=column.doubt,
    )
