"""Checks that a column's own values suggest. Each passes on the values that it came from."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise
from statistics import median

from dq.db.schema import Family
from dq.model.names import words
from dq.model.scales import Scale
from dq.model.wording import counted
from dq.profile import personal
from dq.profile.draft import Proposal, brittle, guess
from dq.profile.margins import RARE, one_digit, share_expected
from dq.profile.ranges import date_guesses, number_guesses
from dq.profile.tally import Tally
from dq.profile.text import text_guesses
from dq.profile.words import AMOUNTS, EDITING, MAKING, is_category, is_flag, is_identifier

_MAX_LISTED = 20
_MAX_COUNTED = 50
_HOUR, _DAY = dt.timedelta(hours=1), dt.timedelta(days=1)
_DAYS, _DAILY_ROWS, _MAX_DELAY = 21, 30, 3 * _DAY
_MIN_HOURS = 7
_PROOF = 10_000
_MAX_PAUSE = 10 * _DAY


def freshness_guess(tallies: list[Tally]) -> Proposal | None:
    pauses = {tally: pause for tally in tallies if (pause := _longest_pause(tally))}
    if not pauses:
        return None
    best = min(
        pauses, key=lambda t: ((MAKING | EDITING).isdisjoint(words(t.column.name)), pauses[t])
    )
    days = math.ceil(pauses[best] / _DAY)
    evidence = f"lately, no pause was over {days}d"
    return guess("fresh", evidence, max_age=f"{2 * days}d").under(best.column.name)


def _longest_pause(tally: Tally) -> dt.timedelta | None:
    """The longest time without a new value of late, if values come regularly and still do."""
    hours = sorted(_recent_hours(tally))
    # `fresh` cannot judge values from a zone that lies ahead, and their zone is not known.
    if len(hours) < _MIN_HOURS or hours[-1] > tally.now:
        return None
    pause = max(later - earlier for earlier, later in pairwise(hours))
    age = tally.now - hours[-1]
    return max(pause, age) if pause <= _MAX_PAUSE and age <= pause + _DAY else None


def usual_check(tallies: list[Tally]) -> Proposal | None:
    """By the column that best says when a row was made, if rows come every day."""
    for tally in sorted(tallies, key=lambda t: MAKING.isdisjoint(words(t.column.name))):
        column, hours = tally.column, _recent_hours(tally)
        is_rewritten = column.declared.on_update or EDITING.intersection(words(column.name))
        if not hours or column.scale is not Scale.MOMENT or is_rewritten:
            continue
        by_day = Counter[int]()
        for hour, rows in hours.items():
            by_day[(max(hours).date() - hour.date()).days] += rows
        daily, age = median(by_day[day] for day in range(1, _DAYS + 1)), tally.now - max(hours)
        if daily < _DAILY_ROWS or age > _MAX_DELAY or tally.nulls > tally.rows / 20:
            continue
        # Rows that are later than any lull explains come in batches.
        pause = max(later - earlier for earlier, later in pairwise(sorted(hours)))
        delay = {"delay": f"{math.ceil(age / _DAY)}d"} if age > pause + _HOUR else {}
        evidence = f"about {one_digit(Decimal(daily), ROUND_HALF_UP):,f} rows a day"
        return Proposal("usual", {"time": column.name, **delay}, evidence, has_bad_rows=True)
    return None


def beside_usual(proposals: list[Proposal]) -> Iterator[Proposal]:
    """Without the brittle guesses. Of a number's bounds, only the sign stays."""
    for each in proposals:
        if not each.is_brittle:
            yield each
        elif "max_value" in each.arguments and each.arguments.get("min_value") == 0:
            yield replace(each, arguments={"min_value": 0}, evidence="no value is below 0")


def _recent_hours(tally: Tally) -> dict[dt.datetime, int]:
    """The rows of each. Values that lie ahead are plans, such as due dates, and give none."""
    if tally.moments and tally.moments[1] <= str(tally.now + _DAY):
        with suppress(ValueError):  # MySQL can hold a 30th of February.
            return {dt.datetime.fromisoformat(h): n for h, n in tally.recent_hours.items()}
    return {}


