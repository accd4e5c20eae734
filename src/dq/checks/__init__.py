"""The kinds of check. Each module here declares some, and none imports GX."""

from importlib import import_module
from pkgutil import iter_modules

from dq.checks.base.registry import KINDS, Kind, kind_of, rule_for

__all__ = ["KINDS", "Kind", "kind_of", "rule_for"]

for _module in iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)
