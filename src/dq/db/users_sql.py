"""Which tables and columns a user's SQL names. sqlglot is slow to import, so that waits."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import sqlalchemy as sa

if TYPE_CHECKING:
    from sqlglot import exp

_SQLGLOT_NAMES = {"mariadb": "mysql", "postgresql": "postgres", "mssql": "tsql"}
# The server runs what is in these comments, and sqlglot skips it.
_RUN_COMMENT = re.compile(r"/\*M?!")

# It would quote the SQL that it gives up on.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


class TableName(NamedTuple):
    schema: str | None
    name: str


@dataclass(frozen=True)
class UsersSql:
    """A query, a condition or a view's definition. An answer of None: it could not be parsed."""

    text: str
    dialect: str = "mysql"
    ansi_quotes: bool = False
    backslash_escapes: bool = True

    @classmethod
    def on(cls, connection: sa.Connection, text: str) -> Self:
        """The SQL as this connection's server reads it."""
        dialect = connection.dialect
        return cls(
            text,
            _SQLGLOT_NAMES.get(dialect.name, dialect.name),
            getattr(dialect, "_server_ansiquotes", False),
            getattr(dialect, "_backslash_escapes", True),
        )

    @cached_property
    def tree(self) -> "exp.Expr | None":
        from sqlglot import exp
        from sqlglot.errors import SqlglotError

        if _RUN_COMMENT.search(self.text):
            return None
        try:
            parsed = self._parser().parse(self.text)
        except (SqlglotError, ValueError, RecursionError):
            return None
        trees = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
        return trees[0] if len(trees) == 1 and not trees[0].find(exp.Command) else None

    @property
    def statement(self) -> str:
        """The text without its closing semicolon, and the comments after that."""
        if ";" not in self.text:
            return self.text.strip()
        from sqlglot import TokenType
        from sqlglot.errors import SqlglotError

        end = len(self.text)
        with suppress(SqlglotError, ValueError):
            tokens = self._parser().tokenize(self.text)
            while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
                end = tokens.pop().start
        return self.text[:end].strip().rstrip("; \n")

    @property
    def tables(self) -> set[TableName] | None:
        """The tables and views that it reads, without its own CTEs."""
        if self.tree is None:
            return None
        return {TableName(table.db or None, table.name) for table in stored_tables(self.tree)}

    @property
    def columns(self) -> set[str] | None:
        """The columns that it names, of any table, in lower case."""
        from sqlglot import exp

        if self.tree is None:
            return None
        joins = self.tree.find_all(exp.Join)
        joined_on = [name for join in joins for name in join.args.get("using") or []]
        return {each.name.lower() for each in (*self.tree.find_all(exp.Column), *joined_on)}

    def _parser(self) -> Any:
        from sqlglot import Dialect

        from dq.db.mysql.modes import MODES

        if self.dialect == "mysql":
            return MODES[self.ansi_quotes, self.backslash_escapes]()
        return Dialect.get_or_raise(self.dialect)


def stored_tables(tree: "exp.Expr") -> "list[exp.Table]":
    """Where the tree names a table or a view, rather than a CTE or a function."""
    from sqlglot import exp

    def is_cte(table: exp.Table) -> bool:
        node: exp.Expr = table
        while parent := node.parent:
            visible = []
            if isinstance(parent, exp.With):
                visible = parent.expressions[: None if parent.recursive else node.index]
            elif isinstance(parent, exp.Query) and not isinstance(node, exp.With):
                visible = parent.ctes
            if any(cte.alias.lower() == table.name.lower() for cte in visible):
                return True
            node = parent
        return False

    named = (table for table in tree.find_all(exp.Table) if isinstance(table.this, exp.Identifier))
    return [table for table in named if table.db or not is_cte(table)]
