"""Brings a suite's file in line with its table's columns."""

import textwrap
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from dq.checks import KINDS
from dq.checks.has_columns import narrowed
from dq.checks.references import parent_of
from dq.db.capacity import members_of
from dq.db.snapshot import Snapshot
from dq.db.users_sql import UsersSql
from dq.model.errors import DqError
from dq.model.names import has_word, named_columns
from dq.model.wording import counted
from dq.profile.authorship import check_part, column_part, mark_part, parts_of
from dq.profile.draft import HAS_COLUMNS, HAS_CONSTRAINTS, HEADING, Draft, Proposal
from dq.profile.editing import Editor
from dq.profile.migration import Migration
from dq.profile.yaml_text import inline, yaml_lines
from dq.project.rules import is_among
from dq.project.suites import Suite
from dq.project.suites.placeholders import unescaped
from dq.project.suites.syntax import SqlPart
from dq.project.suites.written import kinds_called, written_checks
from dq.project.yaml_file import Place, as_list

_COLUMN_SET = "expect_table_columns_to_match_set"
_LISTS = {_COLUMN_SET: "column_set", "expect_table_columns_to_match_ordered_list": "column_list"}


def listed_columns(suite: Suite) -> dict[str, str | None]:
    """Those that it names as being all of its table's, with their types if it gives those."""
    listed: dict[str, str | None] = {}
    for check in suite.checks:
        names = check.arguments.get(_LISTS.get(check.expectation, "types")) or []
        listed = (
            dict.fromkeys(map(str, names)) | listed | (names if isinstance(names, dict) else {})
        )
    return listed


