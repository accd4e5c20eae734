"""What a file holds, for tests that look for leaks."""

import sqlite3
from contextlib import closing

from dq.history.packing import unpack


def held_by(path):
    """Its bytes, and if it is a history, its results as they are before compression."""
    if path.name != "history.db":
        return path.read_bytes()
    with closing(sqlite3.connect(path)) as connection:
        rows = connection.execute(
            "SELECT packed_result, result, packed_checks, checks "
            "FROM results JOIN templates ON id = template_id"
        ).fetchall()
    return path.read_bytes() + "".join(unpack(*r[:2]) + unpack(*r[2:]) for r in rows).encode()


def files_that_hold(root, *texts):
    files = (path for path in (root / "uncommitted").rglob("*") if path.is_file())
    return [path.name for path in files if any(t.encode() in held_by(path) for t in texts)]
