"""What sets a sample of bad rows apart from good ones, in words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from dq.bad_rows.search import Cause, Condition, Feature, Rows, causes
from dq.model.results import Unusual
from dq.model.scales import is_off_calendar
from dq.model.wording import as_text, counted, told
from dq.privacy.redacted import RedactedRow

_MAX_FEATURES = 500
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.*)?")
_TIME = re.compile(r"\d\d:\d\d:\d\d(?:\.\d+)?")
_CREATION = re.compile("creat|insert|added|placed", re.I)
# A serial key rises with the time, which tells a person more.
_WEIGHT_OF_KEY = 0.02


@dataclass(frozen=True)
class Sample:
    bad: list[RedactedRow]
    good: list[RedactedRow]
    bad_count: int
    """Of all, of which `bad` are some."""
    keys: Sequence[str] = ()
    unusual: Sequence[Unusual] = ()

    @property
    def is_bad(self) -> Rows:
        return np.arange(len(self.bad) + len(self.good)) < len(self.bad)

    def features(self) -> list[Feature]:
        """Its columns and JSON fields that vary. A field that a row lacks is NULL."""
        rows, features = [*self.bad, *self.good], []
        for name, _ in Counter(name for row in rows for name in row).most_common(_MAX_FEATURES):
            cells = [row.get(name) for row in rows]
            weight = _WEIGHT_OF_KEY if [name] == list(self.keys) else 1
            features.append(Feature.of(name, cells, _has_order(set(cells) - {None}), weight))
        return [feature for feature in features if np.ptp(feature.codes)]


def explained(sample: Sample) -> Iterator[str]:
    yield from (f"{told(each)}." for each in sample.unusual)
    if not sample.bad:
        if not sample.unusual:
            yield "There are no bad rows, or only accepted ones."
        return
    if not sample.good:
        yield "Nothing stands out: there are no good rows to compare the bad ones with."
        return
    some = "" if len(sample.bad) == sample.bad_count else f" of {sample.bad_count:,}"
    bad, good = counted(len(sample.bad), "bad row"), counted(len(sample.good), "good one")
    yield f"Compared {bad}{some} with {good}."
    if not (features := sample.features()):
        yield "Nothing stands out: no other column that may be shown varies."
        return
    is_bad = sample.is_bad
    left = np.ones_like(is_bad)
    for cause in causes(features, is_bad):
        yield f"{_told(cause, is_bad, left)}{_earliest(features, cause, is_bad & left)}."
        left &= ~cause.rows
    if left.all():
        yield (
            f"Nothing stands out in {counted(len(features), 'column')}: "
            "no value, range or pair of them sets the bad rows apart more than chance would."
        )
    elif rest := int((left & is_bad).sum()):
        yield f"Nothing stands out in the other {counted(rest, 'bad row')}."


def _told(cause: Cause, is_bad: Rows, left: Rows) -> str:
    bad, good = int((left & is_bad).sum()), int((left & ~is_bad).sum())
    other = "" if left.all() else "other "
    who = f"All {other}{bad:,}" if cause.bad == bad else f"{cause.bad:,} of the {other}{bad:,}"
    what = " and ".join(map(_as_sql, cause.conditions))
    return f"{who} have {what}, against {_percent(cause.good, good)} of the {other}good rows"


def _percent(part: int, whole: int) -> str:
    if not part:
        return "none"
    return "under 1%" if part * 100 < whole else f"{part * 100 // whole}%"


def _as_sql(condition: Condition) -> str:
    feature, low, high, _ = condition
    name, values = feature.name, feature.values
    if low == high:
        return f"{name} IS NULL" if values[low] is None else f"{name} = {_literal(values[low])}"
    match low == 1, high == len(values) - 1:
        case True, True:
            return f"{name} IS NOT NULL"
        case True, False:
            return f"{name} <= {_literal(values[high])}"
        case False, True:
            return f"{name} >= {_literal(values[low])}"
    return f"{name} BETWEEN {_literal(values[low])} AND {_literal(values[high])}"


def _literal(value: object) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else as_text(value)


def _earliest(features: list[Feature], cause: Cause, is_bad: Rows) -> str:
    """When these rows began, by the column that is likeliest to say when a row was made."""
    clocks = [f for f in features if f.is_ordered and _MOMENT.fullmatch(str(f.values[-1]))]
    if any(each.feature in clocks and each.low > 1 for each in cause.conditions):
        return ""
    firsts = {each.name: each.values[each.codes[cause.rows & is_bad].min()] for each in clocks}
    known = [name for name, first in firsts.items() if first and not is_off_calendar(first)]
    name = min(known, key=lambda name: not _CREATION.search(name), default=None)
    return f"; the first has {name} = {_literal(firsts[name])}" if name else ""


def _has_order(values: set[Any]) -> bool:
    return all(isinstance(value, int | Decimal) for value in values) or any(
        all(isinstance(value, str) and form.fullmatch(value) for value in values)
        for form in (_MOMENT, _TIME)
    )
