"""The expectations that a suite can name: GX's, ours, and those in the project's plugins/."""

import importlib.util
import io
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from traceback import extract_tb
from typing import Any

import sqlalchemy as sa
from great_expectations.expectations.expectation import (
    BatchExpectation,
    ColumnAggregateExpectation,
    ColumnMapExpectation,
    Expectation,
)

from dq.checks import KINDS, Kind
from dq.checks.base.arguments import EachRow, EachValue, check_allowance
from dq.checks.base.sentences import statement
from dq.engine.gx import internals
from dq.model.errors import DqError, FileError, did_you_mean
from dq.project.suites import Check
from dq.project.suites.reader import REFUSED_ARGUMENTS
from dq.project.suites.syntax import Options

REFUSED = {
    "expect_column_kl_divergence_to_be_less_than": "its partition object came from GX's profiler, "
    "which is gone; bound the quantiles with expect_column_quantile_values_to_be_between",
    "expect_query_results_to_match_comparison": "it reads only 200 rows of each side; "
    "compare whole tables or views, in any two sources, with `same_as: source.table`",
}
# GX turns these into floats or dates. The rules take them as the user wrote them.
_AS_WRITTEN = {
    *("min_value", "max_value", "value", "value_set", "value_pairs_set"),
    *("quantile_ranges", "sum_total"),
}
_NOT_ARGUMENTS = {"id", "rendered_content", "library_metadata", *REFUSED_ARGUMENTS}


@dataclass(frozen=True)
class GxCheck:
    """The `Expectation` that rules are given."""

    expectation: Expectation
    arguments: dict[str, Any]

    @cached_property
    def kind(self) -> Kind | None:
        for base in type(self.expectation).__mro__:
            if is_built_in(base):
                return KINDS.get(getattr(base, "expectation_type", ""))
            if vars(base).keys() & {"map_metric", "metric_dependencies", "_validate"}:
                break
        return None

    @cached_property
    def statement(self) -> list[str]:
        """A plugin says it in its docstring's first line."""
        own = type(self.expectation)
        if not is_built_in(own) and own.__doc__:
            return [own.__doc__.strip().partition("\n")[0]]
        return statement(self.kind.sentence, self.arguments) if self.kind else []

    def passes(self, metrics: dict[str, Any], **exact: Any) -> bool:
        return internals.verdict(self.expectation, metrics, **exact)

    def passes_figure(self, figure: Any, **exact: Any) -> bool:
        (metric,) = self.expectation.metric_dependencies  # type: ignore[attr-defined]
        return self.passes({metric: figure}, **exact)

    def passes_rows(self, bad: int, checked: int) -> bool:
        if not bad:
            return True
        if most := self.arguments.get("max_bad_rows"):
            return bool(bad <= most)
        if not (metric := getattr(self.expectation, "map_metric", None)):
            return bool((checked - bad) / checked >= self.arguments["mostly"])
        metrics = {
            "table.row_count": checked,
            "column_values.nonnull.unexpected_count": 0,
            f"{metric}.filtered_row_count": checked,
            f"{metric}.unexpected_count": bad,
        }
        return self.passes(metrics)

    def stock(self, connection: sa.Connection, rows: sa.Select[Any]) -> internals.Stock:
        return internals.Stock(self.expectation, connection, rows)


def _teach_gx(name: str, arguments: type[Options]) -> None:
    """Defines the class for a kind of our own, which registers it."""

    def refuse(*_: Any, **__: Any) -> None:
        raise DqError("only dq's engine can judge this expectation")

    fields = {
        key: field
        for key, field in arguments.model_fields.items()
        if key not in EachValue.model_fields and not field.exclude
    }
    body: dict[str, Any] = {key: f.default for key, f in fields.items() if not f.is_required()}
    body["__annotations__"] = {key: field.annotation for key, field in fields.items()}
    if name.startswith("expect_column_values_") and issubclass(arguments, EachRow):
        base: Any = ColumnMapExpectation
        body |= {"map_metric": f"column_values.{name}", "success_keys": ("mostly", *fields)}
    elif issubclass(arguments, EachRow):
        base = BatchExpectation
        body["__annotations__"]["mostly"] = ColumnMapExpectation.__fields__["mostly"].outer_type_
        body |= {"mostly": 1, "_validate": refuse}
    else:
        base = BatchExpectation if name.startswith("expect_table_") else ColumnAggregateExpectation
        body["_validate"] = refuse
    type(base)(name.title().replace("_", ""), (base,), body | {"__module__": __name__})


for _name in sorted(KINDS.keys() - internals.catalogue().keys()):
    _short = KINDS[_name].short
    assert _short, f"{_name} is not GX's, so it needs a short name with its arguments"
    _teach_gx(_name, _short.arguments)


def argument_names(kind: type[Expectation]) -> list[str]:
    return [name for name in kind.__fields__ if name not in _NOT_ARGUMENTS] + _beyond_gx(kind)


def _beyond_gx(expectation: type[Expectation]) -> list[str]:
    """The arguments that we take, and GX is not told of."""
    kind = KINDS.get(expectation.expectation_type)
    counts_rows = "mostly" in expectation.__fields__ and (kind is None or kind.reads_values)
    return [*(["max_bad_rows"] if counts_rows else []), *(kind.beyond_gx if kind else ())]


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


def build(check: Check, plugins: Path) -> GxCheck:
    kind = _find(check.expectation, plugins)
    known = argument_names(kind)
    if unknown := [key for key in check.arguments if key not in known]:
        causes = (f"unknown argument {key!r}{did_you_mean(key, known)}" for key in unknown)
        raise DqError("; ".join(causes))
    ours = _beyond_gx(kind)
    for_gx = {
        key: internals.with_floats(v) for key, v in check.arguments.items() if key not in ours
    }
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
    arguments = {name: getattr(expectation, name) for name in known if name not in ours}
    arguments |= {k: v for k, v in check.arguments.items() if k in _AS_WRITTEN or k in ours}
    check_allowance(arguments)
    if is_built_in(kind):
        KINDS[check.expectation].check_arguments(arguments)
    return GxCheck(expectation, arguments)


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith(("great_expectations.", "dq."))


def _find(name: str, plugins: Path) -> type[Expectation]:
    if name in REFUSED:
        raise DqError(f"{name} is not supported: {REFUSED[name]}")
    faults = load_plugins(plugins)
    if not (found := internals.expectation_named(name)):
        known = internals.catalogue()
        hint = f"; a plugin failed to load: {faults[0]}" if faults else did_you_mean(name, known)
        raise DqError(f"unknown check {name!r}{hint}")
    return found
