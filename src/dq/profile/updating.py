"""Brings a suite's file in line with its table's columns."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from dq.db.capacity import members_of
from dq.db.schema import Declared
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.db.users_sql import UsersSql
from dq.engine.kinds import KINDS
from dq.engine.kinds.has_columns import narrowed
from dq.engine.kinds.references import parent_of
from dq.model.errors import DqError
from dq.model.names import named_columns
from dq.model.wording import counted
from dq.profile.draft import HAS_COLUMNS, HEADING, Draft, Proposal
from dq.profile.editing import Editor
from dq.profile.yaml_text import inline, yaml_lines
from dq.project.rules import is_among
from dq.project.suites import Suite
from dq.project.suites.placeholders import unescaped
from dq.project.suites.syntax import as_list
from dq.project.yaml_file import Place

_COLUMN_SET = "expect_table_columns_to_match_set"
_LISTS = {_COLUMN_SET: "column_set", "expect_table_columns_to_match_ordered_list": "column_list"}
_BY_NAME = {kind.short.name: kind for kind in KINDS.values() if kind.short} | KINDS


@dataclass(frozen=True)
class Migration:
    """How a table differs from what was seen of it."""

    table: Table
    types: dict[str, str | None]
    """Of its columns, as a suite writes them."""
    seen: list[str]
    """Empty where nothing tells."""
    lost_parents: list[str]

    @property
    def new(self) -> list[str]:
        seen = {name.lower() for name in self.seen}
        return [name for name in self.types if seen and name.lower() not in seen]

    def column(self, name: object) -> Declared | None:
        """Of a JSON field, the column that holds it."""
        try:
            return self.table.column(unescaped(str(name))).declared
        except DqError:
            return None

    def is_gone(self, name: object) -> bool:
        """A column that this login does not see may be there all the same."""
        is_variable = "{{" in str(name) and "vars." in str(name)
        return not (self.table.is_partly_granted or is_variable or self.column(name))

    def is_new(self, name: object) -> bool:
        column = self.column(name)
        return column is not None and column.name in self.new


def listed_columns(suite: Suite) -> list[str]:
    """Those that it names as being all of its table's."""
    return [
        str(name)
        for check in suite.checks
        for name in check.arguments.get(_LISTS.get(check.expectation, "types")) or []
    ]


