"""Checks that a column's own values suggest. Each passes on the values that it came from."""

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise

from dq.engine.databases.column import Kind
from dq.profile import patterns, privacy
from dq.profile.draft import Proposal, guess
from dq.profile.tally import Tally
from dq.profile.words import AMOUNTS, is_category, is_identifier, words
from dq.results import counted

MIN_VALUES = 2
_MAX_LISTED = 20
_MAX_COUNTED = 50
_MAX_BOUND = Decimal("1e25")
_ROOM = 3
_RARE = 0.001


def null_guess(tally: Tally) -> Proposal | None:
    if tally.rows >= MIN_VALUES and not tally.nulls:
        return guess("not_null", f"no NULL in {counted(tally.rows, 'row')}")
    if mostly := _mostly(tally.nulls, tally.rows):
        return guess("not_null", f"{counted(tally.nulls, 'NULL')} in {tally.rows:,}", mostly=mostly)
    return None


def value_guesses(tally: Tally, sensitive: bool, is_key: bool) -> Iterator[Proposal]:
    column = tally.column
    if not tally.values or not tally.readable:
        return
    if column.kind is Kind.JSON and not column.path:
        return
    if not (sensitive or is_key) and (listed := _value_set(tally)):
        yield listed
    elif tally.moments:
        yield from _dates(tally, sensitive)
    elif tally.numbers and not (tally.is_text and _is_code(tally, sensitive or is_key)):
        if not is_key:
            yield from _range(tally, sensitive)
    elif tally.is_text and tally.values >= MIN_VALUES:
        yield from _text(tally)
        if not sensitive and len(tally.kept) > 1 and _is_closed(tally, _MAX_COUNTED):
            kind = "expect_column_unique_value_count_to_be_between"
            yield guess(kind, f"in {counted(tally.values, 'value')}", max_value=len(tally.kept))


def _mostly(bad: int, total: int) -> Decimal | None:
    """For a rule with a few exceptions: a share that allows for half as many again, and chance."""
    if total < 50 or bad > total / 10:
        return None
    allowed = max((1.5 * (bad + math.sqrt(bad)) + 2) / total, 0.01)
    return 1 - _one_digit(Decimal(str(allowed)), ROUND_CEILING)


def _is_closed(tally: Tally, most: int) -> bool:
    """Values that were seen just once tell how many more are yet to be seen (Good and Turing)."""
    distinct, once = len(tally.kept), list(tally.kept.values()).count(1)
    if not tally.all_kept or distinct > most or tally.values < (20 if distinct > 1 else 100):
        return False
    if is_category(tally.column.name) and tally.values >= 50 * distinct:
        return once <= distinct / 3
    return not once and tally.values >= 4 * distinct


def _value_set(tally: Tally) -> Proposal | None:
    column, evidence = tally.column, f"all {counted(tally.values, 'value')}"
    if column.kind is Kind.EXACT and tally.numbers:
        boolean = column.declared.type.startswith(("tinyint(1)", "bit(1)", "bool"))
        if tally.kept.keys() <= {"0", "1"} and (boolean or (tally.kept["0"] and tally.kept["1"])):
            return guess("in_set", evidence, value_set=[0, 1]) if tally.all_kept else None
        whole = all(value.isdigit() and len(value) < 4 for value in tally.kept)
        is_code = is_category(column.name) and AMOUNTS.isdisjoint(words(column.name))
        if whole and is_code and _is_closed(tally, _MAX_LISTED):
            return guess("in_set", evidence, value_set=sorted(map(int, tally.kept)))
    if not tally.is_text or not _is_closed(tally, _MAX_LISTED) or max(tally.lengths) > 40:
        return None
    if tally.numbers and not is_category(column.name):
        return None
    if not privacy.may_list(column.name, tally.kept):
        return None
    # They may be mistakes, which the user should take out of the set.
    if rare := [value for value, count in tally.kept.items() if count <= tally.values * _RARE]:
        evidence += f"; rare: {', '.join(sorted(rare))}"
    return guess("in_set", evidence, value_set=sorted(tally.kept))


