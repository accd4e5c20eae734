"""Two tables' rows, sorted together on disk, so that their number does not matter."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256

from dq.model.errors import DqError

_BYTES_AT_A_TIME, _LONG = 2**18, 2**16
_Added = tuple[bytes, bytes, int, int | None]


class Spill:
    def __init__(self) -> None:
        # With no name, SQLite keeps the database in a file that is gone when the process is.
        self._store = sqlite3.connect("", check_same_thread=False)
        self._lock = threading.Lock()
        self._store.execute("PRAGMA journal_mode = OFF")
        self._store.execute("CREATE TABLE added (key BLOB, row BLOB, side INT, long_row INT)")
        # A sort holds many rows at once, so a digest stands in it for a long one.
        self._store.execute("CREATE TABLE long_rows (row BLOB)")

    def add(self, side: int, rows: Iterable[tuple[bytes, bytes]]) -> int:
        """Each row comes after its key. Both sides may add at once. Returns how many there were."""
        batch, size, count = [], 0, 0
        for key, row in rows:
            batch.append(
                (key, row, side, None) if len(row) < _LONG else self._aside(key, row, side)
            )
            size += len(row)
            count += 1
            if size > _BYTES_AT_A_TIME:
                self._insert(batch)
                batch, size = [], 0
        self._insert(batch)
        return count

    def sorted(self) -> Iterator[tuple[bytes, bytes, int, int]]:
        """Each distinct row after its key, and how often side 0 and side 1 have it."""
        with _on_disk():
            self._store.execute("""
                CREATE TABLE IF NOT EXISTS sorted AS
                SELECT key, row, SUM(1 - side) AS ours, SUM(side) AS theirs,
                       MIN(long_row) AS long_row
                FROM added GROUP BY 1, 2 ORDER BY 1, 2""")
            yield from self._store.execute("""
                SELECT key, IFNULL(long_rows.row, sorted.row), ours, theirs
                FROM sorted LEFT JOIN long_rows ON long_rows.rowid = long_row
                ORDER BY sorted.rowid""")

    def close(self) -> None:
        self._store.close()

    def _aside(self, key: bytes, row: bytes, side: int) -> _Added:
        with self._lock, _on_disk():
            number = self._store.execute("INSERT INTO long_rows VALUES (?)", [row]).lastrowid
        return key, sha256(row).digest(), side, number

    def _insert(self, batch: list[_Added]) -> None:
        with self._lock, _on_disk():
            self._store.executemany("INSERT INTO added VALUES (?, ?, ?, ?)", batch)


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise DqError(f"the rows could not be sorted in the temporary folder: {error}") from None
