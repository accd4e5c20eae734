"""Every run's results, kept in Postgres or SQLite."""

from dq.history.store import History, Point, Summary

__all__ = ["History", "Point", "Summary"]
