"""Compares a table with its copy, in any two sources."""

from dq.compare.columns import Change, Pair
from dq.compare.comparison import Comparison, compared
from dq.compare.matching import Difference, Mismatch
from dq.compare.request import DiffOptions, Operand, Request, Tolerance

__all__ = [
    "Change",
    "Comparison",
    "DiffOptions",
    "Difference",
    "Mismatch",
    "Operand",
    "Pair",
    "Request",
    "Tolerance",
    "compared",
]
