"""Keys, whether declared or only found in the data."""

from collections.abc import Iterator

import sqlalchemy as sa

from dq.engine.databases.column import Column
from dq.engine.databases.snapshot import Snapshot, Table, select
from dq.profile.draft import Proposal, guess
from dq.profile.guesses import MIN_VALUES
from dq.profile.stated import stated
from dq.profile.tally import Tally
from dq.profile.words import LABELS, is_identifier, words
from dq.results import counted

_COMPOUND = "expect_compound_columns_to_be_unique"


def declared_key(db: Snapshot, table: Table, key: list[Tally], required: set[str]) -> Proposal:
    columns = [tally.column for tally in key]
    names = [column.name for column in columns]
    proposal = Proposal("unique", column=names[0])
    if len(key) > 1:
        proposal = Proposal(_COMPOUND, {"column_list": names})
        if any(tally.nulls or tally.column.name not in required for tally in key):
            # To a UNIQUE key, rows with a NULL are never the same.
            proposal.arguments["ignore_row_if"] = "any_value_is_missing"
    is_enforced = names == table.primary_key and all(column.never_null for column in columns)
    bad, total = (0, 0) if is_enforced else _repeated(db, columns)
    return stated(proposal, f"the key ({', '.join(names)})", bad, total)


def found_keys(
    db: Snapshot, tallies: list[Tally], keys: list[list[str]], about_people: bool
) -> Iterator[Proposal]:
    found = bool(keys)
    for tally in tallies:
        name = tally.column.name
        leads = not keys and tally is tallies[0]
        hopeful = [name] not in keys and _may_be_key(tally, leads, about_people)
        if hopeful and not _repeated(db, [tally.column])[0]:
            found = True
            yield guess("unique", f"no repeat in {counted(tally.values, 'value')}").under(name)
    parts = [t for t in tallies if is_identifier(t.column.name) and t.values == t.rows >= 30][:2]
    if not found and len(parts) == 2 and not _repeated(db, [t.column for t in parts])[0]:
        names = [tally.column.name for tally in parts]
        yield guess(_COMPOUND, f"no repeat in {counted(parts[0].rows, 'row')}", column_list=names)


def _may_be_key(tally: Tally, leads: bool, about_people: bool) -> bool:
    """Amounts, dates and people's names differ only by chance."""
    if tally.repeats or tally.values < MIN_VALUES or tally.moments or tally.nested:
        return False
    said = words(tally.column.name)
    if {"zip", "postal", "post"}.intersection(said):
        return False
    if is_identifier(tally.column.name):
        return leads or said == ["id"] or tally.values >= 30
    if not tally.is_text or tally.numbers:
        return False
    is_uuid = 0 in (tally.misses.get("UUIDs"), tally.misses.get("UUIDs in capitals"))
    is_label = not LABELS.isdisjoint(said[-1:]) and (
        not about_people or said[-1] in {"email", "username", "login"}
    )
    return is_uuid or is_label or (leads and not about_people)


def _repeated(db: Snapshot, columns: list[Column]) -> tuple[int, int]:
    """How many rows share their key with another, and how many have a key."""
    keys = [column.key.label(f"dq_key{n}") for n, column in enumerate(columns)]
    groups = (
        sa.select(sa.func.count().label("dq_rows"), *keys)
        .where(*(column.present for column in columns))
        .group_by(*(sa.literal_column(key.name) for key in keys))
        .prefix_with(db.grouping_hint)
        .subquery("dq_groups")
    )
    size = groups.c.dq_rows
    ((bad, total),) = db.rows(select(sa.func.sum(sa.case((size > 1, size))), sa.func.sum(size)))
    return int(bad or 0), int(total or 0)
