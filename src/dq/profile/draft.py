"""A suite that is being written, and its YAML."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from dq.model.wording import counted
from dq.profile.wrong import Wrong
from dq.profile.yaml_text import inline, visible, yaml_lines
from dq.project.suites.placeholders import undated

HAS_COLUMNS, HAS_CONSTRAINTS = "has_columns", "has_constraints"
HEADING = "# Profiled on "

_WIDTH = 100
# A list is broken at the first comma beyond this.
_WRAP = 76
_BARE_ARGUMENTS = {"to", "value_set", "column_list", "time"}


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
    has_bad_rows: bool = False
    """It may have some today, which are to be accepted."""
    problem: str | None = None
    """What the user should hear of in the terminal too."""
    wrong: Wrong | None = None
    is_brittle: bool = False
    """One odd row of good data would break it."""

    def under(self, column: str) -> Self:
        return replace(self, column=column)


def guess(kind: str, evidence: str, **arguments: Any) -> Proposal:
    return Proposal(kind, arguments, evidence, is_guess=True, is_brittle="mostly" in arguments)


def brittle(proposal: Proposal) -> Proposal:
    return replace(proposal, is_brittle=True)


@dataclass(frozen=True)
class Draft:
    table: str
    rows: int
    sensitive: list[str]
    proposals: list[Proposal]
    """In the order in which they are written: by column, and then the table's own."""
    series: str | None = None
    """Where there is a table for each day, what their names start with."""
    doubts: Sequence[str] = ()
    wrong: Sequence[Wrong] = ()

    @property
    def checks(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals if not proposal.disabled]

    @property
    def problems(self) -> list[str]:
        return [*self.doubts, *filter(None, (proposal.problem for proposal in self.proposals))]

    def as_suite(self, file_name: str) -> str:
        rows = counted(self.rows, "row")
        lines = [f"{HEADING}{rows}. Guesses warn; the other checks are critical."]
        if self.series:
            lines += yaml_lines({"table": undated(self.series) + "{{ yesterday_ds_nodash }}"})
        elif file_name != self.table:
            lines += yaml_lines({"table": undated(self.table)})
        if not self.rows:
            lines.append("allow_empty: true  # it had no rows; take this out once it has some")
        return "\n".join(lines) + "\n" + self.as_yaml()

    def as_yaml(self) -> str:
        parts = [yaml_lines({"sensitive": inline(self.sensitive)}, _WRAP) if self.sensitive else []]
        by_column: dict[str | None, list[Proposal]] = {}
        for proposal in self.proposals:
            by_column.setdefault(proposal.column, []).append(proposal)
        whole = by_column.pop(None, [])
        if by_column:
            columns = (_column(str(name), proposals) for name, proposals in by_column.items())
            parts.append(["columns:", *(line for column in columns for line in column)])
        if whole:
            parts.append(["checks:", *(line for each in whole for line in check_lines(each, "  "))])
        return "\n".join("".join(f"{line}\n" for line in part) for part in parts)


def _column(name: str, proposals: list[Proposal]) -> Iterator[str]:
    if not any(each.arguments or each.evidence or each.is_guess for each in proposals):
        kinds = inline([each.kind for each in proposals])
        yield from (f"  {line}" for line in yaml_lines({name: kinds}))
        return
    start = "  # " if all(each.disabled for each in proposals) else "  "
    yield from (start + line for line in yaml_lines({name: None}))
    for proposal in proposals:
        yield from check_lines(proposal, "    ")


def check_lines(proposal: Proposal, indent: str) -> list[str]:
    """On one line if it fits, with its evidence beside it or else above it."""
    arguments = proposal.arguments | ({"severity": "warning"} if proposal.is_guess else {})
    written: Any = arguments
    if len(arguments) == 1 and arguments.keys() <= _BARE_ARGUMENTS:
        (written,) = arguments.values()
    if proposal.kind == HAS_COLUMNS:
        # A line for each column, so that a migration is a small diff.
        return [indent + line for line in yaml_lines([{proposal.kind: arguments}])]
    start = f"{indent}# " if proposal.disabled else indent
    comment = f"  # {visible(proposal.evidence)}" if proposal.evidence else ""
    (line,) = yaml_lines([{proposal.kind: inline(written)} if arguments else proposal.kind])
    if len(start + line + comment) <= _WIDTH or not arguments:
        return [start + line + comment]
    if len(start + line) <= _WIDTH:
        return [indent + comment.lstrip(), start + line]
    spread = {key: inline(value) for key, value in arguments.items()}
    first, *rest = yaml_lines([{proposal.kind: spread}], _WRAP)
    return [start + first + comment, *(start + line for line in rest)]
