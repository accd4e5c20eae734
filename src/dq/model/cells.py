"""Values as they are shown and stored."""

import datetime as dt
import math
import re
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from dq.model.scales import time_text

MAX_CELL_LENGTH = 1000
SHOWN_LENGTH = MAX_CELL_LENGTH + 2
"""As much of a cell as is fetched to show it: enough to tell that it was cut."""


def bytes_of(text: str) -> bytes:
    """A file's cell as a binary value, which may be in hex: as `plain` shows it, or PostgreSQL."""
    is_hex = re.fullmatch(r"0x(?:[0-9a-fA-F]{2})+|\\x(?:[0-9a-fA-F]{2})*", text)
    return bytes.fromhex(text[2:]) if is_hex else text.encode()


def plain(value: object, whole: bool = False) -> Any:
    """`value` as JSON can hold it, with every digit. Long text is cut, unless it is `whole`."""
    match value:
        case None | bool() | int():
            return value
        case Decimal() if value.is_finite():
            return int(value) if value.as_tuple().exponent == 0 else value
        case float() if math.isfinite(value):
            return Decimal(repr(float(value)))
        case Fraction():
            digits = len(str(abs(value.numerator))) + 16
            return plain(Context(prec=digits).divide(value.numerator, value.denominator))
        case dt.timedelta():
            return time_text(value)
        case bytes():
            text = value.decode(errors="replace")
            readable = text.isprintable() and "\ufffd" not in text
            return plain(text if readable else f"0x{value.hex().upper()}", whole)
        case list() | tuple():
            return [plain(item, whole) for item in value]
        case dict():
            return {str(key): plain(item, whole) for key, item in value.items()}
    text = str(value)
    return text if whole or len(text) <= MAX_CELL_LENGTH else f"{text[:MAX_CELL_LENGTH]}…"
