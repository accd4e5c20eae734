"""Values and results in words."""

from decimal import Decimal

from dq.model.exact_json import to_json


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_text(value: object) -> str:
    """A value for a person to read. Text is quoted where it would otherwise mislead."""
    if value is None:
        return "NULL"
    if not isinstance(value, str):
        return f"{value:f}" if isinstance(value, Decimal) else to_json(value)
    if value and value == value.strip() and value.isprintable() and value != "NULL":
        return value
    return repr(value)
