"""Where a user's SQL names one table, or one of its columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from dq.db.users_sql import stored_tables


@dataclass(frozen=True)
class Mentions:
    tree: exp.Expr
    is_the_table: Callable[[exp.Table], bool]
    is_on_the_table: bool
    """It is a condition on that table's rows."""

    def of_table(self, name: str) -> Iterator[exp.Identifier]:
        tables = list(filter(self.is_the_table, stored_tables(self.tree)))
        yield from (table.this for table in tables)
        for column in self.tree.find_all(exp.Column):
            if column.table.lower() == name.lower():
                source = _source_called(column)
                is_ours = any(source is table and not table.alias for table in tables)
                if is_ours or (not source and self.is_on_the_table):
                    yield column.args["table"]

    def of_column(
        self, name: str, has_such_column: Callable[[exp.Table], bool]
    ) -> Iterator[exp.Identifier]:
        """`has_such_column` says whether another table has a column of that name."""

        def is_ours(column: exp.Column) -> bool | None:
            if column.table:
                source = _source_called(column)
                return given_by(source) if source else self.is_on_the_table
            if _is_alias(column):
                return False
            if union := _sorted_union(column):
                return selected_by(union)
            for sources in _sources_around(column):
                if (found := among(sources)) is not None:
                    return found
            return self.is_on_the_table

        def among(sources: list[exp.Expr]) -> bool | None:
            """None if none of them has such a column."""
            found = {given_by(source) for source in sources} - {None}
            return any(found) if found else None

        def given_by(source: exp.Expr) -> bool | None:
            listed = [each.lower() for each in source.alias_column_names]
            if listed or isinstance(source.this, exp.Func):
                return False if name.lower() in listed else None
            if not isinstance(source, exp.Table):
                return selected_by(source.this)
            if not any(source is each for each in stored_tables(self.tree)):
                ctes = self.tree.find_all(exp.CTE)
                return given_by(next(c for c in ctes if c.alias.lower() == source.name.lower()))
            return self.is_the_table(source) or (False if has_such_column(source) else None)

        def selected_by(query: exp.Expr) -> bool | None:
            while isinstance(query, exp.SetOperation | exp.Subquery):
                query = query.this
            for each in query.expressions if isinstance(query, exp.Select) else ():
                if each.is_star:
                    is_one = isinstance(each, exp.Column)
                    sources = [_source_called(each)] if is_one else _sources(query)
                    if (found := among(list(filter(None, sources)))) is not None:
                        return found
                elif each.alias_or_name.lower() == name.lower():
                    return isinstance(each, exp.Column) and is_ours(each)
            return None

        named = (c for c in self.tree.find_all(exp.Column) if c.name.lower() == name.lower())
        return (column.this for column in named if is_ours(column))


def _sources(query: exp.Expr) -> list[exp.Expr]:
    """The tables and subqueries of its FROM, also those of joins in brackets."""
    clauses = query.find_all(exp.From, exp.Join)
    sources = [each.this for each in clauses if each.parent_select is query]
    return [each.unnest() if isinstance(each.unnest(), exp.Table) else each for each in sources]


def _sources_around(node: exp.Expr) -> Iterator[list[exp.Expr]]:
    """From the innermost query outwards. One in a FROM or a WITH does not see those beside it."""
    is_hidden = False
    while parent := node.parent:
        is_source = isinstance(parent, exp.From | exp.Join) and node.arg_key == "this"
        is_hidden |= isinstance(parent, exp.With) or (is_source and isinstance(node, exp.Subquery))
        if isinstance(parent, exp.Select):
            yield [] if is_hidden else _sources(parent)
            is_hidden = False
        node = parent


def _source_called(column: exp.Expr) -> exp.Expr | None:
    sources = (source for each in _sources_around(column) for source in each)
    return next(
        (s for s in sources if s.alias_or_name.lower() == column.text("table").lower()), None
    )


def _is_alias(column: exp.Column) -> bool:
    clause = column.find_ancestor(exp.Order, exp.Having, exp.Select)
    if not (isinstance(clause, exp.Order | exp.Having) and isinstance(clause.parent, exp.Select)):
        return False
    is_summed = (call := column.find_ancestor(exp.AggFunc)) and call.parent_select is clause.parent
    return not is_summed and column.name.lower() in (e.alias.lower() for e in clause.parent.selects)


def _sorted_union(column: exp.Column) -> exp.Expr | None:
    holder = column.find_ancestor(exp.SetOperation, exp.Select)
    return holder if isinstance(holder, exp.SetOperation) else None
