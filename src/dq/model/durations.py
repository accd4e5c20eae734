"""Lengths of time, as users write them."""

import re
from datetime import timedelta

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNITS = "s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"


def duration(written: object) -> timedelta:
    match = re.fullmatch(rf"(\d{{1,6}}(?:\.\d+)?) *({_UNITS})", str(written), re.IGNORECASE)
    if not match or not float(match[1]):
        raise ValueError("write a length of time with its unit, such as 30s, 10m, 2h or 3d")
    return timedelta(seconds=float(match[1]) * _SECONDS[match[2][0].lower()])
