"""Keeps a run's results as they come, a batch at a time."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from dq.model.errors import DqError
from dq.privacy.redacted import Checked, RedactedResult
from dq.report.front import FrontPage
from dq.runner import Runner
from dq.workers import Workers

# Recording has a fixed cost, as it reads the project's marks anew.
_SECONDS_BETWEEN_BATCHES = 1
_SECONDS_AFTER_FAILURE = 60


class _Batch(NamedTuple):
    checked: dict[int, Checked]
    front: FrontPage


class Collector:
    """It keeps the results in memory alone."""

    records = False

    def __init__(self) -> None:
        self.results: dict[int, RedactedResult] = {}
        """By their places in the run, and as recorded once they are."""

    def add(self, place: int, checked: Checked) -> None:
        self.results[place] = checked.result

    def keep_up(self, to_come: int) -> None:
        """Records what has come, if that is due. What fails now is tried again later."""

    def publish(self) -> str | None:
        """Records the rest, and writes the front page. Returns why it could not."""
        return None

    def close(self) -> None:
        pass


class Recorder(Collector):
    records = True

    def __init__(self, runner: Runner) -> None:
        super().__init__()
        self._runner = runner
        self._unrecorded: dict[int, Checked] = {}
        self._last_batch = self._pause = 0.0

    def add(self, place: int, checked: Checked) -> None:
        super().add(place, checked)
        self._unrecorded[place] = checked

    def keep_up(self, to_come: int) -> None:
        # Towards the end the batches shrink, so that little is left for the last.
        pause = self._pause * min(to_come / (len(self._unrecorded) or 1) / 2, 1)
        if self._unrecorded and time.monotonic() >= self._last_batch + pause:
            self._start(self._batch(FrontPage.LATER))

    def publish(self) -> str | None:
        return self._start(self._batch(FrontPage.NOW))

    def _batch(self, front: FrontPage) -> _Batch:
        self._last_batch, self._pause = time.monotonic(), _SECONDS_AFTER_FAILURE
        return _Batch(dict(self._unrecorded), front)

    def _start(self, batch: _Batch) -> str | None:
        return self._record(batch, partial(self._note_stored, batch))

    def _record(self, batch: _Batch, stored: Callable[[list[RedactedResult]], None]) -> str | None:
        try:
            self._runner.record(*batch.checked.values(), front=batch.front, stored=stored)
        except DqError as error:
            return str(error)
        return None

    def _note_stored(self, batch: _Batch, stored: list[RedactedResult]) -> None:
        for place, result in zip(batch.checked, stored, strict=False):
            self.results[place] = result
            del self._unrecorded[place]
        if len(stored) == len(batch.checked):
            self._pause = _SECONDS_BETWEEN_BATCHES


class ForkedRecorder(Recorder):
    """In the run's own process, recording would keep the workers waiting for their next tables."""

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner)
        self._process = Workers(self._outcome, if_lost=self._outcome, around=nullcontext)
        # It prepares the history and the pages' templates while GX is being imported.
        self._start(self._batch(FrontPage.LATER))

    def keep_up(self, to_come: int) -> None:
        self._wait(0)
        if not self._process.busy:
            super().keep_up(to_come)

    def publish(self) -> str | None:
        self._wait(None)
        self._start(self._batch(FrontPage.NOW))
        return self._wait(None)

    def close(self) -> None:
        self._process.close()

    def _start(self, batch: _Batch) -> None:
        self._process.give(batch)

    def _outcome(self, batch: _Batch) -> tuple[list[RedactedResult], str | None]:
        stored: list[RedactedResult] = []
        return stored, self._record(batch, stored.extend)

    def _wait(self, seconds: float | None) -> str | None:
        if not (self._process.busy and (done := self._process.done(seconds))):
            return None
        ((batch, (stored, error)),) = done
        self._note_stored(batch, stored)
        return error
