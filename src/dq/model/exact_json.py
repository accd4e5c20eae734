"""JSON in which numbers keep every digit."""

from decimal import Decimal
from typing import TypeVar

import msgspec

Stored = TypeVar("Stored")
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def to_json(value: object) -> str:
    return _ENCODER.encode(value).decode()


def from_json(text: str, model: type[Stored]) -> Stored:
    return msgspec.json.Decoder(model, float_hook=Decimal).decode(text)
