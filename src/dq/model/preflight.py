"""What a migration would do to the rows that are there."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from dq.model.results import Origin


class Outcome(StrEnum):
    """The worst first. One that is sure to go wrong outranks one that cannot be judged."""

    FAILS = "fails"
    CHANGES = "changes"
    UNKNOWN = "unknown"
    WARNS = "warns"
    FINE = "fine"

    @classmethod
    def worst(cls, outcomes: Iterable["Outcome"]) -> "Outcome":
        return min(outcomes, key=list(cls).index, default=cls.FINE)

    @property
    def exit_code(self) -> int:
        return {Outcome.FAILS: 1, Outcome.CHANGES: 1, Outcome.UNKNOWN: 2}.get(self, 0)


class Script(NamedTuple):
    name: str
    text: str


@dataclass(frozen=True)
class Effect:
    outcome: Outcome
    words: str
    """They hold no cell value."""
    count: int | None = None
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    """The first few."""
    origins: Sequence[list[Origin]] = ()
    """What each column is made of."""
    hidden: dict[str, str] = field(default_factory=dict)
    query: str | None = None


class Loss(NamedTuple):
    """Something that a check may name, by the names that it has today."""

    table: str
    column: str | None
    arguments: tuple[str, ...] = ()
    """If the column itself stays: those in which a check lists what it loses."""


@dataclass
class Step:
    """One statement."""

    file: str
    line: int
    sql: str
    outcome: Outcome = Outcome.FINE
    effects: list[Effect] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)

    def add(self, effect: Effect) -> None:
        self.effects.append(effect)
        self.outcome = Outcome.worst([self.outcome, effect.outcome])
