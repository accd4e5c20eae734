"""A connection's socket, on which a second thread can give signs of life.

The server is told to end a session that falls silent, as that of a suspended process does. One
that is only slow, between two queries or over a long result, must not be taken for that.
"""

import io
import socket
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from threading import RLock
from typing import Any

# COM_STMT_CLOSE, of a statement that is not there. It alone gets no answer.
_SIGN_OF_LIFE = b"\x05\x00\x00\x00\x19\x00\x00\x00\x00"
# A server that waits to send wakes only once a good part of its buffer is free.
_READ_AT_A_SIGN, _MOST_READ_AHEAD = 2**20, 2**26


class Wire(io.RawIOBase):
    def __init__(self, connected: socket.socket) -> None:
        self._socket, self._ahead = connected, bytearray()
        self.lock = RLock()
        """Held while a command is being sent, and while the server is being waited for."""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self.lock:
            if not self._ahead:
                return self._socket.recv_into(buffer)
            size = min(len(buffer), len(self._ahead))
            buffer[:size] = self._ahead[:size]
            del self._ahead[:size]
            return size

    def keep_alive(self) -> None:
        if not self.lock.acquire(blocking=False):
            return
        try:
            # Its own thread may set the socket's time limit meanwhile, so this relies on none.
            if self._is_ready(EVENT_WRITE):
                self._socket.sendall(_SIGN_OF_LIFE)
            enough = min(len(self._ahead) + _READ_AT_A_SIGN, _MOST_READ_AHEAD)
            while len(self._ahead) < enough and self._is_ready(EVENT_READ):
                if not (read := self._socket.recv(2**16)):
                    return
                self._ahead += read
        finally:
            self.lock.release()

    def _is_ready(self, event: int) -> bool:
        with DefaultSelector() as selector:
            selector.register(self._socket, event)
            return bool(selector.select(0))
