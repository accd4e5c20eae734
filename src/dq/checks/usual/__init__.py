"""The `usual` check: a table's last rows are like those of the periods before."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from dq.checks.base.arguments import Arguments, Names, check_time_zone
from dq.checks.base.finding import Finding, Measuring, Suspects
from dq.checks.base.registry import Cost, kind
from dq.checks.base.scope import Scope
from dq.checks.usual import telling
from dq.checks.usual.figures import Figure, figures_of
from dq.checks.usual.judging import FEWEST_ROWS, Judge, Verdict
from dq.checks.usual.window import Window, watched_columns
from dq.checks.usual.youth import Youth
from dq.model.baseline import RUNS_TO_LEARN, Change
from dq.model.durations import duration
from dq.model.errors import DqError
from dq.model.figures import USUAL
from dq.model.wording import changes, counted
from dq.project.suites.syntax import Options, ShortName

_SHORTEST, _LONGEST = dt.timedelta(minutes=10), dt.timedelta(days=7)
_KEPT = 20


class _Usual(Options):
    time: str = Field(description="The column that says when a row was made.")
    period: str = Field("1d", description="How far back the last rows reach, from 10m to 7d.")
    ignore: Names = Field([], description="Columns and JSON fields that are not watched.")
    delay: str | None = Field(None, description="How long a row may take to arrive, such as 6h.")
    time_zone: str | None = Field(
        None, description="Of times that name none, such as Europe/Berlin. Default: the server's."
    )


def _check_arguments(arguments: Arguments) -> None:
    check_time_zone(arguments)
    for key in filter(arguments.get, ("period", "delay")):
        try:
            length = duration(arguments[key])
        except ValueError as error:
            raise DqError(f"{key}: {error}") from None
        if key == "period" and not _SHORTEST <= length <= _LONGEST:
            raise DqError("period: write one from 10m to 7d")


@kind(
    USUAL,
    "By {time}, the rows of the last {period} must be like those before[ignore?, but for {ignore}]",
    "time",
    short=ShortName("usual", _Usual, "The last day's rows are like those of the days before."),
    check=_check_arguments,
    cost=Cost.QUERY,
    reads_apart=True,
    audits=False,  # A file does not answer for the table's last day.
    columns_read=watched_columns,
    remembers=True,
)
def usual(scope: Scope) -> Measuring:
    yield ()
    finding = _judged(Window.of(scope), scope)
    return replace(finding, suspects=finding.suspects or Suspects())


def _judged(window: Window, scope: Scope) -> Finding:
    rows = window.counts[0]
    if not any(window.counts) and scope.has_row(window.time.present):
        return Finding(False, note=_why_empty(window), row_count=0)
    judge = Judge(window, scope)
    if len(window.counts) <= RUNS_TO_LEARN:
        so_far = counted(max(len(window.counts) - 1, 0), "whole period")
        note = f"too few rows to tell: it has {so_far} to compare with, and needs {RUNS_TO_LEARN}"
        return Finding(True, note=note, row_count=rows, lost_sight=judge.has_lost_sight([]))
    youth = Youth(window.read()) if rows >= FEWEST_ROWS else None
    verdicts = [*filter(None, [judge.of_count()]), *(_of_columns(youth, judge) if youth else ())]
    finding = Finding(
        True,
        note=None if youth else f"too few rows to tell how its columns are: {rows}",
        row_count=rows,
        figures={each.id: its for each in verdicts if (its := judge.remembered(each))},
        lost_sight=judge.has_lost_sight(verdicts),
    )
    broken = sorted((each for each in verdicts if each.is_unusual), key=lambda each: each.rank)
    return _told(finding, window, youth, broken) if broken else finding


def _of_columns(youth: Youth, judge: Judge) -> Iterator[Verdict]:
    rows = youth.rows
    figures: list[Figure] = [
        figure
        for values in rows.columns
        for figure in figures_of(values, rows, youth, judge.missed_values(values.name))
    ]
    for figure in figures:
        verdict = judge.of_figure(figure, rows, among=len(figures))
        if verdict and verdict.is_unusual and youth.explains(figure.of_rows, verdict.usual):
            verdict = replace(verdict, is_unusual=False)
        if verdict:
            yield verdict


def _told(finding: Finding, window: Window, youth: Youth | None, broken: list[Verdict]) -> Finding:
    """One change may move several figures of a column, of which the worst speaks for all."""
    worst = list({each.column: each for each in reversed(broken)}.values())
    worst.sort(key=lambda each: each.rank)
    unusual = [telling.unusual(each, window) for each in worst[:_KEPT]]
    return replace(
        finding,
        success=False,
        note=changes(unusual),
        is_mild=not worst[0].is_gross,
        unusual=unusual,
        suspects=telling.suspects(
            next((each for each in worst if each.figure), worst[0]), window, youth
        ),
        changes=dict.fromkeys((each.id for each in broken), Change()),
    )


def _why_empty(window: Window) -> str:
    return (
        f"no row has a {window.time.name} from {window.start:%Y-%m-%d} up to now; "
        "it must hold dates, and say when a row was made"
    )
