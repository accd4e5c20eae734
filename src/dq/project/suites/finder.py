"""Which of a source's suites are about a table. It parses only the files that may be."""

import datetime as dt
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from dq.model.errors import FileError
from dq.model.names import as_word
from dq.project.folder import Project, SuiteFile
from dq.project.suites.model import Suite
from dq.project.suites.placeholders import with_dates
from dq.project.suites.reader import read_suite
from dq.project.suites.syntax import Syntax

_WORD = re.compile(r"\w+")
_ESCAPED_LETTER = re.compile(r"\\(?:u[0-9a-f]{4}|x[0-9a-f]{2})", re.I)


@dataclass(frozen=True)
class SuiteFinder:
    project: Project
    source: str
    date: dt.date
    kinds: Mapping[str, Syntax]
    read: dict[Path, Suite] = field(default_factory=dict)
    """Those that have been parsed."""

    def named(self, name: str) -> Suite | None:
        """In any letter case, if no file has the very name."""
        alike = self._by_name.get(name.casefold(), [])
        file = min(alike, key=lambda file: file.name != name, default=None)
        return self.suite(file) if file else None

    def mentioning(self, name: str) -> list[Suite]:
        """Those that hold the name as a word. A broken one among them is an error."""
        return [self.suite(file) for file in self._with_word(name)]

    def mentions(self, name: str) -> bool:
        return bool(self._with_word(name))

    def of_table(self, table: str, bare: Callable[[str], str]) -> list[Suite]:
        """`bare` gives the same for all of a table's names."""
        suites = self.mentioning(bare(table).rpartition(".")[2])
        return [suite for suite in suites if bare(suite.table) == bare(table)]

    def every_suite(self) -> list[Suite]:
        """A broken one is an error."""
        return list(map(self.suite, self._files))

    @cached_property
    def readable(self) -> list[Suite]:
        """All but the broken ones. This parses every file."""
        suites = []
        for file in self._files:
            with suppress(FileError):
                suites.append(self.suite(file))
        return suites

    def _with_word(self, name: str) -> list[SuiteFile]:
        word = as_word(name.casefold())
        parts = (self._by_word.get(part, []) for part in _WORD.findall(name.casefold()))
        files = min(parts, key=len, default=self._files)
        return [file for file in files if word.search(self._texts[file.name])]

    @cached_property
    def _by_name(self) -> dict[str, list[SuiteFile]]:
        found = defaultdict(list)
        for file in self._files:
            found[file.name.casefold()].append(file)
        return found

    @cached_property
    def _by_word(self) -> dict[str, list[SuiteFile]]:
        found = defaultdict(list)
        for file in self._files:
            for word in set(_WORD.findall(self._texts[file.name])):
                found[word].append(file)
        return found

    @cached_property
    def _files(self) -> list[SuiteFile]:
        return [file for file in self.project.suites if file.source == self.source]

    @cached_property
    def _texts(self) -> dict[str, str]:
        def text_of(file: SuiteFile) -> str:
            # Without its NULs, UTF-16 reads well enough.
            paths = [file.path, *(rule.path for rule in file.rules if not rule.error)]
            text = " ".join(path.read_text("utf-8", "replace") for path in paths).replace("\0", "")
            text = _ESCAPED_LETTER.sub(lambda found: chr(int(found[0][2:], 16)), text)
            values = " ".join(map(str, file.vars.values())) if "vars." in text else ""
            return f"{file.name} {with_dates(f'{text} {values}', self.date)}".casefold()

        return {file.name: text_of(file) for file in self._files}

    def suite(self, file: SuiteFile) -> Suite:
        if file.path not in self.read:
            self.read[file.path] = read_suite(file, self.date, self.kinds)
        return self.read[file.path]
