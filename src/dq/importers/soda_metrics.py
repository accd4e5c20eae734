"""What Soda's metrics mean, as Soda Core 3 computes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dq.db.adapter import Adapter
from dq.importers.common import (
    Range,
    check,
    figure_within,
    given,
    name_in,
    only_where,
    query_within,
    repeated,
)
from dq.model.errors import DqError
from dq.profile.draft import Proposal

# For each key: our kind of check, its arguments that take the value, and the same in SQL.
_VALIDITY = {
    "valid values": ("in_set", ["value_set"], "{column} IN ({value})"),
    "invalid values": (
        "expect_column_values_to_not_be_in_set",
        ["value_set"],
        "{column} NOT IN ({value})",
    ),
    "valid regex": ("matches", ["regex"], "{column} {matches} {value}"),
    "valid format": ("matches", ["regex"], "{column} {matches} {value}"),
    "invalid regex": (
        "expect_column_values_to_not_match_regex",
        ["regex"],
        "NOT ({column} {matches} {value})",
    ),
    "valid min": ("between", ["min_value"], "{column} >= {value}"),
    "valid max": ("between", ["max_value"], "{column} <= {value}"),
    "valid length": ("length", ["min_value", "max_value"], "{length}({column}) = {value}"),
    "valid min length": ("length", ["min_value"], "{length}({column}) >= {value}"),
    "valid max length": ("length", ["max_value"], "{length}({column}) <= {value}"),
}
_MISSING = {"missing values": "valid values", "missing regex": "valid regex"}
VALIDITY_KEYS = _VALIDITY.keys() | _MISSING.keys()
_ADDRESS = "[-.%_0-9A-Za-zÀ-ȳ"
_FORMATS = {
    "integer": "^ *[-+]? *[0-9]+ *$",
    "positive integer": "^ *[+]? *[0-9]+ *$",
    "decimal": "^ *[-+]? *([0-9]*[.,])?[0-9]+ *$",
    "positive decimal": "^ *[+]? *([0-9]*[.,])?[0-9]+ *$",
    "uuid": "^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$",
    "email": f"^{_ADDRESS}+]+@{_ADDRESS}]+[.][A-Za-z]{{2,4}}$",
    "phone number": r"^(([+][0-9]{1,2}\s)?[(]?[0-9]{3}[)]?[-.\s])?[0-9]{3}[-.\s][0-9]{4}$",
}
# For each metric: its SQL, and the kind of check that has it.
_AGGREGATES = {
    "row_count": ("COUNT(*)", "row_count"),
    "min": ("MIN({column})", "expect_column_min_to_be_between"),
    "max": ("MAX({column})", "expect_column_max_to_be_between"),
    "avg": ("AVG({column})", "expect_column_mean_to_be_between"),
    "sum": ("SUM({column})", "expect_column_sum_to_be_between"),
    "stddev_samp": ("STDDEV_SAMP({column})", "expect_column_stdev_to_be_between"),
    "min_length": ("MIN({length}({column}))", None),
    "max_length": ("MAX({length}({column}))", None),
    "avg_length": ("AVG({length}({column}))", None),
} | {
    name: (f"{name.upper()}({{column}})", None)
    for name in ("stddev", "stddev_pop", "variance", "var_pop", "var_samp")
}
_CENT = Decimal("0.01")


@dataclass(frozen=True)
class Metric:
    name: str
    columns: list[str]
    keys: dict[str, Any]
    adapter: Adapter

    def within(self, good: Range) -> list[Proposal]:
        if expression := self.keys.get(f"{self.name} expression"):
            return [figure_within(str(expression).strip(), good, self.name)]
        if query := self.keys.get(f"{self.name} query"):
            # The query's one column may have any name.
            figure = f"SELECT ({str(query).strip().rstrip(';')}\n) AS figure"
            return [query_within(figure, "figure", good, self.name)]
        match self.name.split("_"):
            case ["missing" | "invalid", "count" | "percent"]:
                return self._bad_rows(good)
            case _ if self.keys.keys() & VALIDITY_KEYS:
                raise DqError(f"{self.name} with missing or valid values is not read")
            case ["duplicate", "count" | "percent"] if self.columns:
                return [self._duplicates(good)]
            case ["freshness"] if good.low is None:
                fresh = check("fresh", self._column, max_age=_age(good.high), time_zone="UTC")
                return [given(fresh, end_of_day=True)]
        if self.name not in _AGGREGATES:
            raise DqError(f"no check is known to mean the same as {self.name}")
        sql, kind = _AGGREGATES[self.name]
        column = None if self.name == "row_count" else self._column
        if kind and good.is_plain:
            return [check(kind, column, **good.bounds)]
        return [figure_within(self._sql(sql) if column else sql, good, self._title)]

    @property
    def _column(self) -> str:
        if len(self.columns) != 1:
            raise DqError(f"{self.name} takes one column")
        return self.columns[0]

    @property
    def _title(self) -> str:
        return f"{self.name}({', '.join(self.columns)})"

    def _sql(self, template: str, value: Any = None) -> str:
        values = value if isinstance(value, list) else [value]
        literals = (
            exp.convert(v).sql(self.adapter.dialect) if isinstance(v, str) else v for v in values
        )
        return template.format(
            column=self._column,
            value=", ".join(str(each) for each in literals if each is not None),
            matches=self.adapter.regexp_operator,
            length=self.adapter.length_function,
        )

    def _validity(self) -> Iterator[tuple[str, Any]]:
        for key in (key for key in _VALIDITY if key in self.keys):
            value = self.keys[key]
            if key == "valid format":
                if str(value) not in _FORMATS:
                    raise DqError(f"the format {value} is not known; write it as valid regex")
                value = _FORMATS[value]
            yield key, [v for v in value if v is not None] if isinstance(value, list) else value

    def _bad_rows(self, good: Range) -> list[Proposal]:
        column, is_percent = self._column, self.name.endswith("percent")
        stated = (key for key in _MISSING if self.keys.get(key))
        also_missing = [self._sql(_VALIDITY[_MISSING[key]][2], self.keys[key]) for key in stated]
        missing = " OR ".join([f"{column} IS NULL", *also_missing])
        most = good.most(_CENT) if is_percent else good.most()
        if self.name.startswith("missing"):
            condition = f"NOT ({missing})"
            checks = [] if also_missing else [check("not_null", column)]
        else:
            valid = [self._sql(_VALIDITY[key][2], value) for key, value in self._validity()]
            if not valid:
                raise DqError("it does not say what is valid, so it could never fail")
            condition = f"{missing} OR ({' AND '.join(valid)})"
            checks = self._value_checks([f"NOT ({each})" for each in also_missing])
            # Soda's share is of all rows, and it counts once a row that breaks two rules.
            if is_percent or (most and checks[1:]):
                checks = []
        if most is None or (is_percent and most >= 100):
            count = f"COUNT(CASE WHEN NOT ({condition}) THEN 1 END)"
            return [figure_within(_percent(count) if is_percent else count, good, self._title)]
        checks = checks or [check("holds", condition=condition, name=self._title)]
        if is_percent:
            # Soda rounds a percentage to two places before it compares.
            return [given(each, mostly=1 - (most + _CENT / 2) / 100) for each in checks]
        return [given(each, max_bad_rows=int(most) or None) for each in checks]

    def _value_checks(self, conditions: list[str]) -> list[Proposal]:
        checks: list[Proposal] = []
        for key, value in self._validity():
            kind, names, _ = _VALIDITY[key]
            arguments = dict.fromkeys(names, value)
            if checks and checks[-1].kind == kind and not arguments.keys() & checks[-1].arguments:
                checks[-1] = given(checks[-1], **arguments)
            else:
                checks.append(check(kind, self._column, **arguments))
        return [only_where(each, *conditions) for each in checks]

    def _duplicates(self, good: Range) -> Proposal:
        """Soda counts the values that are repeated, and not their rows."""
        query = repeated(self.columns, " AND ".join(f"{c} IS NOT NULL" for c in self.columns))
        count = f"(SELECT COUNT(*) FROM ({query}) repeats)"
        if self.name == "duplicate_percent":
            figure = f"SELECT {_percent(count, '(SELECT COUNT(*) FROM {batch})')} AS figure"
            return query_within(figure, "figure", good, self._title)
        if (most := good.most()) is None:
            return query_within(f"SELECT {count} AS figure", "figure", good, self._title)
        if most:
            return check("sql", name=self._title, query=query, max_bad_rows=int(most))
        if not self.columns[1:]:
            return check("unique", self._column)
        names = list(map(name_in, self.columns))
        kind = "expect_compound_columns_to_be_unique"
        return check(kind, column_list=names, ignore_row_if="any_value_is_missing")


def _percent(count: str, rows: str = "COUNT(*)") -> str:
    return f"COALESCE(ROUND(100.0 * {count} / NULLIF({rows}, 0), 2), 0)"


def _age(seconds: Decimal) -> str:
    units = {"d": 86400, "h": 3600, "m": 60}
    for unit, length in units.items():
        if not seconds % length:
            return f"{seconds // length}{unit}"
    raise DqError("its threshold needs a unit: d, h or m")
