"""Puts a draft into the project."""

import hashlib
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from dq.checks import KINDS
from dq.checks.queries import QUERY
from dq.model.errors import DqError, FileError
from dq.model.results import now
from dq.profile.daily import prefix_of
from dq.profile.draft import HAS_COLUMNS, HEADING, Draft
from dq.profile.record import Record
from dq.project.folder import Project, SuiteFile
from dq.project.suites import Check, Suite, read_suite
from dq.project.suites.finder import SuiteFinder
from dq.project.suites.reader import rule_checks
from dq.project.yaml_file import as_list

_MAX_NAME_BYTES = 120
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_IMPLIES = {"expect_column_values_to_not_be_blank": "expect_column_values_to_not_be_null"}


@dataclass
class Folder:
    """The suites that one source has."""

    project: Project
    source: str

    @cached_property
    def finder(self) -> SuiteFinder:
        return SuiteFinder(self.project, self.source, now().date(), KINDS)

    @property
    def path(self) -> Path:
        return self.project.folder_of(self.source)

    @cached_property
    def record(self) -> Record:
        return Record.read(self.path)

    @property
    def predates_record(self) -> bool:
        """It was profiled, and nothing says which tables there were then."""
        files = (file.path for file in self.project.suites if file.source == self.source)
        return not self.record.tables and any(HEADING.encode() in f.read_bytes() for f in files)

    def file_at(self, path: Path) -> SuiteFile:
        return self.project.suite_at(self.project.sources[self.source], path)

    def read(self, file: SuiteFile) -> Suite:
        return read_suite(file, now().date(), KINDS)

    def suites_of(self, table: str, series: str | None) -> list[Suite]:
        for name in file_names(table, series):
            # A broken suite of the table must be mended, and not be given a second one.
            self.finder.named(name)
        if series:
            return [suite for suite in self.finder.readable if prefix_of(suite.table) == series]
        return self._by_table.get(table, [])

    @cached_property
    def _by_table(self) -> dict[str, list[Suite]]:
        found = defaultdict(list)
        for suite in self.finder.readable:
            found[suite.table].append(suite)
        return found

    def suite_named(self, name: str) -> Suite | None:
        with suppress(FileError):
            return self.finder.named(name)
        return None

    def yielding_to_rules(self, draft: Draft, columns: list[str]) -> Draft:
        """Without the guesses at what a rule states."""
        source = self.project.sources[self.source]
        ruled = {
            check.id
            for rule in self.project.rules
            if rule.concerns(source) and rule.fits(draft.table, columns)
            for check in rule_checks(rule, draft.table, now().date(), KINDS, source.vars).checks
        }
        if not ruled:
            return draft
        drafted = zip(draft.checks, read_back(draft, "draft").checks, strict=True)
        needless = [p for p, check in drafted if check.id in ruled and check.severity != "critical"]
        return replace(draft, proposals=[p for p in draft.proposals if p not in needless])

    def create(self, draft: Draft) -> Path:
        *_, last = names = file_names(draft.table, draft.series)
        name = self.free_name(names) or last
        _sound(text := draft.as_suite(name), name)
        return self.write(name, text)

    def free_name(self, names: Iterable[str]) -> str:
        """The first that no file has, or else none."""
        return next((name for name in names if name.lower() not in self._taken), "")

    @cached_property
    def _taken(self) -> set[str]:
        # Some file systems ignore letter case.
        return {path.stem.lower() for path in self.path.glob("*")}

    def write(self, name: str, text: str) -> Path:
        """A new suite, and never over one that is there."""
        if (self.project.root / "suite.schema.json").exists():
            text = f"# yaml-language-server: $schema=../../suite.schema.json\n{text}"
        path = self.path / f"{name}.yml"
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise FileError(path, None, f"cannot be written: {error.strerror}") from None
        self._taken.add(name.lower())
        return path


def additions(draft: Draft, suites: list[Suite]) -> Draft:
    """What the suites lack. A check of the user's stands for any of its kind on its columns."""
    checks = [check for suite in suites for check in suite.checks]
    have = {_subject(check) for check in checks}
    implying = (check for check in checks if check.expectation in _IMPLIES)
    have |= {_subject(replace(c, kind=KINDS[_IMPLIES[c.expectation]])) for c in implying}
    if any(check.expectation.startswith("expect_table_columns_to_match") for check in checks):
        draft = replace(draft, proposals=[p for p in draft.proposals if p.kind != HAS_COLUMNS])
    if not draft.checks:
        return replace(draft, proposals=[])
    drafted = zip(draft.checks, read_back(draft, "draft").checks, strict=True)
    marked = {name.lower() for suite in suites for name in suite.sensitive}
    return replace(
        draft,
        proposals=[proposal for proposal, check in drafted if _subject(check) not in have],
        sensitive=[name for name in draft.sensitive if name.lower() not in marked],
    )


def _subject(check: Check) -> tuple[str, frozenset[str], str | None]:
    columns = frozenset(map(str.lower, [*check.columns, *as_list(check.arguments.get("time"))]))
    is_sql = QUERY in check.arguments or "condition" in check.arguments
    return check.expectation, columns, check.name if is_sql else None


def suite_from(text: str, name: str) -> Suite:
    """As `dq check` will read it. An error starts with its line."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "draft.yml")
        path.write_text(text, encoding="utf-8")
        try:
            return read_suite(SuiteFile("", name, path), now().date(), KINDS)
        except FileError as error:
            raise DqError(str(error).removeprefix(f"{path}:")) from None


def read_back(draft: Draft, name: str) -> Suite:
    return _sound(draft.as_suite(name), name)


def _sound(text: str, name: str) -> Suite:
    try:
        suite = suite_from(text, name)
    except DqError as error:
        raise DqError(f"its suite would be refused, at line {error}") from None
    for check in suite.checks:
        KINDS[check.expectation].check_arguments(check.arguments)
    return suite


def file_names(table: str, series: str | None) -> list[str]:
    """The table's own name, if any system can hold a file of it, and one that is its alone."""
    table = series.rstrip("_") if series else table
    safe = re.sub(r"[^\w-]+", "-", table).strip("-")[:30]
    hashed = f"{safe}-{hashlib.sha256(table.encode()).hexdigest()[:6]}".lstrip("-")
    portable = re.fullmatch(r"\w([\w .$-]*[\w$])?", table) and len(table.encode()) < _MAX_NAME_BYTES
    return [table, hashed] if portable and not _RESERVED_ON_WINDOWS.fullmatch(table) else [hashed]
