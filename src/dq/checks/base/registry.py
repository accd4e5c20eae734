"""What a kind of check takes, does and says."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from functools import partial
from typing import Any, TypeVar

from dq.checks.base import stock
from dq.checks.base.arguments import Arguments, check_allowance, check_bounds
from dq.checks.base.finding import Rule
from dq.checks.base.scope import Scope
from dq.model.errors import DqError
from dq.project.suites.syntax import BOUNDS, Syntax


class Reach(Enum):
    """What a check must read to tell whether some new rows break it, if it allows none."""

    ROW = auto()
    """Only those rows."""
    SAME_VALUE = auto()
    """Also the rows that share a value with them."""
    TABLE = auto()


_SWITCHES = {"ignore_case", "use_collation"}


class Cost(IntEnum):
    """Roughly what a check adds to a pass over the table, as measured on MariaDB."""

    COMPARISON = 1
    RANKING = 5
    PATTERN = 6
    QUERY = 18
    """One of its own, a grouping, or a lookup for each row."""


@dataclass(frozen=True, kw_only=True)
class Kind(Syntax):
    rule: Rule | None = None
    sentence: str
    """A template for `sentences.statement`."""
    check: Callable[[Arguments], None] | None = None
    """Refuses arguments that GX lets through, and that would make the check meaningless."""
    reach: Reach = Reach.TABLE
    on_changes: Callable[[Scope, str], bool] | None = None
    """Whether the bad rows and the changed ones, by the feed so named, give the verdict."""
    cost: Cost = Cost.COMPARISON
    is_proved: Callable[[Scope], bool] | None = None
    """Whether the schema settles it, at no cost."""
    reads_apart: bool = False
    """It has queries of its own, through an index or the catalogue, and needs no pass."""
    streams: bool = False
    """It is judged in Python."""
    portable: bool = False
    """The rule runs on any database: it needs little of one, or GX has no SQL for it."""
    beyond_gx: tuple[str, ...] = ()
    """Arguments that GX's expectation lacks. With one of them, the rule runs on any database."""
    asks_for_null: bool = False
    """So a JSON field that no row has is no mistake."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process has the same ones."""
        return _named, (self.expectation,)

    def check_arguments(self, arguments: Arguments) -> None:
        for key, value in arguments.items():
            if isinstance(value, dict) and "$PARAMETER" in value:
                raise DqError(f"{key}: suite parameters are not supported; write the value itself")
            if key in _SWITCHES and not isinstance(value, bool):
                raise DqError(f"{key}: write true or false")
        check_allowance(arguments)
        if self.check:
            self.check(arguments)


def _named(name: str) -> "Kind":
    return KINDS[name]


def always(scope: Scope, feed: str) -> bool:
    return True


KINDS: dict[str, Kind] = {}
R = TypeVar("R", bound=Rule)


def kind(name: str, sentence: str, lone: str = "column", **more: Any) -> Callable[[R], R]:
    """Declares the kind of check that a rule measures. `more` are the other fields of `Kind`."""

    def register(rule: R) -> R:
        KINDS[name] = Kind(name, lone, rule=rule, sentence=sentence, **more)
        return rule

    return register


bounded = partial(kind, lone=BOUNDS, check=check_bounds)
aggregate = partial(bounded, takes_by=True)
row_kind = partial(kind, reach=Reach.ROW, on_changes=always)


def kind_of(scope: Scope) -> Kind | None:
    return known if isinstance(known := scope.gx.kind, Kind) else None


def reads_apart(scope: Scope) -> bool:
    return bool((known := kind_of(scope)) and known.reads_apart)


def rule_for(scope: Scope) -> Rule:
    kind = kind_of(scope)
    if kind is None:
        return stock.by_stock_gx
    assert kind.rule
    is_ours = scope.db.exact or kind.portable or any(map(scope.arguments.get, kind.beyond_gx))
    return kind.rule if is_ours else stock.in_place_of_ours
