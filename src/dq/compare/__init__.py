"""Compares a table with its copy, in any two sources."""

from dq.compare.columns import Change, Pair
from dq.compare.comparison import Comparison, compared
from dq.compare.matching import Difference, Kind
from dq.compare.request import Options, Place, Request
from dq.compare.tolerance import Tolerance

__all__ = [
    "Change",
    "Comparison",
    "Difference",
    "Kind",
    "Options",
    "Pair",
    "Place",
    "Request",
    "Tolerance",
    "compared",
]
