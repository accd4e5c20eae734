"""What a long job is busy with, for whoever is waiting at a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], None]] = []


def tell(step: str) -> None:
    """It holds no cell value. Any thread may call this."""
    for listener in _listeners:
        listener(step)


@contextmanager
def heard_by(listener: Callable[[str], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
