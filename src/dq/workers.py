"""Checks several tables at once, each in a process that is forked once GX has been imported.

Threads would not do: on small tables, most of the time is Python's own.
"""

import ctypes
import gc
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Generic, TypeVar
from weakref import WeakSet

from dq.model import progress

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

CAN_FORK = sys.platform == "linux"
_SECONDS_TO_END = 10
_SIGNAL_AT_PARENTS_DEATH = 1
# A process ends when its pipe is closed, so no other may keep that open.
_parents_ends = WeakSet[Connection]()


@dataclass
class Workers(Generic[Job, Outcome]):
    work: Callable[[Job], Outcome]
    if_lost: Callable[[Job], Outcome]
    """Of a job whose process has died."""
    around: Callable[[], AbstractContextManager[object]]
    """Each process does all its jobs within this."""
    _processes: dict[Any, BaseProcess] = field(default_factory=dict)
    _busy: dict[Any, Job] = field(default_factory=dict)

    @property
    def busy(self) -> Sequence[Job]:
        return list(self._busy.values())

    def give(self, job: Job) -> None:
        pipe = next((each for each in self._processes if each not in self._busy), None)
        pipe = pipe or self._fork()
        self._busy[pipe] = job
        # One that has died is found out when its outcome is asked for.
        with suppress(OSError), self._in_one_piece(pipe):
            pipe.send(job)

    def done(self, seconds: float | None) -> list[tuple[Job, Outcome]]:
        """Waits so long for the first."""
        return [self._take(pipe) for pipe in wait(list(self._busy), seconds)]

    def close(self) -> None:
        """One that is at work ends its query on the server, and then itself."""
        for pipe, process in self._processes.items():
            if pipe in self._busy:
                process.terminate()
            pipe.close()
        for process in self._processes.values():
            process.join(_SECONDS_TO_END)
            process.kill()
        self._processes.clear()
        self._busy.clear()

    def _take(self, pipe: Any) -> tuple[Job, Outcome]:
        try:
            with self._in_one_piece(pipe):
                outcome = pipe.recv()
        except (EOFError, OSError):
            self._processes.pop(pipe).join()
            outcome = self.if_lost(self._busy[pipe])
        return self._busy.pop(pipe), outcome

    @contextmanager
    def _in_one_piece(self, pipe: Connection) -> Iterator[None]:
        """After half a message, each end would wait for the other."""
        try:
            yield
        except KeyboardInterrupt:
            del self._busy[pipe]
            self._processes.pop(pipe).terminate()
            raise

    def _fork(self) -> Connection:
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        process = context.Process(target=self._serve, args=(theirs,))
        _parents_ends.add(ours)
        # A search for garbage would copy every page of the parent's.
        gc.freeze()
        process.start()
        theirs.close()
        self._processes[ours] = process
        return ours

    def _serve(self, pipe: Connection) -> None:
        """The parent alone hears the terminal, and draws on it."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        ctypes.CDLL(None).prctl(_SIGNAL_AT_PARENTS_DEATH, signal.SIGTERM)
        sys.stdout = sys.stderr = sys.__stderr__
        progress.forget_listeners()
        for each in _parents_ends:
            each.close()
        with self.around(), suppress(EOFError, ConnectionError):
            while True:
                pipe.send(self.work(pipe.recv()))
