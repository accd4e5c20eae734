"""What Soda's metrics mean, as Soda Core 3 computes them."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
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
    parsed,
    query_within,
    repeated,
)
from dq.model.errors import DqError
from dq.profile.draft import Proposal
from dq.project.yaml_file import as_list

# Each key in SQL. On MySQL, LENGTH counts bytes, as it does for Soda.
_VALIDITY = {
    "valid values": "{column} IN ({value})",
    "invalid values": "{column} NOT IN ({value})",
    "valid regex": "{column} {matches} {value}",
    "valid format": "{column} {matches} {value}",
    "invalid regex": "NOT ({column} {matches} {value})",
    "valid min": "{column} >= {value}",
    "valid max": "{column} <= {value}",
    "valid length": "LENGTH({column}) = {value}",
    "valid min length": "LENGTH({column}) >= {value}",
    "valid max length": "LENGTH({column}) <= {value}",
}
# The kind of check and its argument, for the keys that one means the same as when given text.
# Beside a number the server reads a word as 0, which no kind of check does.
_KINDS = {
    "valid values": ("in_set", "value_set"),
    "invalid values": ("expect_column_values_to_not_be_in_set", "value_set"),
    "valid regex": ("matches", "regex"),
    "valid format": ("matches", "regex"),
    "invalid regex": ("expect_column_values_to_not_match_regex", "regex"),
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
_FORMATS_ON_MYSQL = {
    "integer": r"^[ \t]*[-+]?[ \t]*[0-9]+$",
    "positive integer": r"^[ \t]*[+]?[ \t]*[0-9]+$",
    "decimal": r"^[ \t]*[-+]?[ \t]*[0-9]*[.,]*[0-9]*[ \t]*$",
}
# For each metric: its SQL, and the kind of check that has it.
# A sum or a mean stays SQL, since MySQL rounds AVG and adds up words as 0.
_AGGREGATES = {
    "row_count": ("COUNT(*)", "row_count"),
    "min": ("MIN({column})", "expect_column_min_to_be_between"),
    "max": ("MAX({column})", "expect_column_max_to_be_between"),
    "min_length": ("MIN(LENGTH({column}))", None),
    "max_length": ("MAX(LENGTH({column}))", None),
    "avg_length": ("AVG(LENGTH({column}))", None),
} | {
    name: (f"{name.upper()}({{column}})", None)
    for name in (
        "avg",
        "sum",
        "stddev",
        "stddev_pop",
        "stddev_samp",
        "variance",
        "var_pop",
        "var_samp",
    )
}
_CENT, _HAIR = Decimal("0.01"), Decimal("1e-12")


@dataclass(frozen=True)
class Metric:
    name: str
    columns: list[str]
    keys: dict[str, Any]
    adapter: Adapter

    def within(self, good: Range) -> Proposal:
        if expression := self.keys.get(f"{self.name} expression"):
            return figure_within(str(expression).strip(), good, self.name)
        if query := self.keys.get(f"{self.name} query"):
            if isinstance(tree := parsed(query, self.adapter), exp.Query) and tree.selects[1:]:
                raise DqError("its query gives several columns; keep the one that is the figure")
            # The query's one column may have any name.
            figure = f"SELECT ({str(query).strip().rstrip(';')}\n) AS figure"
            return query_within(figure, "figure", good, self.name)
        match self.name.split("_"):
            case ["missing" | "invalid", "count" | "percent"]:
                return self._bad_rows(good)
            case _ if self.keys.keys() & VALIDITY_KEYS:
                raise DqError(f"{self.name} with missing or valid values is not read")
            case ["duplicate", "count" | "percent"] if self.columns:
                return self._duplicates(good)
            case ["freshness"] if good.low is None:
                fresh = check("fresh", self._column, max_age=_age(good.high), time_zone="UTC")
                return given(fresh, end_of_day=True, allow_future=True)
        if self.name not in _AGGREGATES:
            raise DqError(f"no check is known to mean the same as {self.name}")
        sql, kind = _AGGREGATES[self.name]
        column = None if self.name == "row_count" else self._column
        if kind and good.is_plain:
            # Soda does not judge an aggregate of no values.
            return check(kind, column, **good.bounds, allow_empty=bool(column) or None)
        return figure_within(self._sql(sql) if column else sql, good, self._title)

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
        )

    @property
    def _validity(self) -> dict[str, Any]:
        stated = {key: self.keys[key] for key in _VALIDITY if key in self.keys}
        if not stated:
            raise DqError("it does not say what is valid, so it could never fail")
        if name := stated.get("valid format"):
            formats = _FORMATS | (_FORMATS_ON_MYSQL if self.adapter.dialect == "mysql" else {})
            if str(name) not in formats:
                raise DqError(f"the format {name} is not known; write it as valid regex")
            if stated.keys() & {"valid min", "valid max"}:
                raise DqError("a bound on text in a valid format is not read")
            stated["valid format"] = formats[name]
        return stated

    def _bad_rows(self, good: Range) -> Proposal:
        column, is_percent = self._column, self.name.endswith("percent")
        stated = (key for key in _MISSING if self.keys.get(key))
        also_missing = [self._sql(_VALIDITY[_MISSING[key]], self.keys[key]) for key in stated]
        missing = " OR ".join([f"{column} IS NULL", *also_missing])
        if self.name.startswith("missing"):
            condition = f"NOT ({missing})"
            native = None if also_missing else check("not_null", column)
        else:
            valid = [self._sql(_VALIDITY[key], value) for key, value in self._validity.items()]
            condition = f"{missing} OR ({' AND '.join(valid)})"
            # Soda's share is of all rows, and that of a check on values leaves out the NULLs.
            native = None if is_percent else self._value_check(also_missing)
        most = good.most(_CENT) if is_percent else good.most()
        good = _unrounded(good) if is_percent else good
        if most is None or (is_percent and most >= 100):
            count = f"COUNT(CASE WHEN NOT ({condition}) THEN 1 END)"
            return figure_within(_percent(count) if is_percent else count, good, self._title)
        rows = native or check("holds", condition=condition, name=self._title)
        if is_percent:
            # `mostly` has no strict form, so it takes a hair more.
            return given(rows, mostly=1 - good.high / 100 + (_HAIR if good.strict_high else 0))
        return given(rows, max_bad_rows=int(most) or None)

    def _value_check(self, also_missing: list[str]) -> Proposal | None:
        (key, value), *others = self._validity.items()
        if others or key not in _KINDS or not all(isinstance(v, str) for v in as_list(value)):
            return None
        kind, argument = _KINDS[key]
        values = check(kind, self._column, **{argument: value})
        return only_where(values, *(f"NOT ({each})" for each in also_missing))

    def _duplicates(self, good: Range) -> Proposal:
        """Soda counts the values that are repeated, and not their rows."""
        query = repeated(self.columns, " AND ".join(f"{c} IS NOT NULL" for c in self.columns))
        count = f"(SELECT COUNT(*) FROM ({query}) repeats)"
        if self.name == "duplicate_percent":
            figure = f"SELECT {_percent(count, '(SELECT COUNT(*) FROM {batch})')} AS figure"
            return query_within(figure, "figure", _unrounded(good), self._title)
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
    return f"COALESCE(100e0 * {count} / NULLIF({rows}, 0), 0)"


def _unrounded(good: Range) -> Range:
    """The percentages that pass once Soda has rounded them to two places, as Python rounds."""

    def edge(bound: Decimal | None, is_strict: bool, outward: int) -> tuple[Decimal | None, bool]:
        if bound is None:
            return None, False
        last = bound.quantize(_CENT, ROUND_FLOOR if outward > 0 else ROUND_CEILING)
        last -= outward * _CENT if is_strict and last == bound else 0
        half = last + outward * _CENT / 2
        return half, round(float(half), 2) != float(last)

    low, strict_low = edge(good.low, good.strict_low, -1)
    high, strict_high = edge(good.high, good.strict_high, 1)
    return Range(low, high, strict_low, strict_high, good.outside)


def _age(seconds: Decimal) -> str:
    units = {"d": 86400, "h": 3600, "m": 60}
    for unit, length in units.items():
        if not seconds % length:
            return f"{seconds // length}{unit}"
    raise DqError("its threshold needs a unit: d, h or m")
