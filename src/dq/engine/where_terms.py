"""What a check's `where` says of a group with no rows. One that it leaves out is not gone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import sqlalchemy as sa

from dq.checks.base.scope import ONE, Scope, users_condition
from dq.db.column import Column, Sql
from dq.db.errors import QueryError
from dq.db.schema import Family
from dq.db.users_sql import UsersSql
from dq.model.row_ids import RowId, fields_of, is_hidden

_SPELLED_AS_STORED = {Family.TEXT, Family.EXACT, Family.DATE}


def is_ruled_out(scope: Scope, by: Sequence[Column], group: RowId) -> bool:
    """By the group's own values, as `store <> 'south'` does."""
    table = scope.batch.table
    columns = [c for c in by if c.family in _SPELLED_AS_STORED and not c.path]
    names = {column.name for column in columns}
    terms = [t for t in _terms(scope) if set() < set(t.columns_among(table.fields)) <= names]
    if not terms or is_hidden(group):
        return False
    values = {name.lower(): value for name, value in fields_of(group).items()}
    # The table's own columns lend the values their types and collations.
    typed = sa.select(*(column.stored for column in columns)).where(sa.false())
    literals = (scope.db.as_typed(_literal(values[column.name.lower()])) for column in columns)
    row = sa.union_all(typed, sa.select(*map(sa.literal_column, literals))).subquery(table.name)
    # A server would push a WHERE down to the bare literals.
    is_taken = sa.case((sa.and_(*_conditions(terms)), ONE))
    # A term that cannot be read apart from the table rules nothing out.
    with suppress(QueryError):
        return not scope.db.rows(sa.select(is_taken).select_from(row))[0][0]
    return False


def lasting_terms(scope: Scope) -> list[Sql]:
    """Those that say the same of a row on any day."""
    undated = [name for name in scope.batch.table.fields if name not in scope.dated_by]
    return _conditions([t for t in _terms(scope) if t.depends_only_on(undated, [])])


def _terms(scope: Scope) -> Iterator[UsersSql]:
    for where in filter(None, (scope.batch.where, scope.where)):
        for term in UsersSql.on(scope.db.connection, where).conjuncts:
            yield UsersSql.on(scope.db.connection, term)


def _conditions(terms: Sequence[UsersSql]) -> list[Sql]:
    return [condition for term in terms for condition in users_condition(term.text)]


def _literal(value: object) -> Sql:
    return sa.null() if value is None else sa.literal(value)
