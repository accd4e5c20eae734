"""What a long job is busy with, for whoever is waiting at a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], None]] = []
_parts: list[str] = []


def tell(step: str) -> None:
    """It holds no cell value. Any thread may call this."""
    for listener in _listeners:
        listener(", ".join(filter(None, [*_parts, step])))


@contextmanager
def within(part: str) -> Iterator[None]:
    """Of the job, such as one table of many."""
    _parts.append(part)
    try:
        tell("")
        yield
    finally:
        _parts.pop()


@contextmanager
def heard_by(listener: Callable[[str], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def forget_listeners() -> None:
    _listeners.clear()
