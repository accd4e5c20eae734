"""Suites: what each table's data should look like."""

from dq.suite.model import Check, Suite
from dq.suite.reader import read_suite

__all__ = ["Check", "Suite", "read_suite"]
