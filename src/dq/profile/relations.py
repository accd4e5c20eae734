"""What holds between the columns of each row. A sample suggests it, and the database proves it."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from dq.checks.base.scope import is_not_true, users_condition
from dq.db.schema import Family
from dq.db.snapshot import Snapshot
from dq.db.table import Table, select
from dq.model.errors import DqError
from dq.model.scales import Scale
from dq.model.wording import counted
from dq.profile.draft import Proposal, guess
from dq.profile.tally import Tally
from dq.profile.words import is_identifier
from dq.project.suites.placeholders import undated

_MOST_AMOUNTS, _MOST_TIMES, _MOST_TERMS = 40, 10, 6
_FEWEST_SUMS, _FEWEST_ORDERED = 30, 100
_ROUNDING = 0.001

Speller = Callable[[Tally], str]


class _Relation(NamedTuple):
    condition: str
    columns: list[Tally]


def relations(db: Snapshot, table: Table, tallies: list[Tally]) -> Iterator[Proposal]:
    def spelled(tally: Tally) -> str:
        return db.as_typed(sa.column(tally.column.name))

    own = [t for t in tallies if not (t.column.path or t.column.declared.is_generated)]
    found = [*_equations(own, spelled), *_orders(own, spelled)]
    wheres = [
        " AND ".join(f"{spelled(t)} IS NOT NULL" for t in each.columns if t.nulls) for each in found
    ]
    counts = [
        sa.func.count(sa.case((sa.and_(is_not_true(*users_condition(c)), *users_condition(w)), 1)))
        for (c, _), w in zip(found, wheres, strict=True)
    ]
    # A product may be too large for its type.
    with suppress(DqError):
        (bad,) = db.rows(select(*counts).select_from(table.sql)) if found else [[]]
        for each, where, count in zip(found, wheres, bad, strict=True):
            if not count:
                rows = counted(min(tally.values for tally in each.columns), "row")
                sql = {"condition": each.condition} | ({"where": where} if where else {})
                yield guess("holds", f"in {rows}", **{k: undated(v) for k, v in sql.items()})


def _equations(tallies: list[Tally], spelled: Speller) -> Iterator[_Relation]:
    """Sums and products. Of columns that are equal, the one with the shortest name counts."""
    amounts = [t for t in tallies if _is_amount(t)]
    distinct = {tuple(t.sample): t for t in sorted(amounts, key=lambda t: -len(t.column.name))}
    amounts = [t for t in amounts if t in distinct.values()][:_MOST_AMOUNTS]
    if len(amounts) < 3:
        return
    cells = np.array([[cell or "nan" for cell in t.sample] for t in amounts], float)
    cells = cells[:, np.isfinite(cells).all(axis=0)]
    if np.unique(cells, axis=1).shape[1] < max(_FEWEST_SUMS, 2 * len(amounts)):
        return
    for left, sign, right in [*_sums(cells), *_products(cells)]:
        columns = [amounts[n] for n in sorted([*left, *right])]
        # With no minus, which MySQL refuses where an unsigned number would fall below 0.
        a, b = (f" {sign} ".join(spelled(amounts[n]) for n in side) for side in (left, right))
        is_exact = not any(map(_is_rounded, columns))
        yield _Relation(f"{a} = {b}" if is_exact else f"ABS({a} - ({b})) < {_ROUNDING}", columns)


def _is_amount(tally: Tally) -> bool:
    is_number = tally.column.scale is Scale.NUMBER and tally.numbers and len(tally.kept) > 2
    has_few_nulls = tally.nulls <= tally.rows / 5
    return bool(is_number and has_few_nulls and not is_identifier(tally.column.name))


def _is_rounded(tally: Tally) -> bool:
    declared = tally.column.declared
    has_fraction = any(re.search(r"\.\d*[1-9]", value) for value in tally.kept)
    return declared.family is not Family.EXACT or (declared.becomes_number and has_fraction)


def _sums(cells: np.ndarray) -> Iterator[tuple[list[int], str, list[int]]]:
    """Least squares tell how each column is made of the independent ones before it."""
    independent = [0]
    for place in range(1, len(cells)):
        known = cells[independent].T
        weights = np.rint(np.linalg.lstsq(known, cells[place])[0])
        if np.abs(known @ weights - cells[place]).max() >= _ROUNDING:
            independent.append(place)
        elif np.abs(weights).max() == 1 and 1 < np.count_nonzero(weights) < _MOST_TERMS:
            terms = dict(zip(independent, weights, strict=True))
            plus, minus = ([n for n in terms if terms[n] == sign] for sign in (1, -1))
            left, right = sorted([[place, *minus], plus], key=len)
            if left:
                yield left, "+", right


def _products(cells: np.ndarray) -> Iterator[tuple[list[int], str, list[int]]]:
    for a, b in combinations(range(len(cells)), 2):
        is_product = np.abs(cells - cells[a] * cells[b]).max(axis=1) < _ROUNDING
        yield from (([int(n)], "*", [a, b]) for n in np.flatnonzero(is_product) if n not in {a, b})


def _orders(tallies: list[Tally], spelled: Speller) -> Iterator[_Relation]:
    """Of times, less those that follow from two others."""
    times = [t for t in tallies if t.column.scale is Scale.MOMENT and t.moments][:_MOST_TIMES]
    ordered = [pair for pair in permutations(times, 2) if _is_never_before(*pair)]
    for later, earlier in ordered:
        if not any((later, t) in ordered and (t, earlier) in ordered for t in times):
            yield _Relation(f"{spelled(later)} >= {spelled(earlier)}", [later, earlier])


def _is_never_before(later: Tally, earlier: Tally) -> bool:
    pairs = {(a, b) for a, b in zip(later.sample, earlier.sample, strict=True) if a and b}
    if later.column.family is not earlier.column.family or len(pairs) < _FEWEST_ORDERED:
        return False
    return all(a >= b for a, b in pairs) and any(a > b for a, b in pairs)
