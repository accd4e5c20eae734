"""Results as a person reads them in a terminal."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from dq.model.results import MAX_SAMPLES, CheckResult, Samples, Status
from dq.model.wording import (
    as_text,
    counted,
    finding,
    finding_with_values,
    hidden_columns,
    moment,
    restarted,
    sentence,
    since,
    summary,
    tally,
    told,
    when,
)
from dq.privacy.redacted import RedactedResult

_SAMPLES_SHOWN = 5
_COLUMNS_SHOWN = 6
_SENTENCE_SHOWN = 200
_STYLES = {
    Status.PASS: "green",
    Status.WARN: "yellow",
    Status.FAIL: "bold red",
    Status.ERROR: "bold magenta",
}


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 120
    return made


def show_results(results: Sequence[RedactedResult]) -> None:
    """A line per table, then each broken check with its samples. The worst come last."""
    out = console()
    results = sorted(results, key=lambda result: result.status.rank)
    overview = _table("Status", "Table", "Rows", "Checks")
    overview.columns[2].justify = "right"
    for result in results:
        rows = "" if result.row_count is None else f"{result.row_count:,}"
        overview.add_row(_status(result.status), safe(result.id), rows, tally(result) or "none ran")
    out.print(overview)
    _show_notes(out, results)
    broken = [(result, check) for result in results for check in result.broken]
    for result, check in sorted(broken, key=lambda pair: pair[1].status.rank):
        out.print()
        _show_check(out, result, check)
    refused = Counter((result.source, result.error) for result in results if result.login_refused)
    for (source, error), count in refused.items():
        out.print()
        message = f"{counted(count, 'table')} of {source} could not be checked: {error}"
        out.print(_status(Status.ERROR), safe(message), soft_wrap=True)
    for result in results:
        if result.error and not result.login_refused:
            out.print()
            out.print(_status(result.status), safe(summary(result)), soft_wrap=True)
        if result.error_detail:
            out.print(f"     {safe(result.error_detail)}", soft_wrap=True)


def show_comparison(result: RedactedResult, check: CheckResult) -> None:
    out = console()
    if check.status is Status.PASS:
        verdict = f"{result.id} is the {check.title}, in {counted(result.row_count or 0, 'row')}"
        out.print(_status(check.status), safe(verdict), soft_wrap=True)
    else:
        _show_check(out, result, replace(check, statement=[], arguments={}), MAX_SAMPLES)
    _show_notes(out, [result])


def show_comparisons(results: Sequence[RedactedResult]) -> None:
    """Each table that differs, and then one line for all."""
    out = console()
    for result in sorted(results, key=lambda result: result.status.rank):
        for check in result.broken:
            _show_check(out, result, replace(check, statement=[], arguments={}))
            out.print()
    counts = Counter(result.status for result in results)
    rows = sum(result.row_count or 0 for result in results if result.status is Status.PASS)
    parts = {
        f"the same, in {counted(rows, 'row')}": counts[Status.PASS],
        "different": counts[Status.FAIL] + counts[Status.WARN],
        "not compared": counts[Status.ERROR],
    }
    told = "; ".join(f"{count:,} {words}" for words, count in parts.items() if count)
    out.print(_status(Status.worst(counts)), f"{counted(len(results), 'table')}: {told}")
    _show_notes(out, results)


def show_history(results: Sequence[RedactedResult]) -> None:
    days = ["Run date"] if any(result.dated for result in results) else []
    table = _table(*days, "Checked (UTC)", "Status", "Table", "Rows", "Checks", "Run")
    table.columns[-3].justify = "right"
    for result in results:
        table.add_row(
            *([str(result.data_day or "")] if days else []),
            f"{result.checked_at:%Y-%m-%d %H:%M}",
            _status(result.status),
            safe(result.id),
            "" if result.row_count is None or result.of_refused_load else f"{result.row_count:,}",
            safe(
                ("file not loaded: " if result.of_refused_load else "")
                + (result.error or tally(result))
            ),
            safe(result.run.id),
        )
    console().print(table)


def _show_notes(out: Console, results: Sequence[RedactedResult]) -> None:
    if notes := [f"{result.id} › {note}" for result in results for note in _notes(result)]:  # noqa: RUF001
        out.print()
        for note in notes:
            out.print(Text("NOTE", "cyan"), safe(note), soft_wrap=True)


def _notes(result: RedactedResult) -> list[str]:
    """What is worth knowing, although it broke no check."""
    noted = (
        c
        for c in result.checks
        if c.status is Status.PASS and (c.note or c.fixed_count or c.carried)
    )
    caveats = Counter(check.caveat for check in result.checks if check.caveat)
    return [
        *([restarted(result.restarts)] if result.restarts else []),
        *result.schema_changes,
        *result.notes,
        *(
            f"{check.title}: {finding(check) if check.fixed_count or check.carried else check.note}"
            for check in noted
        ),
        *(f"{c.title}: {finding(c)}" for c in result.checks if c.snooze and c not in result.broken),
        *(f"{counted(count, 'check')}: {caveat}" for caveat, count in caveats.items()),
    ]


def _show_check(
    out: Console, result: RedactedResult, check: CheckResult, samples_shown: int = _SAMPLES_SHOWN
) -> None:
    title = Text(safe(f"{result.id} › {check.title}"), "bold")  # noqa: RUF001
    out.print(_status(check.status), title, soft_wrap=True)
    asked = "" if check.error else "".join(sentence(check))
    if len(asked) > _SENTENCE_SHOWN:
        asked = f"{asked[:_SENTENCE_SHOWN]}…"
    found = [*map(told, check.unusual)] if check.unusual else [finding_with_values(check)]
    lines = [
        *found,
        str(check.snooze or "") if check.unusual else "",
        *asked.split("\n"),
        check.error_detail,
    ]
    lines += hidden_columns(check.hidden)
    if check.failing_since and moment(check.failing_since, result.dated) != when(result):
        lines.append(since(check.failing_since, result.dated))
    for line in filter(None, lines):
        out.print(f"     {safe(line)}", soft_wrap=True)
    # Accepted rows come last.
    shown = samples_shown if check.unusual else min(samples_shown, check.unaccepted_count)
    if check.samples and check.samples.rows and shown:
        samples = check.samples.first(shown)
        out.print(Padding(samples_table(samples.side_by_side()), (0, 0, 0, 5), expand=False))
        if (more := check.unaccepted_count - len(samples.rows)) > 0:
            out.print(f"     and {counted(more, f'more {check.noun}')}", style="dim")


def samples_table(samples: Samples) -> Table:
    standings, width = samples.standings or [], None if samples.sides else _COLUMNS_SHOWN
    table = _table(*([""] if standings else []), *map(safe, samples.columns[:width]))
    for n, row in enumerate(samples.rows):
        table.add_row(*standings[n : n + 1], *map(_cell, row[:width]))
    return table


def _cell(value: Any) -> Text:
    text = Text(safe(as_text(value)), "dim" if value is None else "")
    text.truncate(80, overflow="ellipsis")
    return text


def _table(*headers: str) -> Table:
    table = Table(
        *headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for column in table.columns:
        column.overflow = "fold"
    return table


def _status(status: Status) -> Text:
    return Text(status.upper(), _STYLES[status])


def safe(value: object) -> str:
    """Spells out control characters, so that a cell cannot steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(value))
