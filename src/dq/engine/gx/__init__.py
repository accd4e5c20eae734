"""All that imports Great Expectations."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# A third of GX's import, for expectations and charts that only a plugin could use.
_PUT_OFF = ("scipy.stats", "altair")


class _Later(ModuleType):
    """Stands for a module, and imports that when it is first used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def _import_gx() -> None:
    stand_ins = {name: _Later(name) for name in _PUT_OFF if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        import_module("great_expectations")
    finally:
        for name in (name for name, each in stand_ins.items() if sys.modules.get(name) is each):
            del sys.modules[name]


_import_gx()
