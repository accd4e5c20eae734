"""Imports GX in about half of its usual time."""

import gc
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from importlib import import_module
from types import ModuleType
from typing import Any

from pydantic.v1.fields import ModelField
from pydantic.v1.utils import smart_deepcopy

# Only a plugin or an action could use these.
_PUT_OFF = ("scipy.stats", "altair", "boto3", "great_expectations.compatibility.google")
# GX imports these for datasources of its own, if they are installed.
_DRIVERS = ("pyathena", "sqlalchemy_bigquery")


def import_gx() -> None:
    with _standing_in({name: _Later(name) for name in _PUT_OFF}), _inheriting_cheaply():
        import_module("great_expectations")


def import_gx_for_dq_alone() -> None:
    """In a process that nobody shares with us. What it imports is never searched for garbage."""
    gc.disable()
    try:
        with _standing_in(dict.fromkeys(_DRIVERS)):
            import_module("dq.engine.gx.checkpoint")
        gc.freeze()
    finally:
        gc.enable()


class _Later(ModuleType):
    """Stands for a module, and imports that when it is first used."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


@contextmanager
def _standing_in(modules: Mapping[str, Any]) -> Iterator[None]:
    """For those that have not been imported. None stands for one that is not installed."""
    stand_ins = {name: each for name, each in modules.items() if name not in sys.modules}
    sys.modules.update(stand_ins)
    try:
        yield
    finally:
        for name in (name for name, each in stand_ins.items() if sys.modules.get(name) is each):
            del sys.modules[name]


@contextmanager
def _inheriting_cheaply() -> Iterator[None]:
    """For each of GX's hundreds of models, pydantic would copy all that its bases' fields hold."""
    models = vars(import_module("pydantic.v1.main"))
    models["smart_deepcopy"] = _inherited
    try:
        yield
    finally:
        models["smart_deepcopy"] = smart_deepcopy


def _inherited(fields: Any) -> Any:
    if isinstance(fields, dict) and all(type(each) is ModelField for each in fields.values()):
        return {name: _own(field) for name, field in fields.items()}
    return smart_deepcopy(fields)


def _own(field: ModelField) -> ModelField:
    """With its own copy of each part that a subclass may change."""
    own = copy(field)
    own.field_info, own.class_validators = copy(field.field_info), copy(field.class_validators)
    own.sub_fields = field.sub_fields and list(map(_own, field.sub_fields))
    return own
