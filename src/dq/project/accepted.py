"""The bad rows that people have accepted: a file for each suite, and a line for each row."""

import datetime as dt
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from dq.model.baseline import Change, NewLevel
from dq.model.errors import FileError
from dq.model.exact_json import from_json, to_json
from dq.model.names import SuiteId
from dq.model.results import on_day
from dq.model.row_ids import FIGURE, KIND, RowFault, RowId, fields_of
from dq.project.folder import Project, entries
from dq.project.saving import save_whole
from dq.project.suites import Suite

FOLDER = "accepted"
WHOLE: RowId = to_json({FIGURE: "all rows"})
"""Stands for the one group of a check with no `by`."""
MAX_LINES = 500_000
"""Of one suite. A run holds them all in memory."""
_NEW_LEVEL = "new level"
_TOO_MANY = (
    f"a suite takes at most {MAX_LINES:,} accepted rows; "
    "leave old rows out with `where`, or allow for them with `max_bad_rows`"
)


class Accepted(NamedTuple):
    check: str
    """Its title."""
    row: RowId
    fault: RowFault | None
    day: dt.date | None
    reason: str
    at: dt.datetime
    level: NewLevel | None = None
    """If its fault says that a figure has a new usual level. It then excuses no row."""

    @property
    def parts(self) -> list[str]:
        """Those that may be hidden."""
        return [self.row, self.fault] if self.fault else [self.row]


class _Change(msgspec.Struct, forbid_unknown_fields=True):
    times: float = 1
    plus: float = 0
    weekday: bool = False


def level_fault(change: Change, made_of: Iterable[str]) -> RowFault:
    """A difference tells of its columns' values, so it names them: a later mark will hide it."""
    word, number = ("plus", change.plus) if change.plus else ("times", change.times)
    figure = {"weekday": True} if change.of_weekday else {word: float(f"{number:.8g}")}
    return to_json(
        {KIND: _NEW_LEVEL, FIGURE: figure} | dict.fromkeys(made_of if change.plus else ())
    )


class _Line(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, omit_defaults=True):
    check: str
    row: Annotated[dict[str, Any], msgspec.Meta(min_length=1)]
    day: dt.date | None = None
    fault: dict[str, Any] | None = None
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    at: Annotated[dt.datetime, msgspec.Meta(tz=True)]


def accepted_path(root: Path, suite: SuiteId) -> Path:
    return root / FOLDER / suite.source / f"{suite.name}.jsonl"


def read_accepted(root: Path, suite: SuiteId) -> list[Accepted]:
    return [accepted for _, accepted in _numbered(accepted_path(root, suite))]


def write_accepted(root: Path, suite: SuiteId, rows: Iterable[Accepted]) -> Path:
    """Replaces the suite's file, or removes it if there are no rows."""
    path = accepted_path(root, suite)
    in_order = sorted(rows, key=lambda e: (e.check, _naturally(e.row), str(e.day), e.at))
    if len(in_order) > MAX_LINES:
        raise FileError(path, None, _TOO_MANY)
    lines = [f"{to_json(_line(each))}\n" for each in in_order]
    if lines:
        save_whole(path, "".join(lines))
        return path
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(path, None, f"cannot be deleted: {error.strerror}") from None
    return path


def stray_files(project: Project) -> Iterator[FileError]:
    known = {accepted_path(project.root, suite.id) for suite in project.suites}
    for folder in entries(project.root / FOLDER):
        for path in entries(folder) if folder.is_dir() else [folder]:
            if path not in known:
                cause = f"belongs to no suite; its place is {FOLDER}/<source>/<suite>.jsonl"
                yield FileError(path, None, cause)


def faults_of_accepted(
    root: Path, suite: Suite, tells: Callable[[Iterable[str]], bool]
) -> list[FileError]:
    """The first line of each. `tells` says whether an id's fields give a sensitive value away."""
    path, titles = accepted_path(root, suite.id), [c.title for c in suite.possible_checks]
    faults: dict[str, int] = {}
    try:
        for line, each in _numbered(path):
            if each.check not in titles:
                faults.setdefault(f"the suite has no check {each.check!r}", line)
            elif any(tells(fields_of(part)) for part in each.parts):
                cause = "this row tells a sensitive value, or lets it be guessed"
                faults.setdefault(f"{cause}; `dq accept {suite.id} --tidy` hides it", line)
    except FileError as error:
        return [error]
    return [FileError(path, line, cause) for cause, line in faults.items()]


def _numbered(path: Path) -> Iterator[tuple[int, Accepted]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(islice(file, MAX_LINES + 1))
    except FileNotFoundError:
        return
    except OSError as error:
        raise FileError(path, None, f"cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise FileError(path, None, "is not UTF-8 text; save it as UTF-8") from None
    if len(lines) > MAX_LINES:
        raise FileError(path, None, _TOO_MANY)
    for number, written in enumerate(lines, 1):
        if not written.strip():
            continue
        try:
            line = from_json(written, _Line)
            fault = None if line.fault is None else to_json(line.fault)
            level = _level(line)
        except msgspec.DecodeError as error:
            raise FileError(path, number, f"is not as `dq accept` writes it: {error}") from None
        row = to_json(line.row)
        yield number, Accepted(line.check, row, fault, line.day, line.reason, line.at, level)


def _level(line: _Line) -> NewLevel | None:
    if not line.fault or line.fault.get(KIND) != _NEW_LEVEL:
        return None
    at, change = line.at.astimezone(dt.UTC), from_json(to_json(line.fault.get(FIGURE)), _Change)
    return NewLevel(
        on_day(line.day or at.date(), at), Change(change.times, change.plus, change.weekday)
    )


def _line(each: Accepted) -> _Line:
    fault = None if each.fault is None else fields_of(each.fault)
    row, day = fields_of(each.row), each.day
    return _Line(check=each.check, row=row, day=day, fault=fault, reason=each.reason, at=each.at)


def _naturally(row: RowId) -> str:
    """So that 9 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(40), row)
