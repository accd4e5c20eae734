"""`dq diff shop replica`: which tables there are to compare, and what each comparison finds."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from dq.checks.base.arguments import Arguments
from dq.db import read_giving_way
from dq.db.errors import loss_as_error
from dq.db.snapshot import Snapshot
from dq.db.writer import is_ours
from dq.engine.comparison_executor import diff, on_one_side
from dq.engine.context import Context
from dq.model import progress
from dq.model.errors import DqError
from dq.model.stopping import raise_if_stopped
from dq.privacy.redacted import RedactedResult
from dq.project.sources import matches


class Pair(NamedTuple):
    """The original's name and the copy's, or None where there is no such table."""

    ours: str | None
    theirs: str | None

    @property
    def name(self) -> str:
        return self.ours or self.theirs or ""


class Tables(NamedTuple):
    pairs: list[Pair]
    ignored: list[str]


def tables_of(context: Context, original: str, copy: str, pattern: str) -> Tables:
    """No views, and none that the original's source ignores, unless it ignores all."""
    ours, theirs = (
        [n for n in _names(context, s) if fnmatchcase(n, pattern)] for s in (original, copy)
    )
    patterns = [each for each in context.project.source(original).ignore if each != "*"]
    ignored = sorted({name for name in (*ours, *theirs) if matches(name, patterns)})
    ours, theirs = ([name for name in each if name not in ignored] for each in (ours, theirs))
    if not (ours or theirs):
        which = "table" if pattern == "*" else f"table like {pattern!r}"
        raise DqError(f"found no {which} to compare in {original} or {copy}")
    free, pairs = dict.fromkeys(theirs), dict[str, str | None]()
    for spelled in (str, str.casefold):
        by_spelling = {spelled(name): name for name in free}
        for name in (name for name in ours if not pairs.get(name)):
            pairs[name] = by_spelling.pop(spelled(name), None)
            free.pop(pairs[name] or "", None)
    return Tables([*map(Pair._make, pairs.items()), *(Pair(None, name) for name in free)], ignored)


def diff_all(
    context: Context, original: str, copy: str, tables: Tables, arguments: Arguments
) -> Iterator[RedactedResult]:
    for number, pair in enumerate(tables.pairs, 1):
        raise_if_stopped()
        name, to = pair.name, {"to": f"{copy}.{pair.theirs or pair.ours}"}
        with progress.within(f"{name} ({number} of {len(tables.pairs)})"):
            if pair.ours and pair.theirs:
                yield diff(context, f"{original}.{name}", arguments | to, allow_empty=True)
            else:
                note = f"only {original if pair.ours else copy} has this table"
                yield on_one_side(context, f"{original}.{name}", to, note)


def _names(context: Context, source: str) -> list[str]:
    def read(db: Snapshot) -> list[str]:
        return sorted(n for n in {*db.table_names()} - {*db.view_names()} if not is_ours(n))

    with loss_as_error(f"{source}: "):
        return read_giving_way(context.source(source), read, profiled="diff")
