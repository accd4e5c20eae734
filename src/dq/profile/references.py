"""References to other tables, whether declared or only suggested by names and values."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sqlalchemy as sa

from dq.checks.base.common import shared_scale
from dq.db.column import Column, Match, Sql, is_among_by_collation, is_collated
from dq.db.schema import Family, ForeignKey
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.model.errors import DqError
from dq.model.names import words
from dq.model.scales import Scale
from dq.model.wording import counted
from dq.profile.catalogue import Catalogue, keys_among
from dq.profile.daily import prefix_of
from dq.profile.draft import Proposal, guess
from dq.profile.stated import allowing, disabled
from dq.profile.tally import Tally
from dq.profile.words import IDENTIFIERS, SELF_REFERENCES, is_identifier
from dq.profile.wrong import Harm, Wrong
from dq.project.suites.placeholders import undated

_MAX_CANDIDATES = 3
_MAX_ORPHAN_SHARE = 0.05
_SMALL = 1000
_NAMES = {"name", "title"}


def lasting_keys(db: Snapshot, table: Table) -> list[ForeignKey]:
    """One suite serves each day's table, so it cannot name one day's parent."""
    keys = db.foreign_keys(table)
    return [key for key in keys if not (prefix_of(table.name) and prefix_of(key.parent.table))]


def declared_reference(db: Snapshot, table: Table, key: ForeignKey, child: Tally) -> Proposal:
    parent = ".".join(filter(None, [key.parent.schema, key.parent.table]))
    names = ", ".join(key.child.columns)
    columns = [table.column(name) for name in key.child.columns]
    to = [f"{parent}.{name}" for name in key.parent.columns]
    proposal = Proposal("references", {"to": to[0]}, column=child.column.name)
    if columns[1:]:
        proposal = Proposal("references", {"columns": [c.name for c in columns], "to": to})
    try:
        # `references` reads a dot as the end of the table's name.
        if "." not in f"{key.parent.schema}{key.parent.table}":
            parents = db.table(parent).aliased("dq_parent")
            matches = list(map(_match, columns, map(parents.column, key.parent.columns)))
            if any(map(is_collated, matches)):
                proposal = replace(proposal, arguments=proposal.arguments | {"use_collation": True})
                found = is_among_by_collation(matches)
            else:
                found = db.is_among(parents, *matches)
            return _with_orphans(proposal, names, parent, *_orphans(db, table, columns, found))
        query = _orphans_query(db, key)
        proposal = Proposal("sql", {"name": f"{names} in {parent}", "query": undated(query)})
        orphans = query.replace("{batch}", db.quoted(table.name, table.schema))
        ((bad,),) = db.rows(f"SELECT COUNT(*) FROM ({orphans}) dq_orphans")
        return _with_orphans(proposal, names, parent, bad, child.rows)
    except DqError as error:
        rule, cause = f"the foreign key ({names}) to {parent}", str(error).partition(";")[0]
        return disabled(proposal, f"{rule} cannot be followed: {cause}")


def _with_orphans(proposal: Proposal, column: str, parent: str, bad: int, total: int) -> Proposal:
    return allowing(proposal, Wrong(Harm.ORPHANS, column, f"orphans of {parent}", bad, total))


def found_reference(
    db: Snapshot, table: Table, tally: Tally, catalogue: Catalogue
) -> Proposal | None:
    if not tally.values or tally.moments or tally.nested or tally.column.family is Family.GEOMETRY:
        return None
    if tally.numbers and len(tally.kept) < 2:
        return None  # Nearly every table has a row 1.
    values = counted(tally.values, "value")
    for name, key in islice(_candidates(table, tally, catalogue), _MAX_CANDIDATES):
        with suppress(DqError):  # A table that cannot be read is no parent.
            parents = db.table(name).aliased("dq_parent")
            for target, allowed in _targets(parents, key, tally):
                to = f"{name}.{target.name}"
                has_parent = db.is_among(parents, _match(tally.column, target))
                orphans, _ = _orphans(db, table, [tally.column], has_parent)
                if orphans <= tally.values * allowed:
                    found = guess("references", f"undeclared; holds for all {values}", to=to)
                    return _with_orphans(found, tally.column.name, name, orphans, tally.values)
    return None


def _candidates(
    table: Table, tally: Tally, catalogue: Catalogue
) -> Iterator[tuple[str, str | None]]:
    """Tables that the column is named after, or after whose key it is named, and that key."""
    column = tally.column
    said = words(".".join(map(str, column.path)) or column.name)
    is_own_key = [column.name] in keys_among(table.indexes)[:1]
    by_key = []
    for name in catalogue.suggested_by(said, table.name):
        keys = catalogue.single_keys(name)
        if "." in name:
            continue
        if name == table.name:
            if "".join(said) in SELF_REFERENCES and keys and not is_own_key:
                yield name, keys[0]
            if is_own_key and _is_named_after(said, name):
                return  # order_item_id is the key of order_items, and refers to no items.
        elif _is_named_after(said, name):
            alike = [key for key in keys if words(key)[-1:] == said[-1:]]
            yield name, next(iter(alike or keys), None)
        elif keys and not is_own_key and is_identifier(keys[0]):
            # Small numbers fit any table's `id`, but `emp_no`, or codes in text, are telling.
            telling = len(words(keys[0])) > 1 or (tally.is_text and not tally.numbers)
            if telling and _ends_with(said, words(keys[0])):
                by_key.append((name, keys[0]))
    if by_key and not _may_fit_by_chance(tally, said, [name for name, _ in by_key], catalogue):
        yield from by_key


def _may_fit_by_chance(
    tally: Tally, said: list[str], parents: list[str], catalogue: Catalogue
) -> bool:
    """Small numbers are in every key that counts up, so the name must leave no other reading.

    `group_id` may be the key of store_group, and yet mean customer_group.
    """
    if not tally.numbers or tally.numbers[0] > _SMALL:
        return False
    namesakes = catalogue.ending_in("".join(said[-2:-1]))
    return len(tally.kept) < 3 or len({*parents, *namesakes}) > 1


def _is_named_after(said: list[str], table: str) -> bool:
    """As `ship_country_code`, `country` and `country_name` are, but `total_sales` is not."""
    if (IDENTIFIERS | _NAMES).intersection(said[-1:]) and _ends_with(said[:-1], words(table)):
        return True
    return bool(said) and "".join(said) == "".join(words(table))


def _ends_with(said: list[str], end: list[str]) -> bool:
    return bool(end) and any("".join(said[n:]) == "".join(end) for n in range(len(said)))


def _targets(parent: Table, key: str | None, child: Tally) -> Iterator[tuple[Column, float]]:
    """The parent's key and then its names, each with the share of orphans that leaves no doubt."""
    first = parent.declared[0].name
    # Where no key is declared, as in a file, a first column that is named like one will do.
    if key or (is_identifier(first) and is_identifier(child.column.name)):
        column = parent.column(key or first)
        if child.column.scale in {column.scale, Scale.TEXT} or column.scale is Scale.TEXT:
            yield column, _MAX_ORPHAN_SHARE
    if key and child.is_text and not child.numbers:
        for declared in parent.declared:
            said = words(declared.name)
            rest = [word for word in said if word not in _NAMES]
            if said and declared.name != key and rest in ([], words(parent.name)):
                yield parent.column(declared.name), 0


