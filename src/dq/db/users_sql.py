"""Which tables and columns a user's SQL names."""

import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from dq.db.sql_modes import MODES
from dq.model.names import as_word

# The server runs what is in these comments, and sqlglot skips it.
_RUN_COMMENT = re.compile(r"/\*M?!")
# Of those that sqlglot does not know. Any other may be a stored function.
_STEADY_FUNCTION = re.compile(
    r"jsonb?_\w+|st_\w+|inet6?_\w+|is_(ipv[46]|uuid)|find_in_set|field|strcmp|binary|octet_length"
    r"|weekday|timediff|time_to_sec|unix_timestamp|typeof",
    re.IGNORECASE,
)
# PostgreSQL reads these in any text that it takes for a time, and SQLite as a whole argument.
THE_CLOCK = re.compile(r"\b(now|today|yesterday|tomorrow|subsec(ond)?)\b", re.IGNORECASE)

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
            connection.engine.get_execution_options().get("sqlglot", dialect.name),
            getattr(dialect, "_server_ansiquotes", False),
            getattr(dialect, "_backslash_escapes", True),
        )

    @cached_property
    def tree(self) -> "exp.Expr | None":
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
        end = len(self.text)
        with suppress(SqlglotError, ValueError):
            tokens = self.tokens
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
        if self.tree is None:
            return None
        joins = self.tree.find_all(exp.Join)
        joined_on = [name for join in joins for name in join.args.get("using") or []]
        return {each.name.lower() for each in (*self.tree.find_all(exp.Column), *joined_on)}

    def columns_among(self, names: Collection[str]) -> list[str]:
        """Those that it names, in its own order. If it cannot be parsed, any word may be one."""
        parsed, places = self.columns, {}
        for name in names:
            word = as_word(name).search(self.text)
            if word if parsed is None else name.lower() in parsed:
                places[name] = word.start() if word else len(self.text)
        return sorted(places, key=places.__getitem__)

    @property
    def tested_columns(self) -> set[str]:
        """Those that its WHERE and HAVING clauses name."""
        clauses = self.tree.find_all(exp.Where, exp.Having) if self.tree else ()
        return {column.name for clause in clauses for column in clause.find_all(exp.Column)}

    @property
    def without_create(self) -> str:
        """The query of a view, which some databases give within its CREATE statement."""
        first, *tokens = self.tokens
        if first.text.upper() != "CREATE":
            return self.statement
        start = next(token.end for token in tokens if token.token_type.name == "ALIAS")
        return self.statement[start + 1 :]

    @property
    def conjuncts(self) -> list[str]:
        """The terms of a condition, as typed, that must all hold."""
        if not isinstance(self.tree, exp.And | exp.Paren):
            return [self.text]
        tokens = self.tokens
        if isinstance(self.tree, exp.Paren):
            return replace(self, text=self.text[tokens[0].end + 1 : tokens[-1].start]).conjuncts
        terms, start, depth, in_between = [], 0, 0, False
        for token in tokens:
            kind = token.token_type.name
            depth += (kind in {"L_PAREN", "CASE"}) - (kind in {"R_PAREN", "END"})
            if depth or kind not in {"BETWEEN", "AND", "DAMP"}:
                continue
            if kind != "BETWEEN" and not in_between:
                terms.append(self.text[start : token.start])
                start = token.end + 1
            in_between = kind == "BETWEEN"
        if not terms:
            return [self.text]
        terms.append(self.text[start:])
        return [each for term in terms for each in replace(self, text=term).conjuncts]

    def depends_only_on(self, columns: Collection[str], stored: Collection[str]) -> bool:
        """Whether a condition surely gives the same for a row until one of `columns` changes.

        A `stored` function may have the name of another server's own.
        """

        def is_steady(node: exp.Expr) -> bool:
            if isinstance(node, exp.Anonymous) and not _STEADY_FUNCTION.fullmatch(node.name):
                return False
            # SQLite takes `x IN table`, and a full-text match weighs words by the other rows.
            if isinstance(node, exp.MatchAgainst) or node.arg_key == "field":
                return False
            if isinstance(node, exp.Func):
                return takes_a_value(node)
            if isinstance(node, exp.Literal | exp.ByteString | exp.RawString | exp.UnicodeString):
                return self.dialect == "mysql" or not THE_CLOCK.search(node.name)
            return not isinstance(node, exp.Query | exp.Parameter | exp.SessionParameter | exp.Dot)

        if self.tree is None or self.columns is None or self.stored_functions(stored):
            return False
        return self.columns <= set(map(str.lower, columns)) and all(
            map(is_steady, self.tree.walk())
        )

    def takes_rows_singly(self, table: str) -> bool:
        """Whether it reads the table once, and neither sums up rows nor picks among them."""
        if self.tree is None:
            return False
        reads = [node for node in stored_tables(self.tree) if node.name == table]
        summing = exp.AggFunc, exp.Group, exp.Window
        if len(reads) != 1 or reads[0].find_ancestor(exp.Where, exp.Join, exp.Except):
            return False
        around = [s for s in self.tree.find_all(exp.Select) if not s.find_ancestor(exp.Where)]
        return not any(node.parent_select in around for node in self.tree.find_all(*summing))

    def beyond_its_day(
        self, table: str, dates: Collection[str], also: Callable[[str], str | None]
    ) -> str:
        """The query, on other rows of the table too, if its dates only pick a period of a column.

        `also` is given that column's name, and gives a query of the other rows' values.
        """
        tree = self.tree
        if not (isinstance(tree, exp.Select) and self.takes_rows_singly(table)):
            return self.text
        (read,) = (node for node in stored_tables(tree) if node.name == table)
        start, end = self._where_span()
        terms = replace(self, text=self.text[start:end]).conjuncts
        dated = {t: replace(self, text=t).tree for t in terms if any(d in t for d in dates)}
        trees = list(filter(None, dated.values()))
        columns = {column for each in trees for column in each.find_all(exp.Column)}
        kinds = {each.key[:2] for each in trees}
        # A single bound, or a date alone, is the rule itself: "nothing is dated after today".
        is_period = kinds & {"eq", "in", "be", "li"} or kinds >= {"gt", "lt"}
        has_rule = len(dated) < len(terms) or tree.args.get("joins")
        if not (is_period and has_rule and len(columns) == 1 and read.parent_select is tree):
            return self.text
        (column,) = columns
        if column.table not in {"", read.alias_or_name} or not (values := also(column.name)):
            return self.text
        others = f"{column.sql(self.dialect)} IN ({values})"
        wider = (f"({term}\n OR {others})" if term in dated else f"({term}\n)" for term in terms)
        return f"{self.text[:start]} {' AND '.join(wider)} {self.text[end:]}"

    def _where_span(self) -> tuple[int, int]:
        start = len(self.text)
        for token in self.outer_tokens():
            if token.token_type.name == "WHERE":
                start = token.end + 1
            elif token.token_type.name in {"HAVING", "ORDER_BY", "LIMIT", "SEMICOLON"}:
                return min(start, token.start), token.start
        return start, len(self.text)

    def outer_tokens(self) -> "Iterator[Token]":
        """Those within no brackets."""
        depth = 0
        for token in self.tokens:
            depth += (token.token_type.name == "L_PAREN") - (token.token_type.name == "R_PAREN")
            if not depth:
                yield token

    def compares(self, name: str) -> bool:
        """Whether it may order the column or compare it with a number, which text gets wrong."""

        def is_compared(node: exp.Expr) -> bool:
            user, others = node.parent, list(node.parent.iter_expressions()) if node.parent else []
            if isinstance(user, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between):
                return not any(other.is_string for other in others)
            if isinstance(user, exp.EQ | exp.NEQ | exp.In | exp.Is):
                return any(other.is_number for other in others)
            keeps_text = exp.Paren | exp.Coalesce | exp.Nullif | exp.If | exp.Case | exp.Trim
            if isinstance(user, keeps_text | exp.Replace | exp.Lower | exp.Upper):
                return is_compared(user)
            return isinstance(user, exp.Min | exp.Max)

        if self.tree is None:
            return name.lower() in self.text.lower()
        columns = self.tree.find_all(exp.Column)
        return any(is_compared(each) for each in columns if each.name.lower() == name.lower())

    def stored_functions(self, known: Collection[str]) -> set[str]:
        """Those that it calls: the `known` ones, and any with a schema or in quotes."""
        assert self.tree
        tokens = pairwise(self.tokens)
        called = {a.text.lower() for a, b in tokens if b.token_type.name == "L_PAREN"}
        return called.intersection(known) | {
            call.name
            for call in self.tree.find_all(exp.Anonymous)
            if isinstance(call.parent, exp.Dot) or isinstance(call.this, exp.Identifier)
        }

    def reading(self, query_for: Callable[[TableName], str | None]) -> str:
        """The text, with a subquery in place of each table that `query_for` has one for."""

        def span(node: exp.Table | exp.Column) -> tuple[int, int]:
            return node.parts[0].meta["start"], node.parts[-1].meta["end"] + 1

        assert self.tree
        edits = []
        for table in stored_tables(self.tree):
            if query := query_for(TableName(table.db or None, table.name)):
                start, end = span(table)
                alias = "" if table.alias else f" AS {self.text[table.this.meta['start'] : end]}"
                edits.append((start, end, f"({query}){alias}"))
        for column in self.tree.find_all(exp.Column):
            # SQLite takes `x IN table`.
            if column.arg_key == "field" and isinstance(column.parent, exp.In):
                if query := query_for(TableName(column.table or None, column.name)):
                    edits.append((*span(column), f"({query})"))
            elif column.db and query_for(TableName(column.db, column.table)):
                schema, table_name = column.args["db"], column.args["table"]
                edits.append((schema.meta["start"], table_name.meta["start"], ""))
        text = self.text
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def within(self, schema: str) -> str:
        """The text, with the quoted `schema` before each table that has none."""
        assert self.tree
        starts = {
            table.this.meta["start"]
            for table in stored_tables(self.tree)
            if not table.db and table.name.lower() != "dual"
        }
        text = self.text
        for start in sorted(starts, reverse=True):
            text = f"{text[:start]}{schema}.{text[start:]}"
        return text

    @property
    def tokens(self) -> "list[Token]":
        return list(self._parser().tokenize(self.text))

    def _parser(self) -> Any:
        if self.dialect == "mysql":
            return MODES[self.ansi_quotes, self.backslash_escapes]()
        return Dialect.get_or_raise(self.dialect)


def takes_a_value(call: "exp.Expr") -> bool:
    """A column or a text. NOW(6) and RAND(1) take neither."""
    return any(isinstance(node, exp.Column) or node.is_string for node in call.walk())


def stored_tables(tree: "exp.Expr") -> "list[exp.Table]":
    """Where the tree names a table or a view, rather than a CTE or a function."""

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