def null_guess(tally: Tally) -> Proposal | None:
    if tally.rows and not tally.nulls:
        proposal = guess("not_null", f"no NULL in {counted(tally.rows, 'row')}")
        return proposal if tally.rows >= _PROOF else brittle(proposal)
    if mostly := share_expected(tally.nulls, tally.rows):
        return guess("not_null", f"{counted(tally.nulls, 'NULL')} in {tally.rows:,}", mostly=mostly)
    return None


def value_guesses(tally: Tally, sensitive: bool, is_key: bool) -> Iterator[Proposal]:
    column = tally.column
    if not tally.values or not tally.readable or (column.family is Family.JSON and not column.path):
        return
    if not (sensitive or is_key) and (listed := _listed_numbers(tally) or _listed_text(tally)):
        yield listed
    elif tally.moments:
        yield from date_guesses(tally, sensitive)
    elif tally.numbers and not (tally.is_text and _is_code(tally, sensitive or is_key)):
        if not is_key:
            yield from number_guesses(tally, sensitive)
    elif tally.is_text:
        is_closed = len(tally.kept) > 1 and _is_closed(tally, _MAX_COUNTED)
        yield from text_guesses(tally, is_closed)
        if is_closed:
            kind = "expect_column_unique_value_count_to_be_between"
            evidence = f"{len(tally.kept)} distinct in {counted(tally.values, 'value')}"
            yield brittle(guess(kind, evidence, max_value=len(tally.kept)))


def _is_closed(tally: Tally, most: int) -> bool:
    """Values that were seen just once tell how many more are yet to be seen (Good and Turing)."""
    distinct, once = len(tally.kept), list(tally.kept.values()).count(1)
    if not tally.all_kept or distinct > most or tally.values < (20 if distinct > 1 else 100):
        return False
    if is_category(tally.column.name) and tally.values >= 50 * distinct:
        return once <= distinct / 3
    return not once and tally.values >= 4 * distinct


def _listed_numbers(tally: Tally) -> Proposal | None:
    column, evidence = tally.column, f"all {counted(tally.values, 'value')}"
    if column.family is not Family.EXACT or not tally.numbers or not tally.all_kept:
        return None
    boolean = column.declared.is_boolean
    if tally.kept.keys() <= {"0", "1"} and (boolean or is_flag(column.name) or len(tally.kept) > 1):
        return guess("in_set", evidence, value_set=[0, 1])
    whole = all(value.isdigit() and len(value) < 4 for value in tally.kept)
    is_code = is_category(column.name) and AMOUNTS.isdisjoint(words(column.name))
    if whole and is_code and _is_closed(tally, _MAX_LISTED):
        return brittle(guess("in_set", evidence, value_set=sorted(map(int, tally.kept))))
    return None


def _listed_text(tally: Tally) -> Proposal | None:
    name, evidence = tally.column.name, f"all {counted(tally.values, 'value')}"
    if not tally.is_text or not _is_closed(tally, _MAX_LISTED) or max(tally.lengths) > 40:
        return None
    if (tally.numbers and not is_category(name)) or not personal.may_list(name, tally.kept):
        return None
    # They may be mistakes, which the user should take out of the set.
    values = sorted(tally.kept)
    spellings = Counter(value.strip().lower() for value in values)
    if rare := [value for value in values if tally.kept[value] <= tally.values * RARE]:
        evidence += f"; rare: {', '.join(rare)}"
    if twins := [value for value, count in spellings.items() if count > 1]:
        evidence += f"; spelled in several ways: {', '.join(twins)}"
    return brittle(guess("in_set", evidence, value_set=values))


def _is_code(tally: Tally, is_label: bool) -> bool:
    """Whether text that spells numbers stands for no amounts."""
    padded = any(value[0] == "0" and value[1:2].isdigit() for value in tally.kept)
    return padded or is_label or is_identifier(tally.column.name)
