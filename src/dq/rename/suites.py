"""The suites' files follow the rename, and so does what the profiler knows of them."""

from dataclasses import dataclass

from dq.model.errors import FileError
from dq.model.marks import DAILY
from dq.model.names import SuiteId, has_word
from dq.profile.authorship import column_part, parts_of
from dq.profile.daily import prefix_of
from dq.profile.editing import Editor
from dq.profile.record import Record, Seen
from dq.profile.saving import file_names
from dq.profile.yaml_text import yaml_lines
from dq.project.accepted import accepted_path
from dq.project.folder import Project
from dq.project.rules import is_among
from dq.project.suites import Suite
from dq.rename.files import Files, apply
from dq.rename.spelling import Spelling, Whose


@dataclass
class Suites:
    project: Project
    source: str
    spelling: Spelling
    files: Files
    suites: list[Suite]
    """As they were."""

    def __post_init__(self) -> None:
        self.rename = self.spelling.rename
        self.record = Record.read(self.project.folder_of(self.source))
        self.files.keep(self.record.path)

    def follow(self, suite: Suite) -> None:
        if not any(
            has_word(suite.written, n) for n in (self.rename.old_name, self.rename.new_name)
        ):
            return
        editor, source = Editor(suite.path), suite.id.source
        whose = Whose(source in self.rename.sources, self.rename.is_of(source, suite.table))
        if not (edits := self.spelling.edits(editor.content, whose)):
            return
        key = self._record_key(suite.table) if whose.is_of_source else None
        seen, before = self.record.of(key or ""), parts_of(editor)
        is_redrafted = before.get(column_part(self.rename.to)) in seen.written
        apply(editor, edits, [self.rename.to] * is_redrafted)
        self.files.save(editor)
        # What was the profiler's stays so. Its parts keep their order, unless one of two went.
        after = parts_of(editor)
        if key and len(after) == len(before):
            digests = dict(zip(before.values(), after.values(), strict=True))
            written = sorted(digests.get(each, each) for each in seen.written)
            self.record.note({key: Seen(seen.columns, written)})

    def _record_key(self, table: str) -> str | None:
        names = table, prefix_of(table), table.removesuffix(DAILY)
        return next((name for name in names if name in self.record.tables), None)

    def move(self) -> dict[str, str]:
        """The suite that is named after the table. Returns its old name, by its new one."""
        old, new = self.rename.table, self.rename.to
        own = {s.id.name: s for s in self.suites if s.id.source == self.source}
        if self.rename.column or (old in own and own[old].table != old):
            return {}
        if old not in own:
            # It may have been moved by hand.
            return {new: old} if new in own else {}
        path = own[old].path
        if new not in file_names(new, None) and "." not in old:
            editor = Editor(path)
            if "table" not in editor.content:
                editor.extend((), "\n".join(yaml_lines({"table": new})) + "\n")
                self.files.save(editor)
            return {}
        if new in own:
            if not set(parts_of(Editor(own[new].path)).values()) <= set(
                self.record.of(new).written
            ):
                raise FileError(own[new].path, None, f"is there already; keep it or {path.name}")
            self.files.delete(own[new].path)
        self.files.move(path, path.with_stem(new))
        for source in self.rename.sources:
            was, now = (accepted_path(self.project.root, SuiteId(source, n)) for n in (old, new))
            if was.exists():
                self.files.move(was, now)
            elif new in own:
                self.files.delete(now)
        if having := [
            s for s in self.rename.sources if old in self.project.sources[s].checked_elsewhere
        ]:
            editor = Editor(self.project.root / "sources.yml")
            for source in having:
                editor.reword((source, "checked_elsewhere", old), new, is_key=True)
            self.files.save(editor)
        return {new: old}

    def follow_record(self) -> None:
        rename = self.rename
        if not (key := self._record_key(rename.table)):
            return
        seen = self.record.of(key)
        if not rename.column:
            self.record.forget(key)
            self.record.note({rename.to: seen})
            return
        columns = (rename.to if is_among(rename.column, [name]) else name for name in seen.columns)
        self.record.note({key: Seen(list(dict.fromkeys(columns)), seen.written)})
