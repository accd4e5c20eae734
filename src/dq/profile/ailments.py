"""Checks against what MySQL lets happen in silence, and how much of it has happened already."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from typing import Any

import sqlalchemy as sa

from dq.checks.ailments import by_length, cut_off, is_garbled
from dq.checks.has_constraints import WITH_TRANSACTIONS, spelled
from dq.checks.headroom import MAX_USED, most_used, parents_of
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.model.results import Origin
from dq.privacy.policy import Policy
from dq.profile.catalogue import keys_among
from dq.profile.choices import Choices
from dq.profile.daily import prefix_of
from dq.profile.draft import HAS_CONSTRAINTS, Proposal
from dq.profile.references import lasting_keys
from dq.profile.stated import allowing
from dq.profile.tally import Tally
from dq.profile.wrong import Harm, Wrong

# A narrower column is often as wide as its longest code or word, by design.
_LEAST_WIDTH = 16
_ENDLESS = 10**18


def text_checks(db: Snapshot, table: Table, tallies: list[Tally]) -> Iterator[Proposal]:
    """The checks' own conditions count the damage, in one query, and only where some may be."""
    texts = [t for t in tallies if t.is_text and t.filled and not t.column.declared.members]
    texts = [t for t in texts if not (t.fields or t.moments)]
    accented = [t for t in texts if not t.is_ascii]
    long = [t for t in texts if _may_be_cut(t) and 4 * max(t.lengths) >= _width(t)]
    conditions = [is_garbled(t.column) for t in accented]
    conditions += [condition for t in long for condition in by_length(t.column)]
    query = select(*(sa.func.count(sa.case((each, 1))) for each in conditions))
    counts = iter(db.rows(query.select_from(table.sql))[0] if conditions else [])
    garbled = {tally: next(counts) for tally in accented}
    cut = {tally: cut_off([*islice(counts, 4)]) for tally in long}
    for tally in texts:
        name, is_prose = tally.column.name, tally.has_space or not tally.is_ascii
        if (bad := garbled.get(tally, 0)) or (is_prose and not _has_few_values(tally)):
            wrong = Wrong(Harm.GARBLED, name, "garbled text", bad, tally.values)
            yield allowing(Proposal("not_garbled", column=name), wrong)
        if _may_be_cut(tally) and (is_prose or tally in cut):
            what = f"text cut off at its width of {_width(tally):,}"
            wrong = Wrong(Harm.CUT_OFF, name, what, cut.get(tally, 0), tally.values)
            yield allowing(Proposal("not_truncated", column=name), wrong)


def _width(tally: Tally) -> int:
    return 0 if tally.column.path else tally.column.declared.max_length or 0


def _has_few_values(tally: Tally) -> bool:
    return tally.all_kept and len(tally.kept) <= 20 and tally.values >= 2 * len(tally.kept)


def _may_be_cut(tally: Tally) -> bool:
    """One of a few words or formats may fill a column by design. SQLite enforces no width."""
    is_free = len(tally.lengths) >= 5 and not _has_few_values(tally)
    return is_free and _LEAST_WIDTH <= _width(tally) >= max(tally.lengths)


def zero_dates(tally: Tally) -> Wrong:
    count = 0 if tally.moments is None else tally.zero_dates
    return Wrong(Harm.ZERO_DATES, tally.column.name, "a zero date", count, tally.values)


def headroom_check(
    db: Snapshot, table: Table, policy: Policy, tally: Tally, references: list[Proposal]
) -> Proposal | None:
    """For a key that counts up, and for what refers to one, which may be widened without it."""
    column = tally.column
    if table.is_view or not (limits := column.declared.whole_range) or limits[1] > _ENDLESS:
        return None
    parents = parents_of(db, table, column, [each.arguments["to"] for each in references])
    is_own = column.declared.is_serial or _counts_up(table, tally)
    if not (is_own or parents):
        return None
    proposal = Proposal("headroom", is_guess=not is_own and all(r.is_guess for r in references))
    used, cause = most_used(db, table, column, parents, limits)
    if used * 100 <= MAX_USED:
        return proposal
    how_much = f"{math.floor(used * 1000) / 10:g}%"
    if policy.why_of([Origin(its.name, each.name) for its, each in [(table, column), *parents]]):
        used, how_much = Fraction(MAX_USED, 100), f"over {MAX_USED}%"
    what = f"{how_much} of its range is used, by {cause}"
    wrong = Wrong(Harm.OUT_OF_IDS, column.name, what, int(used * 1000), None)
    return replace(proposal, evidence=what, wrong=wrong)


def _counts_up(table: Table, tally: Tally) -> bool:
    """As the ids do that an application gives out. Codes and random ids leave gaps."""
    is_key = [tally.column.name] == list(table.primary_key) and tally.column.declared.limits
    if not (is_key and tally.numbers) or tally.values < 1000:
        return False
    low, high = tally.numbers
    return high - low <= 2 * tally.values


def constraints_check(db: Snapshot, table: Table, choices: Choices) -> Proposal | None:
    if table.is_view or table.is_partly_granted or not db.tracks_changes:
        return None

    def are_kept(names: Sequence[str]) -> bool:
        return not any(map(choices.excludes, names))

    primary = next((list(index.columns) for index in table.indexes if index.is_primary), [])
    unique = keys_among([index for index in table.unique_keys if not index.is_primary])
    required = [c.name for c in table.declared if not c.nullable and c.name not in primary]
    parents: dict[str, list[str]] = {}
    keys = (key for key in lasting_keys(db, table) if are_kept(key.child.columns))
    for columns, to in map(spelled, keys):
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
