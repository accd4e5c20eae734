"""Which rows a suite's checks read: all, those that changed, or those that a load would leave."""

from dq.engine.selection.all_rows import Counts, RowSelection, Selector, Subject
from dq.engine.selection.changed_rows import ChangedRows
from dq.project.suites import Suite

__all__ = ["Counts", "RowSelection", "Selector", "Subject", "selector_of"]


def selector_of(suite: Suite) -> Selector:
    """The one that its file asks for."""
    return ChangedRows if suite.incremental else RowSelection