def _match(child: Column, parent: Column) -> Match:
    return child, parent, shared_scale(child, parent)


def _orphans(db: Snapshot, table: Table, columns: list[Column], has_parent: Sql) -> tuple[int, int]:
    """How many rows have no parent, and how many need one."""
    needs = sa.and_(*(column.present for column in columns))
    orphan = sa.case((has_parent, sa.null()), (needs, 1))
    counts = select(sa.func.count(orphan), sa.func.count(sa.case((needs, 1))))
    ((bad, total),) = db.rows(counts.select_from(table.sql))
    return int(bad), int(total)


def _orphans_query(db: Snapshot, key: ForeignKey) -> str:
    ours = [f"c.{db.quoted(name, None)}" for name in key.child.columns]
    theirs = [f"p.{db.quoted(name, None)}" for name in key.parent.columns]
    parent = db.quoted(key.parent.table, key.parent.schema)
    same = " AND ".join(f"{a} = {b}" for a, b in zip(theirs, ours, strict=True))
    return (
        f"SELECT {', '.join(ours)} FROM {{batch}} c "
        f"WHERE {' AND '.join(f'{name} IS NOT NULL' for name in ours)} "
        f"AND NOT EXISTS (SELECT 1 FROM {parent} p WHERE {same})"
    )