def _is_code(tally: Tally, is_label: bool) -> bool:
    """Whether text that spells numbers stands for no amounts."""
    padded = any(value[0] == "0" and value[1:2].isdigit() for value in tally.kept)
    return padded or is_label or is_identifier(tally.column.name)


def _range(tally: Tally, sensitive: bool) -> Iterator[Proposal]:
    """Bounds and evidence are round numbers, so that neither gives away a row's value."""
    assert tally.numbers
    low, high = tally.numbers
    said, values = set(words(tally.column.name)), counted(tally.values, "value")
    if sensitive or is_identifier(tally.column.name) or tally.values < MIN_VALUES:
        if low >= 0 and not said & {"lat", "latitude", "lon", "lng", "longitude"}:
            yield guess("between", f"no minus in {values}", min_value=0)
        return
    if max(-low, high) > _MAX_BOUND:
        return
    room = _ROOM if tally.values >= 100 else 2 * _ROOM
    bottom = Decimal(0) if low >= 0 else -_round_up(-low * room)
    top = Decimal(0) if low < 0 and high <= 0 else _round_up(high * room)
    seen = f"all within {_one_digit(low, ROUND_FLOOR):,f} to {_one_digit(high, ROUND_CEILING):,f}"
    if tally.values < 20:
        seen = f"with room beyond its {values}"
    if low >= 0 and 1 < high <= 100 and said & {"percent", "percentage", "pct"}:
        top = Decimal(100)
    elif low >= 0 and high < 1 and len(tally.kept) >= 10:
        top = Decimal(1)
    elif "year" in said and low >= 1000 and high <= 2100:
        bottom, top = (low - 50) // 100 * 100, Decimal(2200)
        seen = f"years from the {low // 10}0s on"
    if low == high == 0:
        yield guess("between", f"no minus in {values}", min_value=0)
    else:
        yield guess("between", seen, min_value=bottom, max_value=top)
    if 0 < tally.negatives <= tally.values * _RARE:
        evidence, mostly = (
            f"only {tally.negatives:,} below 0",
            _mostly(tally.negatives, tally.values),
        )
        yield guess("between", evidence, name="sign", min_value=0, mostly=mostly)


def _one_digit(number: Decimal, rounding: str) -> Decimal:
    place = Decimal(1).scaleb(max(number.adjusted(), -6))
    return number.quantize(place, rounding).normalize() + 0


def _round_up(number: Decimal) -> Decimal:
    """The next of 1, 2, 5, 10, 20, 50 and so on."""
    power = Decimal(10) ** max(number.adjusted(), 0)
    return next(step * power for step in (1, 2, 5, 10) if step * power >= number)


def _dates(tally: Tally, sensitive: bool) -> Iterator[Proposal]:
    """Only a floor, because dates move on. It also holds text to the calendar."""
    assert tally.moments
    oldest, values = tally.moments[0], counted(tally.values, "date")
    # Zero dates and PostgreSQL's infinities leave no floor to speak of.
    year = int(oldest[:4]) if oldest[:4].isdigit() else 0
    if tally.values < MIN_VALUES or year < 1100:
        return
    if len(shapes := tally.shapes or ()) == 1 and (regex := patterns.of_shapes(shapes)):
        regex = regex.replace("[A-Z]$", "Z$").replace("[A-Z]", "T")
        yield guess("matches", f"{values}, held as text", regex=regex)
    if not sensitive:
        floor = (year - 5) // 10 * 10
        yield guess("between", f"{values} from the {year // 10}0s on", min_value=f"{floor}-01-01")
    elif year >= 1900:
        yield guess("between", f"all {values}", min_value="1900-01-01")


