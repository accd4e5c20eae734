"""The user's quality project: its sources and the files of their suites."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from dq.model.errors import DqError, FileError, did_you_mean
from dq.model.names import SAME_AS, SuiteId
from dq.model.renames import Rename
from dq.project.renames import read_renames
from dq.project.rules import RULES, Rule, read_rule
from dq.project.sources import Source, read_sources
from dq.project.yaml_file import YamlFile

PLUGINS = "plugins"


@dataclass(frozen=True)
class SuiteFile:
    source: str
    name: str
    path: Path
    built: YamlFile | None = None
    """What GX would save of a suite that was built in code, and so is in no file."""
    owner: str | None = None
    """Its source's, as are `vars`."""
    vars: Mapping[str, Any] = field(default_factory=dict, compare=False)
    rules: Sequence[Rule] = field(default=(), compare=False)
    """Those that concern its source."""

    @property
    def id(self) -> SuiteId:
        return SuiteId(self.source, self.name)

    @property
    def task_id(self) -> str:
        return self.id.task_id


@dataclass(frozen=True)
class Project:
    """What is in the project's folder. Reading it parses no suite and opens no connection."""

    root: Path
    sources: dict[str, Source]
    suites: list[SuiteFile]
    problems: list[FileError]
    rules: list[Rule] = field(default_factory=list)
    only_copies: set[str] = field(default_factory=set)
    """The sources that have no suites and need none."""
    renames: list[Rename] = field(default_factory=list)

    @classmethod
    def read(cls, root: Path) -> Self:
        try:
            project = cls(root, read_sources(root / "sources.yml"), [], [])
        except FileError as error:
            return cls(root, {}, [], [error])
        project.rules.extend(rules_in(root, project.sources))
        try:
            project.renames.extend(read_renames(root))
        except FileError as error:
            project.problems.append(error)
        folders = root / "expectations"
        for path in entries(folders):
            if not path.is_dir():
                project._refuse(path, "a suite belongs in the folder of its source")
            elif path.name not in project.sources:
                hint = did_you_mean(path.name, project.sources)
                project._refuse(path, f"no source in sources.yml has this folder's name{hint}")
            elif lender := project.sources[path.name].suites:
                project._refuse(path, f"{path.name} uses the suites of {lender}; move these there")
        for source in project.sources.values():
            project._add_suites(source, project.folder_of(source.name))
        return project

    @property
    def plugins(self) -> Path:
        return self.root / PLUGINS

    def assert_exists(self) -> None:
        if not self.root.is_dir():
            raise DqError(
                f"there is no project in {self.root}; "
                "`dq init` starts one, and GE_ROOT_DIR names another folder"
            )

    def assert_usable(self) -> None:
        """Other problems keep only a part of it from being checked."""
        self.assert_exists()
        if self.problems and not self.sources:
            raise self.problems[0]

    def source(self, name: str) -> Source:
        if name not in self.sources:
            raise DqError(f"no source is named {name!r}{did_you_mean(name, self.sources)}")
        return self.sources[name]

    @property
    def checked_sources(self) -> list[Source]:
        """All but those that are only compared with."""
        return [source for name, source in self.sources.items() if name not in self.only_copies]

    def is_checked_elsewhere(self, suite: SuiteId) -> bool:
        """Then a load may be all the checking that it gets."""
        source = self.sources.get(suite.source)
        return bool(source and suite.name in source.checked_elsewhere)

    def folder_of(self, source: str) -> Path:
        """Where its suites are, which may be another source's."""
        name = self.sources[source].suites_folder if source in self.sources else source
        return self.root / "expectations" / name

    def suite_at(self, source: Source, path: Path) -> SuiteFile:
        """With what its source lends it. The file may be newer than this reading."""
        rules = [rule for rule in self.rules if rule.concerns(source)]
        return SuiteFile(
            source.name, path.stem, path, owner=source.owner, vars=source.vars, rules=rules
        )

    def select(self, targets: Sequence[str]) -> list[SuiteFile]:
        """The suites that `SOURCE` and `SOURCE.TABLE` name or match, or else all of them."""
        if not self.sources:
            raise DqError(
                "sources.yml names no source; write a source's name, and its `url` below it"
            )
        known = [*self.sources, *(str(suite.id) for suite in self.suites)]
        chosen = set()
        for target in targets:
            if target in self.only_copies:
                raise DqError(f"source {target} has no suites: it is only compared with")
            is_pattern = self._is_pattern(target)
            found = {s.id for s in self.suites if _picks(target, s.id, is_pattern)}
            if is_pattern and not found:
                raise DqError(f"no source or suite matches the pattern {target!r}")
            if not is_pattern and target not in known:
                raise DqError(
                    f"no source or suite is named {target!r}{did_you_mean(target, known)}"
                )
            chosen |= found
        return [suite for suite in self.suites if not targets or suite.id in chosen]

    def select_one(self, target: str) -> SuiteFile:
        if target in self.sources:
            raise DqError(f"name one table, as in {target}.TABLE")
        suite, *others = self.select([target])
        if others:
            raise DqError(f"{target!r} matches several tables; name one, such as {suite.id}")
        return suite

    def problems_of(self, targets: Sequence[str]) -> list[FileError]:
        """The problems that may hide a suite which `targets` would otherwise select."""

        def hides(path: Path, source: str, target: str) -> bool:
            folder, is_pattern = self.folder_of(source), self._is_pattern(target)
            if path.parent == folder:
                hidden = SuiteId(source, path.name.partition(".")[0])
                return target == source or (is_pattern and _picks(target, hidden, is_pattern))
            # A fault of a whole folder may hide any table.
            reaches = "." not in target or fnmatchcase(source, target.partition(".")[0])
            is_folders = path.with_suffix("") in {folder, folder.with_name(source)}
            return is_folders and (reaches if is_pattern else target == source)

        pairs = list(product(self.sources, targets))
        return [p for p in self.problems if not targets or any(hides(p.path, *x) for x in pairs)]

    def _is_pattern(self, target: str) -> bool:
        """A suite's own name may hold a pattern's signs."""
        return bool(set(target) & set("*?[")) and all(str(s.id) != target for s in self.suites)

    def _add_suites(self, source: Source, folder: Path) -> None:
        found: dict[str, SuiteFile] = {}
        for path in entries(folder):
            if path.is_dir() or path.suffix.lower() not in {".yml", ".yaml", ".json"}:
                self._refuse(path, "is not a suite: a suite is a file named <table>.yml")
            elif path.stem in found:
                self._refuse(path, f"{found[path.stem].path.name} has the same name; keep one")
            else:
                found[path.stem] = self.suite_at(source, path)
        self.suites.extend(found.values())
        if found:
            return
        if not source.suites and ("*" in source.ignore or source.name in self._compared_with):
            self.only_copies.add(source.name)
        else:
            cause = f"source {source.suites_folder} has no suites; add a <table>.yml here"
            self._refuse(
                folder, f"{cause}, or `ignore: '*'` in sources.yml if it is only for `dq diff`"
            )

    @cached_property
    def _compared_with(self) -> set[str]:
        sources = self.sources
        return {name for s in sources.values() for name in compared_with(self.root, s, sources)}

    def _refuse(self, path: Path, cause: str) -> None:
        problem = FileError(path, None, cause)
        # Sources may share a folder.
        if str(problem) not in map(str, self.problems):
            self.problems.append(problem)


