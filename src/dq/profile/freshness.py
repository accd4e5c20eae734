"""Finds the column that shows a table to be live."""

import datetime as dt
import math
from itertools import pairwise

from dq.profile.draft import Proposal, guess
from dq.profile.tally import Tally
from dq.profile.words import TIMES_OF_WRITING, words

_DAY = dt.timedelta(days=1)
_MIN_HOURS = 7
_MAX_PAUSE = 10 * _DAY


def freshness_guess(tallies: list[Tally]) -> Proposal | None:
    pauses = {tally: pause for tally in tallies if (pause := _longest_pause(tally))}
    if not pauses:
        return None
    best = min(pauses, key=lambda t: (TIMES_OF_WRITING.isdisjoint(words(t.column.name)), pauses[t]))
    days = math.ceil(pauses[best] / _DAY)
    evidence = f"lately, no pause was over {days}d"
    return guess("fresh", evidence, max_age=f"{2 * days}d").under(best.column.name)


def _longest_pause(tally: Tally) -> dt.timedelta | None:
    """The longest time without a new value of late, if values come regularly and still do."""
    # Values that lie ahead are plans, such as due dates, and not times of writing.
    if not tally.moments or tally.moments[1] > str(tally.now + _DAY):
        return None
    try:
        hours = sorted(map(dt.datetime.fromisoformat, tally.recent_hours))
    except ValueError:  # MySQL can hold a 0th of the month.
        return None
    # `fresh` cannot judge values from a zone that lies ahead, and their zone is not known.
    if len(hours) < _MIN_HOURS or hours[-1] > tally.now:
        return None
    pause = max(later - earlier for earlier, later in pairwise(hours))
    age = tally.now - hours[-1]
    return max(pause, age) if pause <= _MAX_PAUSE and age <= pause + _DAY else None
