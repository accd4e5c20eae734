"""References to other tables, whether declared or only suggested by names and values."""

from collections.abc import Iterator
from dataclasses import replace

import sqlalchemy as sa

from dq.engine.databases.column import Column, Kind
from dq.engine.databases.snapshot import Snapshot, Table, select
from dq.errors import DqError
from dq.profile.draft import Proposal, guess, share_good, undated
from dq.profile.schema import Catalogue, ForeignKey
from dq.profile.stated import disabled, stated
from dq.profile.tally import Tally
from dq.profile.words import IDENTIFIERS, SELF_REFERENCES, is_identifier, words
from dq.results import counted
from dq.scales import Scale

_MAX_CANDIDATES = 3
_MAX_ORPHAN_SHARE = 0.05


def declared_reference(db: Snapshot, table: Table, key: ForeignKey, child: Tally) -> Proposal:
    parent = ".".join(filter(None, [key.parent_schema, key.parent]))
    rule = f"the foreign key ({', '.join(key.columns)}) to {parent}"
    # `references` takes one column, and reads a dot as the end of the table's name.
    as_query = len(key.columns) > 1 or "." in f"{key.parent_schema}{key.parent}"
    to = f"{parent}.{key.parent_columns[0]}"
    proposal = Proposal("references", {"to": to}, column=child.column.name)
    try:
        if not as_query:
            target = db.table(parent).aliased("dq_parent").column(key.parent_columns[0])
            return stated(proposal, rule, _orphans(db, child.column, target), child.values)
        query = _orphans_query(db, key)
        name = f"{', '.join(key.columns)} in {parent}"
        proposal = Proposal("sql", {"name": name, "query": undated(query)})
        orphans = query.replace("{batch}", db.quoted(table.name, table.schema))
        ((bad,),) = db.rows(f"SELECT COUNT(*) FROM ({orphans}) dq_orphans")
        return stated(proposal, rule, bad, child.rows)
    except DqError as error:
        return disabled(proposal, f"{rule} cannot be followed: {str(error).partition(';')[0]}")


def found_reference(
    db: Snapshot, table: Table, tally: Tally, catalogue: Catalogue
) -> Proposal | None:
    if not tally.values or tally.moments or tally.nested or tally.column.kind is Kind.GEOMETRY:
        return None
    for name, column in list(_candidates(table, tally, catalogue))[:_MAX_CANDIDATES]:
        try:
            parent = db.table(name).aliased("dq_parent")
            target = _key_of(parent, column, tally)
            if target is None:
                continue
            orphans = _orphans(db, tally.column, target)
        except DqError:  # A table that cannot be read is no parent.
            continue
        to, values = f"{name}.{target.name}", counted(tally.values, "value")
        proposal = guess("references", f"undeclared; holds for all {values}", to=to)
        if not orphans:
            return proposal
        if orphans <= tally.values * _MAX_ORPHAN_SHARE:
            return replace(
                proposal,
                arguments={"to": to, "mostly": share_good(orphans, tally.values)},
                evidence=f"undeclared; {counted(orphans, 'orphan')} in {values}",
            )
    return None


def _candidates(
    table: Table, tally: Tally, catalogue: Catalogue
) -> Iterator[tuple[str, str | None]]:
    """Tables that the column is named after, or after whose key it is named, and that key."""
    column, schema = tally.column, catalogue.schema
    said = words(".".join(map(str, column.path)) or column.name)
    is_own_key = [column.name] in schema[table.name].keys[:1]
    by_key = []
    for name in sorted(catalogue.tables, key=len, reverse=True):
        keys = [key[0] for key in schema[name].keys if len(key) == 1]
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
    yield from by_key


def _is_named_after(said: list[str], table: str) -> bool:
    """As `ship_country_code`, `country` and `countryid` are, but `total_sales` is not."""
    if IDENTIFIERS.intersection(said[-1:]):
        return _ends_with(said[:-1], words(table))
    return bool(said) and "".join(said).removesuffix("id") == "".join(words(table))


def _ends_with(said: list[str], end: list[str]) -> bool:
    return bool(end) and any("".join(said[n:]) == "".join(end) for n in range(len(said)))


def _key_of(parent: Table, declared_key: str | None, child: Tally) -> Column | None:
    """Where no key is declared, as in a file, a first column that is named like one will do."""
    name = declared_key or parent.declared[0].name
    if not declared_key and not (is_identifier(name) and is_identifier(child.column.name)):
        return None
    key = parent.column(name)
    return key if child.column.scale in {key.scale, Scale.TEXT} or key.scale is Scale.TEXT else None


def _orphans(db: Snapshot, child: Column, parent: Column) -> int:
    scale = parent.scale if child.scale is Scale.TEXT else child.scale
    orphan = sa.case((db.is_among(child, parent, scale), sa.null()), (child.present, 1))
    return int(db.rows(select(sa.func.count(orphan)))[0][0])


def _orphans_query(db: Snapshot, key: ForeignKey) -> str:
    ours = [f"c.{db.quoted(name, None)}" for name in key.columns]
    theirs = [f"p.{db.quoted(name, None)}" for name in key.parent_columns]
    same = " AND ".join(f"{a} = {b}" for a, b in zip(theirs, ours, strict=True))
    return (
        f"SELECT {', '.join(ours)} FROM {{batch}} c "
        f"WHERE {' AND '.join(f'{name} IS NOT NULL' for name in ours)} "
        f"AND NOT EXISTS (SELECT 1 FROM {db.quoted(key.parent, key.parent_schema)} p WHERE {same})"
    )
