"""A rule follows the rename. One that other tables need as it is, is copied for those that do."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from dq.model.errors import FileError
from dq.model.marks import DAILY, is_pattern, overlap, table_key
from dq.model.names import has_word, slug
from dq.privacy.written import TableId
from dq.profile.editing import Editor
from dq.profile.yaml_text import inline, yaml_lines
from dq.project.folder import Project
from dq.project.rules import Rule, read_rule
from dq.project.sources import matches
from dq.project.suites import Suite
from dq.project.yaml_file import Place, as_list
from dq.rename.catalogue import Catalogue
from dq.rename.files import Files, apply
from dq.rename.spelling import Edit, Spelling, Whose


@dataclass
class Rules:
    project: Project
    spelling: Spelling
    files: Files
    suites: list[Suite]
    catalogue: Catalogue
    originals: dict[Path, Rule] = field(default_factory=dict)
    """Of each copy."""

    def follow(self) -> None:
        rename = self.spelling.rename
        for rule in self.project.rules:
            if rule.error:
                raise rule.error
            editor = Editor(rule.path)
            if has_word(editor.text, rename.old_name) or has_word(editor.text, rename.new_name):
                self._follow_text(rule, editor)
        for rule in self.project.rules + self._copies() if not rename.column else ():
            if any(rule.concerns(self.project.sources[name]) for name in rename.sources):
                self._follow_table(rule)

    def _copies(self) -> list[Rule]:
        return [read_rule(path, self.project.sources) for path in self.originals]

    def _follow_text(self, rule: Rule, editor: Editor) -> None:
        groups: dict[tuple[Edit, ...], list[TableId]] = {}
        users = list(dict.fromkeys(self._users(rule, editor)))
        for whose in set(map(self._whose, users)):
            edits = tuple(self.spelling.edits(editor.content, whose))
            groups.setdefault(edits, []).extend(u for u in users if self._whose(u) == whose)
        staying = groups.pop((), [])
        if not groups:
            return None
        (edits, going), *others = groups.items()
        rename = self.spelling.rename
        names = sorted({_as_pattern(rename.table if rename.is_of(*u) else u.table) for u in going})
        if others or any(matches(user.table, names) for user in staying):
            cause = "would have to change for only some of its tables; split it, and run this again"
            raise FileError(rule.path, None, cause)
        apply(editor, edits)
        if not staying:
            return self.files.save(editor)
        self._write_copy(rule, editor, names)
        return self._leave_out(rule, names)

    def _whose(self, user: TableId) -> Whose:
        rename = self.spelling.rename
        return Whose(user.source in rename.sources, rename.is_of(*user))

    def _users(self, rule: Rule, editor: Editor) -> Iterator[TableId]:
        """A mark reaches tables with no suite, and heeds no `except`."""
        rename, needed = self.spelling.rename, rule.applies_to.has_column
        marks = [str(name) for name in as_list(editor.content.get("sensitive"))]
        is_marked = rename.column and any(overlap(name, rename.column) for name in marks)
        for source in filter(rule.concerns, self.project.sources.values()):
            tables = [suite.table for suite in self.suites if suite.id.source == source.name]
            checked = [t for t in tables if rule.has_checks and not rule.excepts(t)]
            if needed and (having := self.catalogue.tables_with(source.name, needed)) is not None:
                keys = set(map(table_key, having))
                checked = [table for table in checked if table_key(table) in keys]
            if is_marked and rename.column:
                having = self.catalogue.tables_with(source.name, rename.column)
                checked += tables if having is None else having
            yield from (TableId(source.name, table) for table in checked if rule.names(table))

    def _write_copy(self, rule: Rule, editor: Editor, tables: list[str]) -> None:
        rename = self.spelling.rename
        narrowed = {"sources": [self.project.sources[rename.sources[0]].suites_folder]}
        for key, value in {**narrowed, "tables": tables}.items():
            _put(editor, key, value)
        marks = as_list(editor.content.get("sensitive"))
        # A table that is named outright must have each marked column. If a pattern has brought it
        # here, the rule itself goes on marking all but the renamed one.
        is_named = all(
            table.casefold() in map(str.casefold, rule.applies_to.tables) for table in tables
        )
        for index, name in reversed(list(enumerate(marks))):
            if not (is_named or (rename.column and overlap(str(name), rename.to))):
                is_listed = isinstance(editor.content["sensitive"], list)
                editor.remove(("sensitive", index) if is_listed else ("sensitive",))
        stem = f"{rule.path.stem}_{slug(tables[0])}"
        paths = (rule.path.with_stem(f"{stem}_{n}" if n > 1 else stem) for n in count(1))
        path = next(path for path in paths if not path.exists())
        self.files.write(path, editor.edited())
        self.originals[path] = rule

    def _leave_out(self, rule: Rule, tables: list[str]) -> None:
        editor, named = Editor(rule.path), rule.applies_to.tables
        if (kept := [name for name in named if not matches(name, tables)]) != named:
            _put(editor, "tables", kept)
        if rule.has_checks and (left := [table for table in tables if matches(table, kept)]):
            _put(editor, "except", [*rule.applies_to.except_, *left])
        self.files.save(editor)

    def _follow_table(self, rule: Rule) -> None:
        """Each list that took in the old name takes in the new."""
        rename, editor = self.spelling.rename, Editor(rule.path)
        sources = filter(rule.concerns, self.project.sources.values())
        others = {source.name for source in sources} - set(rename.sources)
        is_needed = any(
            s.id.source in others and matches(s.table, [rename.table]) for s in self.suites
        )
        marks = map(str, as_list(editor.content.get("sensitive")))
        has_all = all(
            any(overlap(mark, name) for name in self.catalogue.table.fields) for mark in marks
        )
        for key, names, takes_in in (
            ("tables", rule.applies_to.tables, rule.names),
            ("except", rule.applies_to.except_, rule.excepts),
        ):
            if not takes_in(rename.table):
                continue
            outright = [n for n in names if not is_pattern(n) and matches(rename.table, [n])]
            kept = [name for name in names if is_needed or name not in outright]
            # A table that is named outright must have a suite, and each marked column.
            is_plain = outright or key == "except" or (has_all and self._has_suite)
            new = rename.to if is_plain else f"{rename.to[:-1]}[{rename.to[-1]}]"
            if (wanted := kept if matches(rename.to, kept) else [*kept, new]) != names:
                _put(editor, key, wanted)
        self.files.save(editor)

    @property
    def _has_suite(self) -> bool:
        return any(self.spelling.rename.is_of(s.id.source, s.table) for s in self.suites)


def _as_pattern(table: str) -> str:
    """Of each day's table, if it is one of those."""
    return table.replace(DAILY, "*")


def _put(editor: Editor, key: str, names: list[str]) -> None:
    place: Place = ("applies_to", key)
    if key in editor.content["applies_to"]:
        editor.replace(place, names)
    elif editor.content["applies_to"]:
        editor.extend(place[:1], "".join(f"{line}\n" for line in yaml_lines({key: inline(names)})))
    else:
        editor.replace(place[:1], {key: names})
