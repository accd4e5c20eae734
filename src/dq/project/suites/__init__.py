"""Suites: what each table's data should look like."""

from dq.project.suites.model import HAS_ROWS, Check, Neighbour, Suite
from dq.project.suites.reader import read_suite

__all__ = ["HAS_ROWS", "Check", "Neighbour", "Suite", "read_suite"]
