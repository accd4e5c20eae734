"""Checks against what MySQL lets happen in silence, and how much of it has happened already."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from dq.checks.ailments import NEAR_WIDTH, piles_up
from dq.checks.has_constraints import WITH_TRANSACTIONS, spelled
from dq.checks.headroom import MAX_USED, most_used, parents_of
from dq.db.snapshot import Snapshot
from dq.db.table import Table
from dq.model.errors import DqError
from dq.profile.catalogue import keys_among
from dq.profile.choices import Choices
from dq.profile.daily import prefix_of
from dq.profile.draft import HAS_CONSTRAINTS, Proposal
from dq.profile.stated import allowing
from dq.profile.tally import Tally
from dq.profile.wrong import Harm, Wrong

# A narrower column is often as wide as its longest code or word, by design.
_LEAST_WIDTH = 16
_ENDLESS = 10**18


def text_checks(tally: Tally, is_listed: bool) -> Iterator[Proposal]:
    """`is_listed` says that it holds a few known values, of which one may well fill it."""
    name, declared = tally.column.name, tally.column.declared
    if not tally.is_text or declared.members or not tally.filled:
        return
    is_prose = tally.has_words and not (is_listed or tally.moments or tally.fields)
    if tally.garbled or is_prose:
        wrong = Wrong(Harm.GARBLED, name, "garbled text", tally.garbled, tally.values)
        yield allowing(Proposal("not_garbled"), wrong)
    width, lengths = declared.max_length or 0, tally.lengths
    if width < _LEAST_WIDTH or is_listed or tally.column.path or len(lengths.keys() - {0}) < 2:
        return
    near = sum(lengths[length] for length in range(width - NEAR_WIDTH, width))
    cut = tally.full if piles_up(tally.full, near, tally.filled) else 0
    # Past the width, the database enforces none.
    if max(lengths) <= width and (is_prose or 2 * max(lengths) >= width):
        wrong = Wrong(Harm.CUT_OFF, name, f"text cut off at {width} characters", cut, tally.values)
        yield allowing(Proposal("not_truncated"), wrong)


def zero_dates(tally: Tally) -> Wrong:
    count = 0 if tally.moments is None else tally.zero_dates
    return Wrong(Harm.ZERO_DATES, tally.column.name, "a zero date", count, tally.values)


def headroom_check(
    db: Snapshot, table: Table, tally: Tally, references: Sequence[str]
) -> Proposal | None:
    """For a key that counts up, and for a column that is narrower than a key it refers to."""
    column = tally.column
    if table.is_view or not (limits := column.declared.whole_range) or limits[1] > _ENDLESS:
        return None
    with suppress(DqError):  # A parent that cannot be read is told of with its reference.
        parents = parents_of(db, table, column, references)
        is_narrow = any((its.declared.whole_range or limits)[1] > limits[1] for _, its in parents)
        if column.declared.is_serial or is_narrow or (not parents and _counts_up(table, tally)):
            used, cause = most_used(db, table, column, parents, limits)
            if used * 100 <= MAX_USED:
                return Proposal("headroom")
            wrong = Wrong(Harm.OUT_OF_IDS, column.name, cause, *used.as_integer_ratio())
            return Proposal("headroom", evidence=f"{wrong.words}, so this fails", wrong=wrong)
    return None


def _counts_up(table: Table, tally: Tally) -> bool:
    """As the ids do that an application gives out. Random ones fill their range from the start."""
    if [tally.column.name] != list(table.primary_key) or not tally.numbers or tally.values < 1000:
        return False
    low, high = tally.numbers
    return high - low <= 100 * tally.values


def constraints_check(db: Snapshot, table: Table, choices: Choices) -> Proposal | None:
    if table.is_view or table.is_partly_granted or not db.tracks_changes:
        return None

    def are_kept(names: Sequence[str]) -> bool:
        return not any(map(choices.excludes, names))

    primary = next((list(index.columns) for index in table.indexes if index.is_primary), [])
    unique = keys_among([index for index in table.unique_keys if not index.is_primary])
    required = [c.name for c in table.declared if not c.nullable and c.name not in primary]
    parents: dict[str, list[str]] = {}
    for columns, to in (spelled(k) for k in db.foreign_keys(table) if are_kept(k.child.columns)):
        parents.setdefault(columns, []).extend(to)
    arguments: dict[str, Any] = {
        "primary_key": primary if are_kept(primary) else [],
        "unique": list(filter(are_kept, unique)),
        "not_null": [name for name in required if are_kept([name])],
        "foreign_keys": {columns: to if to[1:] else to[0] for columns, to in parents.items()},
        # Each day's table gives its own names to these.
        "checks": [] if prefix_of(table.name) else db.check_constraints(table),
    }
    if not (arguments := {key: value for key, value in arguments.items() if value}):
        return None
    if table.engine and table.engine.lower() not in WITH_TRANSACTIONS:
        arguments["engine"] = table.engine
    return Proposal(HAS_CONSTRAINTS, arguments)
