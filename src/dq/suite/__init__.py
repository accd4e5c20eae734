"""Suites: what each table's data should look like."""

from dq.suite.model import HAS_ROWS, Check, Suite
from dq.suite.reader import read_suite

__all__ = ["HAS_ROWS", "Check", "Suite", "read_suite"]
