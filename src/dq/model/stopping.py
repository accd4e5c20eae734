"""The signals that tell dq to stop, for a job that has something to say first."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

TERMINATING = (signal.SIGTERM, signal.SIGHUP)

_SECONDS_TO_STOP = 15
_heeded: list[float] = []


@contextmanager
def handling(
    signals: Iterable[int], handler: Callable[[int, FrameType | None], None]
) -> Iterator[None]:
    """One that is ignored, as under nohup, stays so."""
    usual = {
        n: each for n in signals if (each := signal.getsignal(n)) not in {None, signal.SIG_IGN}
    }
    try:
        for number in usual:
            signal.signal(number, handler)
        yield
    finally:
        for number, each in usual.items():
            signal.signal(number, each)


@contextmanager
def stoppable() -> Iterator[None]:
    """Each of the signals raises `KeyboardInterrupt`."""

    def stop(*_: object) -> None:
        # Another at once would cut short the recording of what was checked.
        if not _heeded or time.monotonic() > _heeded[-1] + _SECONDS_TO_STOP:
            _heeded.append(time.monotonic())
            raise KeyboardInterrupt

    try:
        with handling((signal.SIGINT, *TERMINATING), stop):
            yield
    finally:
        _heeded.clear()


def raise_if_stopped() -> None:
    """A library may have swallowed the exception, as pandas does while it is imported."""
    if _heeded:
        raise KeyboardInterrupt