@dataclass
class Update:
    editor: Editor
    migration: Migration
    done: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    """What a person must decide."""

    def drop_what_is_gone(self) -> None:
        is_gone = self.migration.is_gone
        for name in list(self.editor.content.get("columns") or {}):
            if is_gone(name):
                checks = counted(len(as_list(self.editor.at(("columns", name)))), "check")
                self.editor.remove(("columns", name))
                self.done.append(f"dropped {checks} on {name}, which is gone")
        for place, kind, arguments in reversed(list(self._checks())):
            if gone := ", ".join(filter(is_gone, _columns_read(kind, arguments))):
                self.editor.remove(place)
                self.done.append(f"dropped {arguments.get('name', kind)}, as {gone} is gone")
        self._name_sql("the suite's `where`", [self.editor.content.get("where")])
        for _, kind, arguments in self._checks():
            keys = ["where", "query", *(_BY_NAME[kind].sql if kind in _BY_NAME else ())]
            own = [arguments.get(key) for key in keys if key != "to_where"]
            self._name_sql(arguments.get("name", kind), own)

    def follow_marks(self, marked: list[str]) -> None:
        """`marked` are the new columns that are sensitive, or may be a sensitive one renamed."""
        have = as_list(self.editor.content.get("sensitive"))
        if marked := [name for name in marked if name not in have]:
            if have:
                self.editor.extend(("sensitive",), _lines(marked))
            else:
                self._set_marks(marked)
            self.done.append(f"marked {', '.join(marked)} sensitive")
        for name in filter(self.migration.is_gone, list(have)):
            if not self.migration.seen:
                self.left.append(f"{name} is sensitive and gone: mark its new name, if it has one")
                continue
            now = self.editor.content["sensitive"]
            self.editor.remove(("sensitive", now.index(name)) if now != name else ("sensitive",))
            self.done.append(f"dropped the sensitive mark of {name}, which is gone")

    def follow_columns(self) -> None:
        for place, kind, arguments in reversed(list(self._checks())):
            if kind not in {HAS_COLUMNS, *_LISTS}:
                continue
            ((key, written),) = self.editor.at(place).items()
            if kind == HAS_COLUMNS:
                self._follow_types((*place, key, "types"))
            elif self._is_the_profilers(kind, arguments):
                self._replace_set(place, arguments["column_set"])
            else:
                inner = (_LISTS[kind],) if isinstance(written, dict) else ()
                self._follow_list((*place, key, *inner), kind, arguments.get("exact_match", True))

    def add(self, draft: Draft) -> None:
        for key in ("columns", "checks"):
            part = [each for each in draft.proposals if (each.column is None) == (key == "checks")]
            have = {str(name).lower() for name in self.editor.content.get("columns") or {}}
            part = [each for each in part if (each.column or "").lower() not in have]
            self._add(key, part)
            for name in dict.fromkeys(each.column for each in part if not each.disabled):
                kinds = ", ".join(each.kind for each in part if each.column == name)
                self.done.append(f"added {kinds}" + (f" on {name}" if name else ""))

    def _add(self, key: str, proposals: list[Proposal]) -> None:
        self.editor.extend((key,), Draft("", 0, [], proposals).as_yaml().partition(f"{key}:\n")[2])

    def _set_marks(self, marked: list[str]) -> None:
        if "sensitive" in self.editor.content:
            self.editor.remove(("sensitive",))
        self.editor.extend((), _lines({"sensitive": inline(marked)}))

    def _follow_types(self, place: Place) -> None:
        migration, listed = self.migration, dict(self.editor.at(place))
        have = {name.lower() for name in listed}
        if new := {n: migration.types[n] for n in migration.new if n.lower() not in have}:
            self.editor.extend(place, _lines(new))
            self.done.append(f"listed {', '.join(new)}")
        for name, before in listed.items():
            column = migration.column(name)
            if migration.is_gone(name):
                self.editor.remove((*place, name))
                self.done.append(f"unlisted {name}, which is gone")
            elif not column or not before:
                continue
            elif loss := narrowed(unescaped(before), column):
                self.left.append(f"{loss}; if that is meant, write its type under {HAS_COLUMNS}")
            elif (now := migration.types.get(column.name)) and now != unescaped(before):
                self.editor.replace((*place, name), now)
                self._follow_members(name, members_of(before), members_of(now))
                self.done.append(f"{name} is now {now}")

    def _follow_members(self, name: str, before: tuple[str, ...], now: tuple[str, ...]) -> None:
        """Only a set that was the ENUM's own: any other is someone's choice."""
        for place, kind, arguments in self._checks():
            is_its_own = before and now and arguments.get("value_set") == list(before)
            if place[:2] == ("columns", name) and kind == "in_set" and is_its_own:
                ((key, written),) = self.editor.at(place).items()
                inner = ("value_set",) if isinstance(written, dict) else ()
                self.editor.replace((*place, key, *inner), list(now))

    def _is_the_profilers(self, kind: str, arguments: dict[str, Any]) -> bool:
        is_plain = kind == _COLUMN_SET and arguments.keys() <= {"column_set", "exact_match"}
        has_types = any(other == HAS_COLUMNS for _, other, _ in self._checks())
        return is_plain and not has_types and HEADING in self.editor.text

    def _replace_set(self, place: Place, names: list[Any]) -> None:
        migration = self.migration
        kept = {column.name for name in names if (column := migration.column(name))}
        types = {n: t for n, t in migration.types.items() if n in kept or n in migration.new}
        self.editor.remove(place)
        self._add("checks", [Proposal(HAS_COLUMNS, {"types": types})])
        self.done.append(f"replaced {_COLUMN_SET} by {HAS_COLUMNS}, with today's types")

    def _follow_list(self, place: Place, kind: str, is_exact: bool) -> None:
        names, migration = self.editor.at(place), self.migration
        have = {str(name).lower() for name in names}
        gone = [str(name) for name in names if migration.is_gone(name)]
        new = [name for name in migration.new if is_exact and name.lower() not in have]
        if gone or new:
            now = [*(name for name in names if str(name) not in gone), *new]
            if kind != _COLUMN_SET:
                now = list(migration.table.fields)
            if new:
                self.editor.extend(place, _lines(new))
            for name in gone:
                self.editor.remove((*place, [*map(str, names)].index(name)))
            if names != now:
                self.editor.replace(place, now)
            self.done.append(f"brought {kind} up to date: {', '.join([*gone, *new])}")

    def _name_sql(self, what: str, texts: list[Any]) -> None:
        """A word in SQL may be another table's column, so such a check is not dropped."""
        sql = " ".join(text for text in texts if isinstance(text, str))
        for name in dict.fromkeys(filter(self.migration.is_gone, self.migration.seen)):
            if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE):
                self.left.append(f"{name} is gone, and the SQL of {what} names it; mend that")

    def _checks(self) -> Iterator[tuple[Place, str, dict[str, Any]]]:
        """Those of this very file: the place of each, its kind as written, and its arguments."""
        content = self.editor.content
        holders: list[Place] = [("columns", name) for name in content.get("columns") or {}]
        for holder in [*holders, ("checks",)] if content.get("checks") else holders:
            items = self.editor.at(holder)
            for index, item in enumerate(as_list(items)):
                ((kind, written),) = item.items() if isinstance(item, dict) else [(item, None)]
                kind = kind.lower()
                if not isinstance(written, dict):
                    is_lone = kind in _BY_NAME and written is not None and written is not True
                    written = _BY_NAME[kind].lone_value(written) if is_lone else {}
                yield (*holder, index) if isinstance(items, list) else holder, kind, written


