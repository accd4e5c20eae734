"""Keys, whether declared or only found in the data."""

from collections.abc import Iterator

import sqlalchemy as sa

from dq.db.column import Column
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.model.names import words
from dq.model.wording import counted
from dq.profile.draft import Proposal, guess
from dq.profile.stated import allowing
from dq.profile.tally import Tally
from dq.profile.words import LABELS, PERIODS, is_identifier
from dq.profile.wrong import Harm, Wrong

_COMPOUND = "expect_compound_columns_to_be_unique"
_MAX_PARTS = 4


def declared_key(db: Snapshot, table: Table, key: list[Tally], required: set[str]) -> Proposal:
    columns = [tally.column for tally in key]
    names = [column.name for column in columns]
    proposal = Proposal("unique", column=names[0])
    if len(key) > 1:
        proposal = Proposal(_COMPOUND, {"column_list": names})
        if any(tally.nulls or tally.column.name not in required for tally in key):
            # To a UNIQUE key, rows with a NULL are never the same.
            proposal.arguments["ignore_row_if"] = "any_value_is_missing"
    is_enforced = table.cannot_repeat(columns, nulls_count=False)
    bad, total = (0, 0) if is_enforced else _repeated(db, table, columns)
    return allowing(
        proposal, Wrong(Harm.BROKEN_KEY, ", ".join(names), "a repeated key", bad, total)
    )


def found_keys(
    db: Snapshot, table: Table, tallies: list[Tally], keys: list[list[str]], about_people: bool
) -> Iterator[Proposal]:
    found = bool(keys)
    for tally in tallies:
        name = tally.column.name
        leads = not keys and tally is tallies[0]
        hopeful = [name] not in keys and _may_be_key(tally, leads, about_people)
        if hopeful and not _repeated(db, table, [tally.column])[0]:
            found = True
            yield guess("unique", f"no repeat in {counted(tally.values, 'value')}").under(name)
    parts = [tally.column for tally in tallies if _may_be_part_of_key(tally)][:_MAX_PARTS]
    for size in range(2, 0 if found else len(parts) + 1):
        if not _repeated(db, table, parts[:size])[0]:
            evidence = f"no repeat in {counted(tallies[0].rows, 'row')}"
            yield guess(_COMPOUND, evidence, column_list=[part.name for part in parts[:size]])
            break


def _may_be_part_of_key(tally: Tally) -> bool:
    """A table of facts has one row for each combination of its ids and its period."""
    name = tally.column.name
    is_period = not PERIODS.isdisjoint(words(name)[-1:])
    return tally.values == tally.rows >= 30 and (is_identifier(name) or is_period)


def _may_be_key(tally: Tally, leads: bool, about_people: bool) -> bool:
    """Amounts, dates and people's names differ only by chance."""
    if tally.repeats or tally.moments or tally.nested or tally.values < (1 if leads else 2):
        return False
    said = words(tally.column.name)
    if {"zip", "postal", "post"}.intersection(said):
        return False
    if is_identifier(tally.column.name):
        return leads or said == ["id"] or tally.values >= 30
    if not tally.is_text or tally.numbers:
        return False
    is_uuid = not (tally.missing("UUIDs") and tally.missing("UUIDs in capitals"))
    is_label = not LABELS.isdisjoint(said[-1:]) and (
        not about_people or said[-1] in {"email", "username", "login"}
    )
    return is_uuid or is_label or (leads and not about_people)


def _repeated(db: Snapshot, table: Table, columns: list[Column]) -> tuple[int, int]:
    """How many rows share their key with another, and how many have a key."""
    keys = select(*(column.key for column in columns))
    rows = table.for_sorting(keys.where(*(column.present for column in columns)))
    groups = (
        sa.select(sa.func.count().label("dq_rows"))
        .group_by(*rows.c)
        .select_from(rows)
        .prefix_with(db.grouping_hint)
        .subquery("dq_groups")
    )
    size = groups.c.dq_rows
    ((bad, total),) = db.rows(select(sa.func.sum(sa.case((size > 1, size))), sa.func.sum(size)))
    return int(bad or 0), int(total or 0)
