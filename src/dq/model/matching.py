"""Matches users' patterns in Python. `re` cannot be stopped, and some patterns never end."""

import math
import re
import time
from contextvars import ContextVar
from functools import lru_cache

import regex

deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
"""By `time.monotonic`, for the query whose values are being matched."""

# To `regex`, a{e} allows errors.
_FUZZY = re.compile(r"(?<!\\)\{(?=[\d<=\s]*[deis][^a-z])")


def search(pattern: str, text: str) -> bool:
    """Raises TimeoutError at the deadline."""
    left = max(deadline.get() - time.monotonic(), 0)
    timeout = None if left == math.inf else left
    return _compiled(pattern).search(text, timeout=timeout, concurrent=True) is not None


@lru_cache(maxsize=1000)
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(_FUZZY.sub(r"\\{", pattern))
