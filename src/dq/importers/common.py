"""What another tool's test becomes, and the parts that checks are built from."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import sqlglot
from sqlglot import exp

from dq.db.adapter import Adapter
from dq.model.errors import DqError, FileError
from dq.profile.draft import Proposal
from dq.project.yaml_file import Place, YamlFile

FREE_NAMES = (
    "dq takes a name in any letter case, and a type under any of its names, "
    "and the type of a missing column is an error"
)
EXACT_COPY = "same_as also fails on a repeated row, and compares text whatever its collation"
NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)"
_NAME = re.compile(r'([^\W\d][\w$.]*)|"([^"]+)"|`([^`]+)`|\[([^]]+)]')


@dataclass(frozen=True)
class Target:
    """The source that the checks are for."""

    source: str
    adapter: Adapter
    schema: str | None
    """Of a table that names none. None where there are no schemas."""

    def name_of(self, schema: str | None, table: str) -> str:
        return (
            table if None in {schema, self.schema} or schema == self.schema else f"{schema}.{table}"
        )


@dataclass(frozen=True)
class Test:
    """One test in another tool's file."""

    file: YamlFile
    place: Place
    title: str
    table: str
    translate: Callable[[], list[Proposal]]
    """Raises a `DqError` that says why, if no checks mean the same."""

    def remark(self, words: object) -> FileError:
        return self.file.error(self.place, f"{self.title}: {words}")


def refusal(reason: str) -> Callable[[], list[Proposal]]:
    def refuse() -> list[Proposal]:
        raise DqError(reason)

    return refuse


def part(file: YamlFile, place: Place, shape: type[Any]) -> Any:
    """The list or mapping at `place`, which is empty if there is none."""
    value = file.content
    for step in place:
        value = (value or {}).get(step) if isinstance(step, str) else value[step]
    if value is not None and not isinstance(value, shape):
        raise file.error(place, f"expected {'a list' if shape is list else '`key: value`'}")
    return value or shape()


def is_name(sql: str) -> bool:
    return bool(_NAME.fullmatch(sql.strip()))


def name_in(sql: str) -> str:
    if not (match := _NAME.fullmatch(sql.strip())):
        raise DqError(f"{sql} is an expression, and this check takes a name")
    return next(filter(None, match.groups()))


def bracketed(sql: str) -> str:
    # The line break ends a trailing comment.
    return f"({sql.strip()}\n)" if "--" in sql or "#" in sql else f"({sql.strip()})"


def parsed(sql: object, adapter: Adapter) -> exp.Expr | None:
    with suppress(sqlglot.errors.SqlglotError):
        return sqlglot.parse_one(str(sql), adapter.dialect)
    return None


def refuse_bare_or(condition: object, adapter: Adapter) -> None:
    """For a condition that the other tool pastes after an AND of its own."""
    if condition and isinstance(parsed(condition, adapter), exp.Or):
        raise DqError(
            f"the tool joins `{condition}` to its own condition with AND, which splits it at OR; "
            "put it in brackets"
        )


def differing(proposal: Proposal, difference: str) -> Proposal:
    """For a check whose verdict is not always the other tool's. The import says so."""
    return replace(proposal, problem=difference)


def check(kind: str, column: str | None = None, /, **arguments: Any) -> Proposal:
    return given(Proposal(kind, column=column and name_in(column)), **arguments)


def given(proposal: Proposal, **arguments: Any) -> Proposal:
    stated = {key: value for key, value in arguments.items() if value is not None}
    return replace(proposal, arguments=proposal.arguments | stated)


def only_where(proposal: Proposal, *conditions: str | None) -> Proposal:
    stated = [each.strip() for each in (proposal.arguments.get("where"), *conditions) if each]
    where = " AND ".join(map(bracketed, stated) if stated[1:] else stated)
    return given(proposal, where=where or None)


def never_false(condition: str) -> Proposal:
    """`WHERE NOT (condition)` finds no row for which it is NULL, and `holds` would."""
    name = " ".join(condition.split())
    return check("holds", condition=f"{bracketed(condition)} IS NOT FALSE", name=name)


def repeated(columns: list[str], where: str = "1 = 1") -> str:
    """A query with a row for each repeated value."""
    listed = ", ".join(columns)
    return f"SELECT {listed} FROM {{batch}} WHERE {where} GROUP BY {listed} HAVING COUNT(*) > 1"


@dataclass(frozen=True)
class Range:
    """The values that pass. A bound is a number or SQL."""

    low: Any = None
    high: Any = None
    strict_low: bool = False
    strict_high: bool = False
    outside: bool = False

    @classmethod
    def compared(cls, operator: str, number: Decimal) -> Self:
        if operator in {"<", "<="}:
            return cls(high=number, strict_high=operator == "<")
        if operator in {">", ">="}:
            return cls(low=number, strict_low=operator == ">")
        return cls(number, number, outside=operator in {"!=", "<>"})

    def opposite(self) -> "Range":
        if self.low is None:
            return Range(low=self.high, strict_low=not self.strict_high)
        if self.high is None:
            return Range(high=self.low, strict_high=not self.strict_low)
        return replace(self, outside=not self.outside)

    @property
    def is_plain(self) -> bool:
        """Whether `min_value` and `max_value` can say it."""
        bounds = (str(bound) for bound in (self.low, self.high) if bound is not None)
        return not self.outside and all(re.fullmatch(NUMBER, bound) for bound in bounds)

    @property
    def is_whole(self) -> bool:
        """Whether it is plain, with no fraction. A server finds a FLOAT's 0.1 above 0.1."""
        return self.is_plain and not any(Decimal(each or 0) % 1 for each in (self.low, self.high))

    @property
    def bounds(self) -> dict[str, Any]:
        low, high = (None if each is None else Decimal(each) for each in (self.low, self.high))
        return {
            "min_value": low,
            "max_value": high,
            "strict_min": (low is not None and self.strict_low) or None,
            "strict_max": (high is not None and self.strict_high) or None,
        }

    def most(self, step: Decimal = Decimal(1)) -> Decimal | None:
        """The largest multiple of `step` that passes, if all from zero to it do, and no others."""
        if self.outside or self.high is None:
            return None
        if self.low is not None and (self.low > 0 or (self.low == 0 and self.strict_low)):
            return None
        most: Decimal = self.high // step * step
        most -= step if most > self.high or (most == self.high and self.strict_high) else 0
        return most if most >= 0 else None

    def holding(self, value: str) -> str:
        sides = {">" if self.strict_low else ">=": self.low}
        sides |= {"<" if self.strict_high else "<=": self.high}
        terms = [f"{value} {sign} {bound}" for sign, bound in sides.items() if bound is not None]
        if not terms:
            raise DqError("it has no bound")
        return f"NOT ({' AND '.join(terms)})" if self.outside else " AND ".join(terms)


def figure_within(figure: str, good: Range, name: str, by: list[str] | None = None) -> Proposal:
    """For an aggregate that no kind of check has."""
    groups = ", ".join(by or [])
    select = f"{groups}, {figure}" if by else figure
    query = f"SELECT {select} AS figure FROM {{batch}}" + (f" GROUP BY {groups}" if by else "")
    return query_within(query, "figure", good, name)


def query_within(query: str, column: str, good: Range, name: str) -> Proposal:
    outside = f"SELECT * FROM {bracketed(query)} figures WHERE NOT ({good.holding(column)})"
    return check("sql", name=name, query=outside)
