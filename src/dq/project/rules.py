"""rules/*.yml: which tables each file of shared checks applies to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from dq.model.errors import FileError, did_you_mean
from dq.model.marks import is_pattern
from dq.project.sources import Names, Source, matches
from dq.project.yaml_file import YamlFile, parse_yaml, read_limited

RULES = "rules"


class AppliesTo(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    sources: Names = Field(default=[], min_length=1)
    tables: Names = Field(default=["*"], min_length=1)
    has_column: str | None = Field(default=None, min_length=1)
    except_: Names = Field(default=[], alias="except")


@dataclass(frozen=True)
class Rule:
    path: Path
    applies_to: AppliesTo
    has_checks: bool = False
    error: FileError | None = None
    """Why `applies_to` cannot be read. The rule may then concern any table."""
    file: YamlFile | None = field(default=None, compare=False, repr=False)
    readings: dict[object, Any] = field(default_factory=dict, compare=False, repr=False)
    """Its checks, by all that they depend on."""

    @cached_property
    def written(self) -> str:
        return str(self.file and self.file.content)

    @property
    def name(self) -> str:
        return f"{RULES}/{self.path.name}"

    def concerns(self, source: Source) -> bool:
        named = self.applies_to.sources
        return not named or source.name in named or source.suites in named

    def names(self, table: str) -> bool:
        """With or without its schema."""
        return _is_matched(table, self.applies_to.tables)

    def excepts(self, table: str) -> bool:
        return _is_matched(table, self.applies_to.except_)

    def fits(self, table: str, columns: Iterable[str]) -> bool:
        is_named = self.names(table) and not self.excepts(table)
        return is_named and is_among(self.applies_to.has_column, columns)

    def unmet_name(self, tables: Collection[str]) -> str | None:
        """One that it names outright for its checks, and that is none of these."""
        outright = (name for name in self.applies_to.tables if not is_pattern(name))
        unmet = (name for name in outright if not any(_is_matched(t, [name]) for t in tables))
        return next(unmet, None) if self.has_checks else None

    def idle(self) -> FileError:
        cause = "the rule applies to no table that has a suite; mend `applies_to`, or add a suite"
        return FileError(self.path, None, cause)


def _is_matched(table: str, patterns: list[str]) -> bool:
    return any(matches(each, patterns) for each in (table, table.partition(".")[2] or table))


def is_among(needed: str | None, columns: Iterable[str]) -> bool:
    return needed is None or needed.casefold() in map(str.casefold, columns)


# A run reads the rules again each time that it records.
_parsed = lru_cache(maxsize=256)(parse_yaml)


def read_rule(path: Path, sources: Collection[str]) -> Rule:
    try:
        return _read(path, sources)
    except FileError as error:
        return Rule(path, AppliesTo(), error=error)


def _read(path: Path, sources: Collection[str]) -> Rule:
    if path.is_dir() or path.suffix.lower() not in {".yml", ".yaml"}:
        raise FileError(path, None, "is not a rule: a rule is a file named <name>.yml")
    file = _parsed(path, read_limited(path))
    if not isinstance(file.content, dict) or "applies_to" not in file.content:
        raise file.error((), "a rule needs `applies_to`, with sources, tables or has_column")
    applies_to = file.validate(AppliesTo, file.content["applies_to"], ("applies_to",))
    for name in applies_to.sources:
        if name not in sources:
            cause = f"no source is named {name!r}{did_you_mean(name, sources)}"
            raise file.error(("applies_to", "sources"), cause)
    return Rule(path, applies_to, bool(file.content.keys() & {"columns", "checks"}), file=file)
