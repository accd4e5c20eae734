"""Imports GX in about half of its usual time."""

import gc
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

# Few runs use these, and most of those only through a plugin or an action.
_PUT_OFF = (
    *("scipy.stats", "altair", "boto3", "jsonschema", "mistune"),
    "great_expectations.compatibility.google",
)
# GX imports these for datasources of its own, if they are installed.
_DRIVERS = ("pyathena", "sqlalchemy_bigquery", "botocore")


_is_alone = False


def note_alone() -> None:
    """This process is dq's own, so nobody else uses GX in it."""
    global _is_alone
    _is_alone = True


def import_gx() -> None:
    later = {name: _Later(name) for name in _PUT_OFF}
    absent = dict.fromkeys(_DRIVERS if _is_alone else ())
    with importing(), _standing_in(later | absent), _modelling_cheaply():
        import_module("great_expectations")


@contextmanager
def importing() -> Iterator[None]:
    """In dq's own process, what is imported by its end is never searched for garbage."""
    if not _is_alone:
        yield
        return
    gc.disable()
    try:
        yield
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
def _modelling_cheaply() -> Iterator[None]:
    """For each of GX's hundreds of models, pydantic would copy all that its bases' fields hold.

    It would also inspect the same few validators anew for each field.
    """
    models: Any = import_module("pydantic.v1.main")
    validators: Any = import_module("pydantic.v1.class_validators")
    deep_copy, wrapped = models.smart_deepcopy, validators.make_generic_validator

    def inherited(fields: Any) -> Any:
        if type(fields) is dict and all(type(f) is models.ModelField for f in fields.values()):
            return {name: _own(field) for name, field in fields.items()}
        return deep_copy(fields)

    models.smart_deepcopy, validators.make_generic_validator = inherited, cache(wrapped)
    try:
        yield
    finally:
        models.smart_deepcopy, validators.make_generic_validator = deep_copy, wrapped


def _own(field: Any) -> Any:
    """With its own copy of each part that a subclass may change."""
    own = copy(field)
    own.field_info, own.class_validators = copy(field.field_info), copy(field.class_validators)
    own.sub_fields = field.sub_fields and list(map(_own, field.sub_fields))
    return own