class Update:
    """It deletes only what the profiler wrote, and no source that uses the suite needs."""

    def __init__(self, editor: Editor, migration: Migration, written: Collection[str]) -> None:
        self.editor, self.migration = editor, migration
        self.done: list[str] = []
        self.left: list[str] = []
        """What a person must decide."""
        parts = parts_of(editor)
        self._ours = {name for name, digest in parts.items() if digest in written}
        self._peoples = parts.keys() - self._ours

    @property
    def written(self) -> set[str]:
        """The digests of the parts that are now the profiler's."""
        return {d for name, d in parts_of(self.editor).items() if name not in self._peoples}

    def drop_what_is_gone(self) -> None:
        migration = self.migration
        for name in list(filter(migration.lacks, self.editor.content.get("columns") or {})):
            checks = counted(len(as_list(self.editor.at(("columns", name)))), "check")
            if self._may_drop(column_part(name), name, f"its {checks}"):
                self.editor.remove(("columns", name))
                self.done.append(f"dropped {checks} on {name}, which is gone")
        for place, kind, arguments in reversed(list(self._checks())):
            title, part = arguments.get("name", kind), check_part(self.editor.at(place))
            gone = list(filter(migration.lacks, _columns_read(kind, arguments)))
            if gone and all(self._may_drop(part, name, title) for name in gone):
                self.editor.remove(place)
                self.done.append(f"dropped {title}, as {', '.join(gone)} is gone")
        for place, kind, arguments in reversed(list(self._checks())):
            if kind == HAS_CONSTRAINTS:
                self._drop_constraints(place, arguments)
        self._name_sql("the suite's `where`", [self.editor.content.get("where")])
        for _, kind, arguments in self._checks():
            own = [arguments.get("where"), *_sql_in(kind, arguments, SqlPart.ON_OWN_TABLE)]
            if not any(map(migration.lacks, _columns_read(kind, arguments))):
                self._name_sql(arguments.get("name", kind), own)

    def follow_constraints(self) -> None:
        """Takes new ones into the profiler's own check. One that is lost goes on failing."""
        now = self.migration.constraints
        for place, kind, arguments in self._checks():
            if kind != HAS_CONSTRAINTS or check_part(self.editor.at(place)) in self._peoples:
                continue
            lost = [
                name for name in arguments.get("checks", ()) if name not in now.get("checks", ())
            ]
            if lost:
                what = f"the CHECK {', '.join(lost)} is gone"
                self.left.append(f"{what}; if that is meant, delete it from {HAS_CONSTRAINTS}")
            for key, entries in now.items():
                have = arguments.get(key) or ()
                if key == "engine" or (key == "primary_key" and have):
                    continue
                if (new := [e for e in entries if e not in have]) and self.migration.is_alone:
                    added = {n: entries[n] for n in new} if isinstance(entries, dict) else new
                    if have:
                        self.editor.extend((*place, kind, key), _lines(added))
                    else:
                        self.editor.extend((*place, kind), _lines({key: inline(added)}))
                    names = ", ".join(", ".join(as_list(each)) for each in new)
                    self.done.append(f"added {names} to {key} in {HAS_CONSTRAINTS}")

    def _drop_constraints(self, place: Place, arguments: dict[str, Any]) -> None:
        """Those on a column that is gone went with it."""
        part, (kind,) = check_part(self.editor.at(place)), self.editor.at(place)
        for inner, names in reversed(list(_constraints(arguments))):
            what = f"its place under {inner[0]} in {HAS_CONSTRAINTS}"
            gone = list(filter(self.migration.lacks, names))
            if gone and all(self._may_drop(part, name, what) for name in gone):
                self.editor.remove((*place, kind, *inner))
                self.done.append(f"dropped {', '.join(names)} from {inner[0]} in {HAS_CONSTRAINTS}")

    def _may_drop(self, part: str, column: object, what: str) -> bool:
        if needed := self.migration.still_needed(column):
            self.left.append(f"{column} is gone, but {needed}; kept {what}")
        elif part not in self._ours:
            self.left.append(f"{column} is gone; mend or delete {what}, which you may have written")
        return not needed and part in self._ours

    def follow_marks(self, marked: list[str]) -> None:
        """`marked` are the new columns that are sensitive, or may be a sensitive one renamed."""
        migration, have = self.migration, as_list(self.editor.content.get("sensitive"))
        gone = list(filter(migration.lacks, have))
        if fresh := [name for name in marked if name not in have]:
            if have:
                self.editor.extend(("sensitive",), _lines(fresh))
            else:
                self._set_marks(fresh)
            self.done.append(f"marked {', '.join(fresh)} sensitive")
        for name in gone:
            is_followed = any(migration.successors(name)) if name in migration.seen else False
            if migration.may_have_become_the_last(str(name)) and not is_followed:
                self.left.append(
                    f"{name} is sensitive and gone; give the mark its new name, or delete it"
                )
            elif self._may_drop(mark_part(name), name, "its mark under `sensitive`"):
                now = self.editor.content["sensitive"]
                self.editor.remove(
                    ("sensitive", now.index(name)) if now != name else ("sensitive",)
                )
                self.done.append(f"dropped the sensitive mark of {name}, which is gone")

    def follow_columns(self) -> None:
        for place, kind, arguments in reversed(list(self._checks())):
            if kind not in {HAS_COLUMNS, *_LISTS}:
                continue
            ((key, written),) = self.editor.at(place).items()
            if kind == HAS_COLUMNS:
                self._follow_types((*place, key, "types"), arguments.keys() == {"types"})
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

    def _follow_types(self, place: Place, is_plain: bool) -> None:
        """The profiler's list stays its own, though people are to write narrower types in it."""
        migration, listed = self.migration, dict(self.editor.at(place))
        have = {name.lower() for name in listed}
        if new := {n: migration.types[n] for n in migration.new if n.lower() not in have}:
            self.editor.extend(place, _lines(new))
            self.done.append(f"listed {', '.join(new)}")
        for name, before in listed.items():
            column = migration.column(name)
            if migration.lacks(name):
                is_ours = is_plain and HEADING in self.editor.text
                if (
                    is_ours
                    and not self.editor.has_comment((*place, name))
                    and migration.is_gone(name)
                ):
                    self.editor.remove((*place, name))
                    self.done.append(f"unlisted {name}, which is gone")
                else:
                    self._may_drop("", name, f"its line under {HAS_COLUMNS}")
            elif not column or not before:
                continue
            elif loss := narrowed(unescaped(before), column):
                self.left.append(f"{loss}; if that is meant, write its type under {HAS_COLUMNS}")
            elif (now := migration.types.get(column.name)) and now != unescaped(before):
                if not migration.holds_everywhere(name, now):
                    continue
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
        types |= {str(n): None for n in names if migration.lacks(n) and migration.still_needed(n)}
        self.editor.remove(place)
        self._add("checks", [Proposal(HAS_COLUMNS, {"types": types})])
        self.done.append(f"replaced {_COLUMN_SET} by {HAS_COLUMNS}, with today's types")

    def _follow_list(self, place: Place, kind: str, is_exact: bool) -> None:
        names, migration = self.editor.at(place), self.migration
        have = {str(name).lower() for name in names}
        for name in filter(migration.lacks, names):
            self._may_drop("", name, f"its place in {kind}")
        if new := [name for name in migration.new if is_exact and name.lower() not in have]:
            self.editor.extend(place, _lines(new))
            in_order = list(migration.table.fields)
            if kind != _COLUMN_SET and names != in_order and len(names) == len(in_order):
                self.editor.replace(place, in_order)
            self.done.append(f"added {', '.join(new)} to {kind}")

    def _name_sql(self, what: str, texts: list[Any]) -> None:
        """A word in SQL may be another table's column, so such a check is not dropped."""
        sql = " ".join(text for text in texts if isinstance(text, str))
        for name in dict.fromkeys(filter(self.migration.lacks, self.migration.seen)):
            if has_word(sql, name):
                self.left.append(f"{name} is gone, and the SQL of {what} names it; mend that")

    def _checks(self) -> Iterator[tuple[Place, str, dict[str, Any]]]:
        """Those of this very file: the place of each, its kind as written, and its arguments."""
        for each in written_checks(self.editor.content, KINDS):
            yield each.place, each.name, each.arguments


