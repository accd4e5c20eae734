from contextlib import closing, nullcontext
from multiprocessing.connection import Connection

import pytest

from dq.workers import CAN_FORK, Workers


@pytest.mark.skipif(not CAN_FORK, reason="only Linux forks")
def test_a_job_that_is_cut_off_as_it_is_sent_does_not_hold_up_the_next(monkeypatch):
    def send_half(pipe, message):
        pipe._send(b"\0\0")
        raise KeyboardInterrupt

    with closing(Workers(str.upper, lambda _: "lost", nullcontext)) as workers:
        workers.give("a")
        assert workers.done(30) == [("a", "A")]
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Connection, "send", send_half)
            workers.give("b")
        workers.give("c")
        assert (workers.done(30), workers.busy) == ([("c", "C")], [])
