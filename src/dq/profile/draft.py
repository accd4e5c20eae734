"""A suite that is being written, and its YAML."""

import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Self

from dq.model.wording import counted

_WIDTH = 100
_YAML_WORDS = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"}


@dataclass(frozen=True)
class Proposal:
    kind: str
    arguments: dict[str, Any] = field(default_factory=dict)
    evidence: str = ""
    is_guess: bool = False
    column: str | None = None
    """Where it is None, the check stands under `checks`."""
    disabled: bool = False
    """It cannot pass on today's data, so it is written as a comment."""
    problem: str | None = None
    """What the user should hear of in the terminal too."""

    def under(self, column: str) -> Self:
        return replace(self, column=column)


def guess(kind: str, evidence: str, **arguments: Any) -> Proposal:
    return Proposal(kind, arguments, evidence, is_guess=True)


@dataclass(frozen=True)
class Draft:
    table: str
    rows: int
    sensitive: list[str]
    proposals: list[Proposal]
    """In the order in which they are written: by column, and then the table's own."""
    series: str | None = None
    """Where there is a table for each day, what their names start with."""

    @property
    def checks(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if not proposal.disabled]

    @property
    def problems(self) -> list[str]:
        return [proposal.problem for proposal in self.proposals if proposal.problem]

    def as_suite(self, file_name: str) -> str:
        rows = counted(self.rows, "row")
        lines = [f"# Profiled on {rows}. The schema's rules are critical; guesses warn."]
        if self.series:
            lines.append(f"table: {_flow(undated(self.series) + '{{ yesterday_ds_nodash }}')}")
        elif file_name != self.table:
            lines.append(f"table: {_flow(undated(self.table))}")
        if not self.rows:
            lines.append("allow_empty: true  # it had no rows; take this out once it has some")
        return "\n".join(lines) + "\n" + self.as_yaml()

    def as_yaml(self) -> str:
        parts = [list(_entry("sensitive", self.sensitive, ""))] if self.sensitive else [[]]
        by_column: dict[str | None, list[Proposal]] = {}
        for proposal in self.proposals:
            by_column.setdefault(proposal.column, []).append(proposal)
        whole = by_column.pop(None, [])
        if by_column:
            columns = (_column(str(name), proposals) for name, proposals in by_column.items())
            parts.append(["columns:", *(line for column in columns for line in column)])
        if whole:
            parts.append(["checks:", *(line for each in whole for line in _check(each, "  "))])
        return "\n".join("".join(f"{line}\n" for line in part) for part in parts)


def undated(text: str) -> str:
    """Text for a key in which `{{ ds }}` would be filled in."""
    return text.replace("{{", "{{ '{{' }}")


def _column(name: str, proposals: list[Proposal]) -> Iterator[str]:
    if not any(each.arguments or each.evidence or each.is_guess for each in proposals):
        yield f"  {_flow(name)}: [{', '.join(each.kind for each in proposals)}]"
        return
    yield f"  {'# ' * all(each.disabled for each in proposals)}{_flow(name)}:"
    for proposal in proposals:
        yield from _check(proposal, "    ")


def _check(proposal: Proposal, indent: str) -> Iterator[str]:
    arguments = proposal.arguments | ({"severity": "warning"} if proposal.is_guess else {})
    written: Any = arguments
    if len(arguments) == 1 and arguments.keys() <= {"to", "value_set", "column_list", "column_set"}:
        (written,) = arguments.values()
    start = f"{indent}{'# ' * proposal.disabled}"
    comment = f"  # {_printable(proposal.evidence)}" if proposal.evidence else ""
    line = f"{start}- {proposal.kind}" + (f": {_flow(written)}" if arguments else "")
    if len(line + comment) <= _WIDTH or not arguments:
        yield line + comment
        return
    if len(line) <= _WIDTH:
        yield from (indent + comment.lstrip(), line)
        return
    yield f"{start}- {proposal.kind}:{comment}"
    for key, value in arguments.items():
        yield from _entry(key, value, f"{start}    ")


def _entry(key: str, value: object, start: str) -> Iterator[str]:
    line = f"{start}{key}: {_flow(value)}"
    if len(line) <= _WIDTH or not isinstance(value, list):
        yield line
        return
    # A NUL is never written as it is, so it can stand for the spaces that must not end a line.
    items = ", ".join(_flow(item).replace(" ", "\0") for item in value)
    yield f"{start}{key}:"
    rows = textwrap.wrap(
        f"[{items}]",
        _WIDTH,
        initial_indent=f"{start}  ",
        subsequent_indent=f"{start}   ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    yield from (row.replace("\0", " ") for row in rows)


def _flow(value: object) -> str:
    match value:
        case dict():
            return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_flow, value)) + "]"
        case Decimal():
            return f"{value:f}"
        case str() if re.fullmatch(r"([^\W\d_]|_+[a-z])[\w.-]*( [\w.-]+)*|[0-9]+d", value):
            return f'"{value}"' if value.lower() in _YAML_WORDS else value
    return _printable(json.dumps(value, ensure_ascii=False))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