def lost_parents(db: Snapshot, suites: list[Suite]) -> Iterator[str]:
    """A parent may have been renamed, so its children's checks are not dropped."""
    for check in (check for suite in suites for check in suite.checks):
        if check.parents:
            try:
                table, names = parent_of(db, check.arguments)
                for name in names:
                    table.column(name)
            except DqError as error:
                yield f"mend or delete {check.title}, as {error}"


def lost_rules(suite: Suite, migration: Migration) -> Iterator[str]:
    """A rule that asks for a column stops in silence once that is renamed."""
    gone = list(filter(migration.lacks, migration.seen))
    rules = {c.rule.name: c.rule.applies_to.has_column for c in suite.checks if c.rule}
    for name, column in rules.items():
        if column and is_among(column, gone):
            yield f"{column} is gone, so {name} no longer applies"


def about_new_columns(draft: Draft, migration: Migration) -> Draft:
    def is_about(proposal: Proposal) -> bool:
        own = [proposal.column] if proposal.column else []
        return any(map(migration.is_new, own or _columns_read(proposal.kind, proposal.arguments)))

    return replace(
        draft,
        proposals=list(filter(is_about, draft.proposals)),
        sensitive=list(filter(migration.is_new, draft.sensitive)),
        wrong=[each for each in draft.wrong if any(map(migration.is_new, each.column.split(", ")))],
    )


def _columns_read(kind: str, arguments: dict[str, Any]) -> list[str]:
    """Those of its own table that a check cannot do without."""
    if kind in _LISTS:
        return []
    named = [*named_columns(arguments), *as_list(arguments.get("columns"))]
    named += as_list(arguments.get("time"))
    for sql in map(UsersSql, _sql_in(kind, arguments, SqlPart.CONDITION)):
        if sql.tables == set():
            named += sorted((sql.columns or set()) - {"rowid", "_rowid_", "oid"})
    return [*map(str, named), *map(str, as_list(arguments.get("by")))]


def _constraints(arguments: dict[str, Any]) -> Iterator[tuple[Place, list[Any]]]:
    """Where each stands in `has_constraints`, and its columns."""
    yield ("primary_key",), as_list(arguments.get("primary_key"))
    for key in ("unique", "not_null"):
        yield from (((key, n), as_list(each)) for n, each in enumerate(as_list(arguments.get(key))))
    for columns in arguments.get("foreign_keys") or ():
        yield ("foreign_keys", columns), [name.strip() for name in columns.split(",")]


def _sql_in(name: str, arguments: dict[str, Any], part: SqlPart) -> list[str]:
    """Of a check as it is written. Several kinds may share its short name."""
    kinds = kinds_called(name, KINDS)
    return list(dict.fromkeys(sql for kind in kinds for sql in kind.sql_in(arguments, part)))


def _lines(value: object) -> str:
    return textwrap.dedent("".join(f"{line}\n" for line in yaml_lines(value)))