def rules_in(root: Path, sources: Mapping[str, Source]) -> list[Rule]:
    return [read_rule(path, sources) for path in entries(root / RULES)]


def compared_with(root: Path, source: Source, sources: Mapping[str, Source]) -> set[str]:
    """The sources that its `same_as` checks may name. Parsing every suite would take seconds."""
    words = set()
    for path in (*entries(root / "expectations" / source.suites_folder), *entries(root / RULES)):
        with suppress(OSError):
            # Without its NULs, UTF-16 reads well enough.
            text = path.read_text("utf-8", "replace").replace("\0", "")
            text = re.sub(r"(?m)^\s*#.*", "", text)
            if re.search(f"same_as|{SAME_AS}", text, re.IGNORECASE):
                values = [
                    str(value) for name, value in source.vars.items() if f"vars.{name}" in text
                ]
                words.update(
                    re.findall(r"([\w-]+)\.", " ".join([text, *(f"{v}." for v in values)]))
                )
    return words & sources.keys()


def _picks(target: str, suite: SuiteId, is_pattern: bool) -> bool:
    if not is_pattern:
        return target in {suite.source, str(suite)}
    names = [str(suite)] if "." in target else [suite.source, suite.name]
    return any(fnmatchcase(name, target) for name in names)


def entries(folder: Path) -> Iterator[Path]:
    """What a folder holds, less notes and the files that editors and desktops leave."""
    for path in sorted(folder.glob("*"), key=str):
        name = path.name.lower()
        if not name.startswith((".", "#")) and not name.endswith(("~", ".md", ".ini", "thumbs.db")):
            yield path
