"""Bounds on numbers and dates. They and their evidence are round, and give away no row's value."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from dq.model.names import words
from dq.model.wording import counted
from dq.profile import patterns
from dq.profile.ailments import zero_dates
from dq.profile.draft import Proposal, brittle, guess
from dq.profile.margins import RARE, one_digit, round_up, share_expected
from dq.profile.stated import allowing
from dq.profile.tally import Tally
from dq.profile.words import is_identifier

_MAX_BOUND = Decimal("1e25")
_ROOM = 3
_NATURAL = {
    "latitude": (-90, 90),
    "lat": (-90, 90),
    "longitude": (-180, 180),
    "lon": (-180, 180),
    "lng": (-180, 180),
    "age": (0, 130),
    "month": (1, 12),
    "quarter": (1, 4),
    "hour": (0, 23),
}


def number_guesses(tally: Tally, sensitive: bool) -> Iterator[Proposal]:
    assert tally.numbers
    low, high = tally.numbers
    if is_identifier(tally.column.name) or not tally.is_telling or low == high == 0:
        if low >= 0:
            yield guess("between", f"no minus in {counted(tally.values, 'value')}", min_value=0)
        return
    if max(-low, high) > _MAX_BOUND:
        return
    yield _natural_bounds(tally, low, high) or _roomy_bounds(tally, low, high, sensitive)
    if 0 < tally.negatives <= tally.values * RARE:
        mostly = share_expected(tally.negatives, tally.values)
        evidence = f"only {tally.negatives:,} below 0"
        yield guess("between", evidence, name="sign", min_value=0, mostly=mostly)


def _natural_bounds(tally: Tally, low: Decimal, high: Decimal) -> Proposal | None:
    name = tally.column.name
    said = words(name)
    # `hours` and `months` are amounts, which have no such bounds.
    if said and said[-1] in _NATURAL and "per" not in said and not name.lower().endswith("s"):
        bottom, top = _NATURAL[said[-1]]
    elif "year" in said and high >= 1000:
        bottom, top = min((int(low) - 50) // 100 * 100, 1900), 2200
    elif high > 1 and {"percent", "percentage", "pct"}.intersection(said):
        bottom, top = 0, 100
    elif high < 1 and len(tally.kept) >= 10:
        bottom, top = 0, 1
    else:
        return None
    if low < bottom or high > top:
        return None
    evidence = f"its natural range; {counted(tally.values, 'value')}"
    proposal = guess("between", evidence, min_value=bottom, max_value=top)
    return brittle(proposal) if top == 1 else proposal


def _roomy_bounds(tally: Tally, low: Decimal, high: Decimal, sensitive: bool) -> Proposal:
    room = _ROOM if tally.values >= 100 else 2 * _ROOM
    # A power of ten says no more of the highest salary than roughly how many digits it has.
    steps = (1,) if sensitive else (1, 2, 5)
    bottom = 0 if low >= 0 else -round_up(-low * room, steps)
    top = 0 if high <= 0 else round_up(high * room, steps)
    seen = f"all within {one_digit(low, ROUND_FLOOR):,f} to {one_digit(high, ROUND_CEILING):,f}"
    if sensitive or tally.values < 20:
        seen = f"with room beyond its {counted(tally.values, 'value')}"
    return brittle(guess("between", seen, min_value=bottom, max_value=top))


def date_guesses(tally: Tally, sensitive: bool) -> Iterator[Proposal]:
    """Only a floor, because dates move on. It also holds text to the calendar."""
    assert tally.moments
    oldest, values = tally.moments[0], counted(tally.values, "date")
    year = int(oldest[:4]) if oldest[:4].isdigit() else 0
    # PostgreSQL's infinities leave no floor to speak of, nor do zero dates that stand for NULL.
    if not tally.is_telling or year < 1100 or tally.zero_dates > tally.values / 20:
        return
    if len(shapes := tally.shapes or ()) == 1 and (regex := patterns.of_shapes(shapes)):
        regex = regex.replace("[A-Z]$", "Z$").replace("[A-Z]", "T")
        yield guess("matches", f"{values}, held as text", regex=regex)
    floor, evidence = (year - 5) // 10 * 10, f"{values} from the {year // 10}0s on"
    if sensitive:
        floor, evidence = 1900, f"all {values}"
    if year >= floor:
        proposal = guess("between", evidence, min_value=f"{floor}-01-01")
        yield allowing(proposal, zero_dates(tally))
