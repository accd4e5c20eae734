"""The expectations that a suite can name: GX's, ours, and those in the project's plugins/."""

import importlib.util
import io
import sys
from contextlib import redirect_stdout
from decimal import Decimal
from functools import cache
from pathlib import Path
from traceback import extract_tb
from typing import Any

from great_expectations.expectations.expectation import (
    BatchExpectation,
    ColumnAggregateExpectation,
    ColumnMapExpectation,
    Expectation,
)

from dq.engine.gx import internals
from dq.model.errors import DqError, FileError, did_you_mean
from dq.project.suites import Check
from dq.project.suites.arguments import check_arguments
from dq.project.suites.reader import REFUSED_ARGUMENTS

REFUSED = {
    "expect_column_kl_divergence_to_be_less_than": "its partition object came from GX's profiler, "
    "which is gone; bound the quantiles with expect_column_quantile_values_to_be_between",
    "expect_query_results_to_match_comparison": "it needs a second source, and reads only 200 "
    "rows of each; write a `sql` check with EXCEPT",
}
# GX turns these into floats or dates. The rules take them as the user wrote them.
_AS_WRITTEN = {
    *("min_value", "max_value", "value", "value_set", "value_pairs_set"),
    *("quantile_ranges", "sum_total"),
}
_NOT_ARGUMENTS = {"id", "rendered_content", "library_metadata", *REFUSED_ARGUMENTS}


class ExpectColumnValuesToNotBeBlank(ColumnMapExpectation):
    """No value is NULL, empty or only white space."""

    map_metric = "column_values.not_blank"
    success_keys = ("mostly",)


class ExpectColumnValuesToHaveAParent(ColumnMapExpectation):
    """Each value must be present in"""

    to: str
    map_metric = "column_values.have_a_parent"
    success_keys = ("mostly", "to")


class _JudgedByUs:
    def _validate(self, *_: Any, **__: Any) -> Any:
        raise DqError("only dq's engine can judge this expectation")


class ExpectColumnToBeFresh(_JudgedByUs, ColumnAggregateExpectation):
    """The newest value must be no older than"""

    max_age: str
    time_zone: str | None = None


class ExpectTableRowCountToBeSteady(_JudgedByUs, BatchExpectation):
    """The row count must be in line with its history."""


class ExpectColumnNullShareToBeSteady(_JudgedByUs, ColumnAggregateExpectation):
    """The share of NULLs must be in line with its history."""


class ExpectColumnMeanToBeSteady(_JudgedByUs, ColumnAggregateExpectation):
    """The mean must be in line with its history."""


class ExpectColumnSumToBeSteady(_JudgedByUs, ColumnAggregateExpectation):
    """The sum must be in line with its history."""


def argument_names(kind: type[Expectation]) -> list[str]:
    return [name for name in kind.__fields__ if name not in _NOT_ARGUMENTS]


def built_in_arguments() -> dict[str, list[str]]:
    return {
        name: argument_names(kind)
        for name, kind in sorted(internals.catalogue().items())
        if is_built_in(kind) and name not in REFUSED
    }


@cache
def load_plugins(folder: Path) -> list[FileError]:
    """Imports each plugin, which registers its expectations, and returns those that fail."""
    faults = []
    for path in sorted(folder.glob("[!._]*.py")):
        spec = importlib.util.spec_from_file_location(f"dq_plugins_{path.stem}", path)
        assert spec and spec.loader
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        try:
            with redirect_stdout(sys.stderr):
                spec.loader.exec_module(module)
        except Exception as error:
            frames = [f for f in extract_tb(error.__traceback__) if f.filename == spec.origin]
            line = frames[-1].lineno if frames else getattr(error, "lineno", None)
            faults.append(FileError(path, line, f"{type(error).__name__}: {error}"))
    return faults


def build(check: Check, plugins: Path) -> tuple[Expectation, dict[str, Any]]:
    """GX's expectation for a check, and its arguments with the defaults filled in."""
    kind = _find(check.expectation, plugins)
    known = argument_names(kind)
    for key in check.arguments.keys() - known:
        raise DqError(f"unknown argument {key!r}{did_you_mean(key, known)}")
    for_gx = {key: _without_decimals(value) for key, value in check.arguments.items()}
    for key in ("min_value", "max_value"):
        # GX takes fewer kinds of bound than we do, so `check_arguments` judges those in text.
        if isinstance(for_gx.get(key), str) and is_built_in(kind):
            for_gx[key] = 0
    try:
        # GX prints advice of its own, such as to use {batch} in every query.
        with redirect_stdout(io.StringIO()):
            expectation = kind(**for_gx, severity=check.severity)  # type: ignore[arg-type]
    except internals.ValidationError as invalid:
        fault = invalid.errors()[0]
        raise DqError(f"{fault['loc'][0]}: {fault['msg']}".removeprefix("__root__: ")) from None
    except Exception as error:
        raise DqError(f"its arguments cannot be used: {error}") from None
    arguments = {name: getattr(expectation, name) for name in known}
    arguments |= {key: check.arguments[key] for key in _AS_WRITTEN & check.arguments.keys()}
    if is_built_in(kind):
        check_arguments(check.expectation, arguments)
    return expectation, arguments


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith(("great_expectations.", "dq."))


def _find(name: str, plugins: Path) -> type[Expectation]:
    if name in REFUSED:
        raise DqError(f"{name} is not supported: {REFUSED[name]}")
    faults = load_plugins(plugins)
    known = internals.catalogue()
    if name not in known:
        hint = f"; a plugin failed to load: {faults[0]}" if faults else did_you_mean(name, known)
        raise DqError(f"unknown check {name!r}{hint}")
    return known[name]


def _without_decimals(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_decimals(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_decimals(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value