def lost_parents(db: Snapshot, suites: list[Suite]) -> Iterator[str]:
    """A parent may have been renamed, so its children's checks are not dropped."""
    for check in (check for suite in suites for check in suite.checks):
        if check.kind_title == "references":
            try:
                table, names = parent_of(db, check.arguments)
                for name in names:
                    table.column(name)
            except DqError as error:
                yield f"mend or delete {check.title}, as {error}"


def lost_rules(suite: Suite, migration: Migration) -> Iterator[str]:
    """A rule that asks for a column stops in silence once that is renamed."""
    gone = list(filter(migration.is_gone, migration.seen))
    rules = {c.rule.name: c.rule.applies_to.has_column for c in suite.checks if c.rule}
    for name, column in rules.items():
        if column and is_among(column, gone):
            yield f"{column} is gone, so {name} no longer applies"


def about_new_columns(draft: Draft, migration: Migration) -> Draft:
    def is_about(proposal: Proposal) -> bool:
        names = [proposal.column] if proposal.column else _columns_read("", proposal.arguments)
        return any(map(migration.is_new, names))

    return replace(
        draft,
        proposals=list(filter(is_about, draft.proposals)),
        sensitive=list(filter(migration.is_new, draft.sensitive)),
    )


def _columns_read(kind: str, arguments: dict[str, Any]) -> list[str]:
    """Those of its own table that a check cannot do without."""
    if kind in _LISTS:
        return []
    named = [*named_columns(arguments), *as_list(arguments.get("columns"))]
    if kind == "holds" and (sql := UsersSql(str(arguments.get("condition")))).tables == set():
        named += sorted((sql.columns or set()) - {"rowid", "_rowid_", "oid"})
    return [*map(str, named), *map(str, as_list(arguments.get("by")))]


def _lines(value: object) -> str:
    return textwrap.dedent("".join(f"{line}\n" for line in yaml_lines(value)))
