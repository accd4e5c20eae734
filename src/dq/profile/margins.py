"""How much room a check leaves beyond today's data."""

import math
from decimal import ROUND_CEILING, Decimal

RARE = 0.001
"""What has this share of a column or less may be a mistake, and is pointed out."""


def share_expected(bad: int, total: int) -> Decimal | None:
    """For a rule with a few exceptions: a `mostly` that allows half as many again, and chance."""
    if total < 50 or bad > total / 10:
        return None
    allowed = max((1.5 * (bad + math.sqrt(bad)) + 2) / total, 0.01)
    return 1 - one_digit(Decimal(str(allowed)), ROUND_CEILING)


def one_digit(number: Decimal, rounding: str) -> Decimal:
    place = Decimal(1).scaleb(max(number.adjusted(), -6))
    return number.quantize(place, rounding).normalize() + 0


def round_up(number: Decimal, steps: tuple[int, ...]) -> Decimal:
    """With steps of 1, 2 and 5: the next of 1, 2, 5, 10, 20, 50 and so on."""
    power = Decimal(10) ** max(number.adjusted(), 0)
    return next(step * power for step in (*steps, 10) if step * power >= number)
