"""Limits how many connections read one source at once, across DAGs and workers.

An Airflow pool would have to be created by hand for each source, and its tasks would wait for ever
until it was. These are advisory locks in the history's Postgres, which a killed task lets go of.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

from dq.history import HistoryStore
from dq.project.sources import Source

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5


@contextmanager
def slot_at(store: HistoryStore, source: Source, most: int = 1) -> Iterator[int]:
    """Says how many slots it took. It waits only for one, so no two tasks wait for each other."""
    with store.open() as history:

        def take_slots() -> int:
            slots = range(source.max_parallel_checks)
            return len(list(islice(filter(partial(history.try_slot, source.name), slots), most)))

        slots = take_slots()
        if not slots:
            log.info("Waiting for a turn: %s is at its max_parallel_checks.", source.name)
            while not (slots := take_slots()):
                time.sleep(POLL_SECONDS)
        yield slots
