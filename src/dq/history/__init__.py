"""Every run's results, kept in Postgres or SQLite."""

from dq.history.documents import Point, Summary
from dq.history.present import Present
from dq.history.store import History, HistoryStore

__all__ = ["History", "HistoryStore", "Point", "Present", "Summary"]
