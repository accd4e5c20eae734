"""Every run's results, kept in Postgres or SQLite."""

from dq.history.present import Present
from dq.history.store import History, Point, Summary

__all__ = ["History", "Point", "Present", "Summary"]
