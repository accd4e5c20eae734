"""A user's SQL, with the new name wherever it meant the old one."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial

from sqlglot import exp

from dq.db.mentions import Mentions
from dq.db.snapshot import Snapshot
from dq.db.users_sql import UsersSql
from dq.model.errors import DqError
from dq.model.names import has_word
from dq.model.renames import Rename, on_one_line
from dq.project.rules import is_among

_PLACEHOLDER = re.compile(r"\{\{.*?\}\}|\{batch\}")
_OWN_DATABASE = re.compile(r"^\{\{\s*vars\.[^{}]*\}\}\.")


def names_table(rename: Rename, written: str, table: str | None = None) -> bool:
    """A variable before it is taken for each source's own database."""
    return rename.is_same(_OWN_DATABASE.sub("", written), table or rename.table)


@dataclass(frozen=True)
class Sql:
    text: str
    is_on_the_table: bool
    """Its check is of that table."""
    rename: Rename
    db: Snapshot

    def renamed(self) -> str | None:
        """None if a person must see to it."""
        rename, old = self.rename, self.rename.old_name
        if not (has_word(self.text, old) or has_word(self.text, rename.new_name)):
            return self.text
        if not self._tree or (rename.column and self._joins_using(old)):
            return None if has_word(self.text, old) else self.text
        text, places = self.text, list[int]()
        for name in sorted(self._mentions(old, rename.table), key=lambda each: _span(each).start):
            at, shift = _span(name), len(text) - len(self.text)
            text = text[: at.start + shift] + self._spelled(name.quoted) + text[at.stop + shift :]
            places.append(at.start + shift)
        replace(self, text=text)._assert_means_the_same(places)
        return text

    def _assert_means_the_same(self, renamed: list[int]) -> None:
        """The new name may be another table's column too, which would then take its place."""
        rename = self.rename
        table = rename.table if rename.column else rename.to
        found = {_span(name).start: name for name in self._mentions(rename.new_name, table)}
        others = [name.parent for place, name in found.items() if place not in renamed]
        is_taken = any(isinstance(each, exp.Column) and not each.table for each in others)
        if set(renamed) - found.keys() or (is_taken and self._may_mean_another):
            raise DqError(
                f"{rename.new_name} would stand for two things in this SQL; "
                f"write each column with its table, and run this again: {on_one_line(self.text)}"
            )

    @property
    def _may_mean_another(self) -> bool:
        assert self._tree
        rename, tables = self.rename, self._tree.find_all(exp.Table)
        others = (each for each in tables if not self._is_the_table(rename.table, each))
        return not self.is_on_the_table or any(self._has(rename.new_name, e) for e in others)

    def _mentions(self, name: str, table: str) -> list[exp.Identifier]:
        if not self._tree:
            return []
        mentions = Mentions(self._tree, partial(self._is_the_table, table), self.is_on_the_table)
        if self.rename.column:
            return list(mentions.of_column(name, partial(self._has, name)))
        return list(mentions.of_table(name))

    @cached_property
    def _tree(self) -> exp.Expr | None:
        masked = _PLACEHOLDER.sub(lambda found: "_" * len(found[0]), self.text)
        return UsersSql.on(self.db.connection, masked).tree

    def _joins_using(self, column: str) -> bool:
        assert self._tree
        joins = self._tree.find_all(exp.Join)
        return is_among(column, (e.name for join in joins for e in join.args.get("using") or ()))

    def _typed(self, node: exp.Table) -> str:
        parts = (part for part in node.parts if isinstance(part, exp.Identifier))
        return ".".join(self.text[_span(part)].strip('`"') for part in parts)

    def _is_the_table(self, table: str, node: exp.Table) -> bool:
        if self._typed(node) == "{batch}":
            return self.is_on_the_table and bool(self.rename.column)
        return names_table(self.rename, self._typed(node), table)

    def _has(self, column: str, node: exp.Table) -> bool:
        """One that cannot be described may have it."""
        try:
            table = self.db.find(self._typed(node))
        except DqError:
            self.db.recover()
            return True
        return not table or is_among(column, table.fields)

    def _spelled(self, was_quoted: bool) -> str:
        name = self.rename.new_name
        is_plain = self.db.connection.dialect.identifier_preparer.quote(name) == name
        return name if is_plain and not was_quoted else self.db.quoted(name)


def _span(name: exp.Expr) -> slice:
    return slice(name.meta["start"], name.meta["end"] + 1)
