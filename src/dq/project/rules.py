"""rules/*.yml: which tables each file of shared checks applies to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from dq.model.errors import FileError, did_you_mean
from dq.project.sources import Names, Source, matches
from dq.project.yaml_file import read_yaml

RULES = "rules"


class AppliesTo(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    sources: Names = Field(default=[], min_length=1)
    tables: Names = Field(default=["*"], min_length=1)
    has_column: str | None = Field(default=None, min_length=1)


@dataclass(frozen=True)
class Rule:
    path: Path
    applies_to: AppliesTo
    error: FileError | None = None
    """Why `applies_to` cannot be read. The rule may then concern any table."""

    @property
    def name(self) -> str:
        return f"{RULES}/{self.path.name}"

    def concerns(self, source: Source) -> bool:
        named = self.applies_to.sources
        return not named or source.name in named or source.suites in named

    def names(self, table: str) -> bool:
        """With or without its schema."""
        spellings = (table, table.partition(".")[2] or table)
        return any(matches(each, self.applies_to.tables) for each in spellings)

    def fits(self, table: str, columns: Iterable[str]) -> bool:
        return self.names(table) and is_among(self.applies_to.has_column, columns)

    def idle(self) -> FileError:
        cause = "the rule applies to no table that has a suite; mend `applies_to`, or add a suite"
        return FileError(self.path, None, cause)


def is_among(needed: str | None, columns: Iterable[str]) -> bool:
    return needed is None or needed.casefold() in map(str.casefold, columns)


def read_rule(path: Path, sources: Collection[str]) -> Rule:
    try:
        return Rule(path, _applies_to(path, sources))
    except FileError as error:
        return Rule(path, AppliesTo(), error)


def _applies_to(path: Path, sources: Collection[str]) -> AppliesTo:
    if path.is_dir() or path.suffix.lower() not in {".yml", ".yaml"}:
        raise FileError(path, None, "is not a rule: a rule is a file named <name>.yml")
    file = read_yaml(path)
    if not isinstance(file.content, dict) or "applies_to" not in file.content:
        raise file.error((), "a rule needs `applies_to`, with sources, tables or has_column")
    applies_to = file.validate(AppliesTo, file.content["applies_to"], ("applies_to",))
    for name in applies_to.sources:
        if name not in sources:
            cause = f"no source is named {name!r}{did_you_mean(name, sources)}"
            raise file.error(("applies_to", "sources"), cause)
    return applies_to
