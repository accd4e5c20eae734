"""The report's pages."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, cast

from dq.history import History, Point, Summary
from dq.history.surveys import surveyed
from dq.history.trends import trends
from dq.model.exact_json import to_json
from dq.model.names import SuiteId
from dq.model.results import CheckResult, Status, now
from dq.privacy.redacted import RedactedResult
from dq.report import addresses, charts
from dq.report.rendering import parts, render
from dq.report.slowest import slowest
from dq.report.table_state import WORST_FIRST, TableState, newest_first

_CHARTED = 40
_LISTED = 10
_ENDED_LISTED = 50
_DAY = dt.timedelta(days=1)


def front_page(history: History, tables: Sequence[TableState], faults: Sequence[str]) -> str:
    rows = [each for each in tables if not each.is_retired]
    rows.sort(key=lambda row: WORST_FIRST.index(row.states[0]))
    counts = {state: sum(state in row.states for row in rows) for state in WORST_FIRST}
    broken = newest_first(each for row in rows for each in row.broken)
    return render(
        "front.html",
        addresses.FRONT,
        faults=faults,
        counts={state: count for state, count in counts.items() if count},
        rows=rows,
        broken=broken,
        # What came today is never folded away.
        unfolded=max(2 * _LISTED, sum(now() - each.incident.worsened_at < _DAY for each in broken)),
        ended=[
            e
            for e in history.incidents.ended(None, _LISTED)
            if e.ended_at and now() - e.ended_at < 7 * _DAY
        ],
        surveyed=surveyed(history, {row.suite.source for row in rows}),
        trends=trends(history.connection),
        retired=[each.suite for each in tables if each.is_retired],
    )


def table(history: History, standing: TableState, airflow_url: str | None) -> str:
    """Of a table that has a result."""
    suite, present = standing.suite, standing.present
    assert present
    recent, checked = history.recent(suite, _CHARTED), present.checked
    charted = [e for e in reversed(recent) if not (e.result.of_refused_load or e.is_ahead)]
    series = history.series(charted)

    @cache  # All the checks that have never found a bad row have the same.
    def drawn(points: tuple[Point, ...], of_rows: bool, what: str) -> str:
        laid_out = charts.chart(points, charted, from_zero=of_rows)
        return cast(str, parts.drawing(laid_out, what)) if laid_out else ""

    def chart(check: CheckResult) -> str:
        what = f"Bad {check.noun}s" if check.counts_rows else check.unit.capitalize()
        return drawn(tuple(series.get(check.id, ())), check.counts_rows, what or "Observed value")

    shown = {each.incident.check_id for each in standing.broken}
    others = [check for check in checked.checks if check.id not in shown] if checked else []
    return render(
        "table.html",
        addresses.table(suite),
        standing=standing,
        present=present,
        latest=present.own or present.newest,
        checked=checked,
        passed=[check for check in others if check.status is Status.PASS],
        last_seen_broken=[c for c in others if c.status is not Status.PASS and not c.is_of_load],
        ended=history.incidents.ended(suite, _ENDED_LISTED),
        reshaped=[each.result for each in recent if each.result.schema_changes],
        costs=slowest(checked) if checked else [],
        chart=chart,
        listed=recent[:_LISTED],
        all_runs=addresses.runs(suite, present.recent[0].number),
        airflow_url=airflow_url,
    )


def runs(history: History, suite: SuiteId, number: int, airflow_url: str | None) -> str | None:
    """The page that holds the result of this number, unless all on it have been pruned."""
    first = number - number % addresses.RUNS_PER_PAGE
    if not (listed := history.numbered(suite, range(first, first + addresses.RUNS_PER_PAGE))):
        return None
    older = history.number_before(suite, first) if first else None
    newer = history.number_after(suite, first + addresses.RUNS_PER_PAGE - 1)
    return render(
        "runs.html",
        addresses.runs(suite, number),
        **_results(history, listed),
        older=None if older is None else addresses.runs(suite, older),
        newer=None if newer is None else addresses.runs(suite, newer),
        airflow_url=airflow_url,
    )


def expectations(history: History, standing: TableState) -> str:
    suite, present = standing.suite, standing.present
    checked = (present and present.checked) or history.last_checked(suite)
    if checked:
        checked = replace(checked, checks=[c for c in checked.checks if not c.is_action])
    address, groups = addresses.expectations(suite), _by_column(checked) if checked else {}
    return render("expectations.html", address, suite=suite, checked=checked, groups=groups)


def at(address: str, history: History, standing: TableState, airflow_url: str | None) -> str | None:
    """The table's page that has this address, if any."""
    suite = standing.suite
    if not standing.present:
        return None
    if address == addresses.table(suite):
        return table(history, standing, airflow_url)
    if address == addresses.expectations(suite):
        return expectations(history, standing)
    for number in range(0, (history.number_before(suite) or 0) + 1, addresses.RUNS_PER_PAGE):
        if address == addresses.runs(suite, number):
            return runs(history, suite, number, airflow_url)
    for run, attempt, number in history.tries(suite):
        is_it = address in {addresses.one_try(suite, run, attempt), addresses.last_try(suite, run)}
        if is_it and (found := history.numbered(suite, range(number, number + 1))):
            results = _results(history, found)
            return render("validation.html", address, **results, airflow_url=airflow_url)
    return None


def notice(root: str, title: str, text: str, login: str | None) -> str:
    """Stands in for a page that cannot be shown."""
    return render("notice.html", "", root=root, title=title, text=text, login=login)


def _results(history: History, listed: Sequence[Summary]) -> dict[str, Any]:
    """A check says much the same each time, even of its bad rows, so a page says it only once."""
    results = list(zip(listed, history.wholes(listed), strict=True))
    rows: dict[tuple[int, int, str, str], dict[str, list[int]]] = defaultdict(dict)
    last: dict[int, tuple[str, list[int]]] = {}
    for summary, result in results:
        for place, check in enumerate(result.checks):
            stored = to_json(check)
            if place not in last or last[place][0] != stored:
                row = (
                    -check.status.rank,
                    place,
                    parts.check_badge(check),
                    parts.expectation(check),
                )
                last[place] = stored, rows[row].setdefault(parts.outcome(check).strip(), [])
            last[place][1].append(summary.number)
    return {"suite": listed[0].result.id, "results": results, "checks": sorted(rows.items())}


def _by_column(result: RedactedResult) -> dict[str, list[CheckResult]]:
    groups = defaultdict(list)
    for check in sorted(result.checks, key=lambda check: check.column is not None):
        groups[check.column or "The whole table"].append(check)
    return groups