def _text(tally: Tally) -> Iterator[Proposal]:
    values, empty = counted(tally.values, "value"), tally.lengths[0]
    if tally.values - empty < MIN_VALUES:
        return
    if not empty and tally.fields is not None:
        yield guess("expect_column_values_to_be_json_parseable", f"all {values}")
        return
    if not empty and len(tally.date_formats) == 1:
        kind = "expect_column_values_to_match_strftime_format"
        yield guess(kind, f"all {values}", strftime_format=tally.date_formats[0])
        return
    regex, evidence, mostly = _pattern(tally)
    if regex:
        allowance = {"mostly": mostly} if mostly else {}
        yield guess("matches", evidence, regex=f"^$|{regex}" if empty else regex, **allowance)
    # A pattern with no loose part says how short a value can be.
    if regex and not mostly and "{" in regex and "]+" not in regex:
        return
    if length := _length(tally):
        yield length
    elif (mostly or not regex) and tally.misses.get("not blank") == tally.nulls == empty == 0:
        yield guess("not_blank", f"all {values}")


def _pattern(tally: Tally) -> tuple[str | None, str, Decimal | None]:
    """The narrowest pattern that fits, its evidence, and the share that must match it."""
    filled = tally.values - tally.lengths[0]
    fitting = [name for name, misses in tally.misses.items() if not misses]
    formats = [name for name in fitting if name in patterns.FORMATS]
    if formats and formats != ["digits"]:
        return patterns.FORMATS[formats[0]], f"{filled:,} {formats[0]}", None
    if _has_code_shape(tally) and (
        regex := patterns.of_shapes(tally.shapes or (), filter(None, tally.kept))
    ):
        return regex, f"all {counted(filled, 'value')}", None
    known = patterns.FORMATS | patterns.CASES
    for name in patterns.FORMATS:
        misses = tally.misses.get(name, filled)
        if misses <= filled / 50 and (mostly := _mostly(misses, tally.values)):
            return known[name], f"{filled - misses:,} of {filled:,} are {name}", mostly
    name = min(known, key=lambda name: tally.misses.get(name, filled))
    misses = tally.misses.get(name, filled)
    if not misses:
        return known[name], f"all {filled:,} are {name}", None
    if misses <= filled / 10 and (mostly := _mostly(misses, tally.values)):
        return known[name], f"{filled - misses:,} of {filled:,} are {name}", mostly
    return None, "", None


def _has_code_shape(tally: Tally) -> bool:
    """Words fit one shape by chance. Codes have digits, or one length."""
    shapes = tally.shapes or ()
    if len(tally.kept) < 3 or not shapes:
        return False
    if all("9" in shape for shape in shapes):
        return not any("Aa" in shape for shape in shapes)
    return len(shapes) == 1 and "Aa" not in next(iter(shapes))


def _length(tally: Tally) -> Proposal | None:
    """A floor, because text that was cut off is short. The schema limits the other end."""
    lengths = sorted(tally.lengths)
    shortest, evidence = lengths[0], f"the shortest has {lengths[0]}"
    if len(lengths) == 1 and len(tally.kept) >= 10 and " " not in "".join(tally.kept):
        return guess("length", f"all {tally.values:,}", min_value=shortest, max_value=shortest)
    if tally.values < 100 or (tally.all_kept and len(tally.kept) < 20):
        floor = round(shortest * 0.7)
        return guess("length", evidence, min_value=floor) if floor > 1 else None
    floor, shorter = shortest, 0
    for length, longer in pairwise(lengths):
        if shorter + tally.lengths[length] > tally.values / 100:
            break
        floor, shorter = longer, shorter + tally.lengths[length]
    if floor < 2:
        return None
    # Where many values are as short as the shortest, a shorter one is unlikely.
    if not shorter and tally.lengths[shortest] >= 10:
        return guess("length", evidence, min_value=floor)
    evidence = f"{shorter:,} of {tally.values:,} are shorter" if shorter else evidence
    return guess("length", evidence, min_value=floor, mostly=_mostly(shorter, tally.values))
