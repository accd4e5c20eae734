"""A bounded sample of a check's bad rows and good ones, taken evenly from all of the table."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import sqlalchemy as sa

from dq.bad_rows.listing import Listing, Row
from dq.bad_rows.why import Sample
from dq.checks.base.common import not_ignored
from dq.checks.base.identity import lasting_key
from dq.checks.queries import QUERY
from dq.db.column import Column, Sql
from dq.db.lineage import derived_columns
from dq.db.schema import Family
from dq.db.users_sql import UsersSql
from dq.model.cells import plain
from dq.model.errors import DqError
from dq.model.exact_json import from_json, to_json
from dq.model.marks import overlap
from dq.model.scales import Scale, as_number
from dq.privacy.redacted import RedactedRow
from dq.privacy.redaction import redact_unusual, row_redactor

T = TypeVar("T")
Describe = Callable[[Sequence[Column], Row], RedactedRow]

MAX_BAD, MAX_GOOD = 2000, 5000
_LONGEST_DOCUMENT = 20_000
_LONGEST_VALUE = 100
_FIELDS_OF_A_DOCUMENT = 100


def sample_of(found: Listing) -> Sample:
    table, policy, count = (
        found.scope.batch.table,
        found.scope.batch.policy,
        found.finding.bad_count,
    )
    unusual = redact_unusual(found.finding.unusual, found.scope.arguments, policy)
    if not count:
        return Sample([], [], 0, unusual=unusual)
    columns, describe = found.columns, _describer(found)
    keys = [key.name for key in table.keys]
    if found.query:
        return replace(_of_query(found, columns, describe), keys=keys)
    cells = [_cell(column) for column in columns]
    # Accepted rows are told by going through all. There are not many, or none would be accepted.
    some = _about(found, MAX_BAD, count) if found.are_all_wanted else []
    bad, seen = _drawn(describe(columns, row) for row in found.of_table(cells, *some))
    others = found.others(cells, *_checked(found), *_about(found, MAX_GOOD, _good(found)))
    good = [describe(columns, row) for row in others]
    return Sample(bad, good, count if some else seen, keys, unusual)


def _drawn(rows: Iterable[T]) -> tuple[list[T], int]:
    """At most `MAX_BAD`, each as likely as any other, and how many there were."""
    chance, kept, count = random.Random(0), [], 0
    for count, row in enumerate(rows, 1):
        if count <= MAX_BAD:
            kept.append(row)
        elif (place := chance.randrange(count)) < MAX_BAD:
            kept[place] = row
    return kept, count


def _of_query(found: Listing, columns: list[Column], describe: Describe) -> Sample:
    """Finds the query's rows in the table: by its key, or else by all of their cells."""
    scope, table = found.scope, found.scope.batch.table
    # Of a table that is joined to itself, the first mention counts.
    places = {
        origins[0].column: place
        for place, (name, origins) in reversed(list(enumerate(found.query_columns(verbatim=True))))
        if origins and origins[0].table == table.name
        if origins[1:] == [] or origins[0].column.lower() == name.lower()
    }
    names = [key.name for key in lasting_key(table)] or list(table.fields)
    if not places.keys() >= set(names):
        raise DqError(
            f"the query's rows cannot be found in {table.name}, to compare them with the others; "
            f"have it select {', '.join(names)}"
        )
    stored = [table.sql.c[name] for name in names]
    is_whole = len(names) == len(table.fields)
    cells = [] if is_whole else [_cell(column) for column in columns]
    if is_whole:
        columns = [table.column(name) for name in names]

    def identity(row: Row) -> str:
        return to_json(plain(list(row[: len(names)]), whole=True))

    some = scope.select(*stored, *cells).where(*_about(found, MAX_GOOD, _good(found)))
    good = {identity(row): describe(columns, row[-len(columns) :]) for row in found.streamed(some)}

    def wanted() -> Iterator[Row]:
        for row, is_wanted in found.of_query():
            key = tuple(row[places[name]] for name in names)
            good.pop(identity(key), None)
            if is_wanted:
                yield key

    bad, count = _drawn(wanted())
    if bad and not is_whole:
        bad = scope.db.rows(scope.select(*cells).where(sa.tuple_(*stored).in_(bad)))
    return Sample([describe(columns, row) for row in bad], list(good.values()), count)


def _about(found: Listing, wanted: int, among: int) -> list[Sql]:
    return [found.scope.db.by_chance(wanted / among)] if among > wanted else []


def _good(found: Listing) -> int:
    finding = found.finding
    if found.query:
        return finding.row_count or 0
    return (finding.checked_count or finding.row_count or 0) - finding.bad_count


def _checked(found: Listing) -> list[Sql]:
    """A row that the check passes over, such as one with a NULL, is neither good nor bad."""
    scope, finding = found.scope, found.finding
    if finding.checked_count == finding.row_count or not scope.columns:
        return []
    if "ignore_row_if" in scope.arguments:
        return [not_ignored(scope)]
    return [column.present for column in scope.columns]


def _cell(column: Column) -> Sql:
    return column.text_up_to(_LONGEST_DOCUMENT) if column.family is Family.JSON else column.shown


def _describer(found: Listing) -> Describe:
    """Rows by their columns and JSON fields, less those that are sensitive or are the check's."""
    scope, table = found.scope, found.scope.batch.table
    checked = [column.name for column in scope.columns or scope.in_condition]
    if found.query:
        written = scope.arguments[QUERY].replace("{batch}", "dq_batch")
        checked += UsersSql.on(scope.db.connection, written).tested_columns
    if suspects := found.finding.suspects:
        checked += [*suspects.columns, *suspects.aged]
    # What is made of a checked column gives it away.
    checked += [
        name
        for name, origins in derived_columns(scope.db, table).items()
        if any(o.table == table.name and overlap(o.column, c) for o in origins for c in checked)
    ]
    redacted = row_redactor(scope.batch.policy)

    @cache
    def is_checked(name: str) -> bool:
        return any(overlap(name, column) for column in checked)

    def describe(columns: Sequence[Column], row: Row) -> RedactedRow:
        pairs = (pair for c, cell in zip(columns, row, strict=True) for pair in _values(c, cell))
        return redacted(pair for pair in pairs if not is_checked(pair[0]))

    return describe


def _values(column: Column, cell: Any) -> Iterable[tuple[str, Any]]:
    value = plain(cell, whole=True)
    if isinstance(value, str) and column.scale is Scale.NUMBER:
        value = value if (number := as_number(value)) is None else number
    elif isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            value = from_json(value, object)
    return islice(_leaves(column.name, value), _FIELDS_OF_A_DOCUMENT)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}", inner)
    elif value is not None:
        value = to_json(value) if isinstance(value, list) else value
        is_long = isinstance(value, str) and len(value) > _LONGEST_VALUE
        yield name, f"{value[:_LONGEST_VALUE]}…" if is_long else value
