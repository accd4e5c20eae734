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
from dq.checks.usual.figures import columns_in, figures_of
from dq.checks.usual.judging import FEWEST_ROWS, Judge, Verdict
from dq.checks.usual.memory import AS_BEFORE, COUNT, Memory, while_young
from dq.checks.usual.window import Window, watched_columns
from dq.checks.usual.youth import Youth
from dq.model.baseline import RUNS_TO_LEARN, Change, Reading
from dq.model.durations import duration
from dq.model.errors import DqError
from dq.model.figures import USUAL, Figures
from dq.model.row_ids import RowId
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
    naming_columns=("time", "ignore"),
    cost=Cost.QUERY,
    reads_apart=True,
    audits=False,  # A file does not answer for the table's last day.
    columns_read=watched_columns,
    remembers=True,
)
def usual(scope: Scope) -> Measuring:
    yield ()
    finding = _judged(Window.of(scope), Memory(scope))
    return replace(finding, suspects=finding.suspects or Suspects())


def _judged(window: Window, memory: Memory) -> Finding:
    count, judge = window.counts[0], Judge(window, memory)
    if not any(window.counts) and window.scope.has_row(window.time.present):
        return Finding(False, note=_why_empty(window), row_count=0)
    too_few = _why_too_few(window)
    youth = None if too_few else Youth(window.read())
    verdicts = [*filter(None, [judge.of_count()]), *(_of_columns(youth, judge) if youth else ())]
    young = [each.id for each in verdicts if youth and _is_young(each, youth, memory)]
    verdicts = [replace(v, size=0, is_excused=True) if v.id in young else v for v in verdicts]
    figures = {each.id: its for each in verdicts if (its := judge.reading(each))}
    figures |= dict.fromkeys(map(while_young, young), AS_BEFORE)
    finding = Finding(True, note=too_few, row_count=count, figures=figures)
    if broken := sorted((each for each in verdicts if each.size), key=lambda each: each.rank):
        finding = _told(finding, window, youth, broken)
    judged = {name for each in verdicts for name in memory.names(each.id)}
    unjudged = {k: r for k, r in memory.broken.items() if k not in judged}
    return _with_unjudged(finding, window, unjudged)


def _of_columns(youth: Youth, judge: Judge) -> Iterator[Verdict]:
    rows, memory = youth.rows, judge.memory
    figures = [each for values in rows.columns for each in figures_of(values, youth, memory)]
    return filter(None, (judge.of_figure(each, rows, among=len(figures)) for each in figures))


def _is_young(verdict: Verdict, youth: Youth, memory: Memory) -> bool:
    if not (verdict.figure and verdict.size) or memory.of(verdict.id).broken:
        return False
    may_be = verdict.size < 1 or memory.may_be_young(verdict.id)
    return may_be and youth.explains(verdict.figure.of_rows, verdict.usual)


def _told(finding: Finding, window: Window, youth: Youth | None, broken: list[Verdict]) -> Finding:
    """One change may move several figures of a column, of which the worst speaks for all."""
    worst = list({each.column: each for each in reversed(broken)}.values())
    worst.sort(key=lambda each: each.rank)
    unusual = [telling.unusual(each, window, youth) for each in worst[:_KEPT]]
    shown = next((each for each in worst if each.figure), worst[0])
    return replace(
        finding,
        success=False,
        note=changes(unusual),
        is_mild=worst[0].size < 1,
        unusual=unusual,
        suspects=telling.suspects(shown, window, youth),
        changes={each.id: each.change for each in broken},
    )


def _with_unjudged(finding: Finding, window: Window, broken: dict[RowId, Reading]) -> Finding:
    """What was unusual stays so until it is seen mended, or is no longer watched."""
    kept = {k: r for k, r in broken.items() if all(map(window.watches, columns_in(k)))}
    finding = replace(finding, lost_sight=len(kept) < len(broken))
    if not kept:
        return finding
    # Each day of the week has its own band for the count.
    readings = {k: Figures(None, r.value, *r.band or ()) for k, r in kept.items() if k != COUNT}
    note = f"the last rows show no mend of {counted(len(kept), 'earlier change')}"
    return replace(
        finding,
        success=False,
        note=finding.note if finding.unusual else "; ".join(filter(None, [note, finding.note])),
        is_mild=(finding.success or finding.is_mild) and all(r.value < 1 for r in kept.values()),
        figures={**finding.figures, **readings},
        changes=dict.fromkeys(kept, Change()) | dict(finding.changes),
    )


def _why_too_few(window: Window) -> str | None:
    if len(window.counts) <= RUNS_TO_LEARN:
        so_far = counted(max(len(window.counts) - 1, 0), "whole period")
        picked = " within its `where`" if window.scope.where or window.scope.batch.where else ""
        return f"too few rows to tell: it has {so_far}{picked} before, and needs {RUNS_TO_LEARN}"
    if window.counts[0] < FEWEST_ROWS:
        return f"too few rows to tell how its columns are: {window.counts[0]}"
    return None


def _why_empty(window: Window) -> str:
    return (
        f"no row has a {window.time.name} from {window.start:%Y-%m-%d} up to now; "
        "it must hold dates, and say when a row was made"
    )
