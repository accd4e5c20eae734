"""The report's pages. Jinja escapes all that goes into them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jinja2

from dq.history import History, Summary
from dq.model.names import SuiteId
from dq.model.results import CheckResult, Status, TableResult, now
from dq.model.wording import as_text, counted, expected, hidden_columns, restarted, tally
from dq.report import addresses, charts

_STRIP = 20
_CHARTED = 40
_LISTED = 10
# From worst to best, as the front page orders them.
_STANDINGS = ("fail", "error", "overdue", "warn", "new", "pass")

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("dq.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "addresses": addresses,
    "charts": charts,
    "counted": counted,
    "restarted": restarted,
}
_templates.filters |= {
    "as_text": as_text,
    "expected": expected,
    "hidden_columns": hidden_columns,
    "tally": tally,
    "anchor": lambda check: f"check-{hashlib.sha256(check.id.encode()).hexdigest()[:10]}",
}
# Compiled now, so that the tasks which fork from a worker need not each do it.
for _name in _templates.list_templates():
    _templates.get_template(_name)


class _Row(NamedTuple):
    suite: SuiteId
    standing: str
    recent: list[Summary]


def front_page(
    history: History, suites: Sequence[SuiteId], overdue: Collection[SuiteId] = ()
) -> str:
    """`suites` are those that the project has now; any others in the history are listed apart."""
    recorded = history.suites()
    rows = []
    for suite in suites or recorded:
        recent = history.recent(suite, _STRIP)
        standings = [recent[0].result.status.value if recent else "new"]
        if suite in overdue:
            standings.append("overdue")
        rows.append(_Row(suite, min(standings, key=_STANDINGS.index), recent))
    rows.sort(key=lambda row: (_STANDINGS.index(row.standing), row.suite))
    return _render(
        "front.html",
        addresses.FRONT,
        rows=rows,
        overdue=overdue,
        retired=sorted(set(recorded) - {row.suite for row in rows}),
    )


def table(history: History, suite: SuiteId, airflow_url: str | None) -> str:
    recent = history.recent(suite, _CHARTED)
    checked = history.last_checked(suite)
    series = history.series(recent)

    def chart(check: CheckResult) -> charts.Chart | None:
        return charts.chart(series.get(check.id, []), recent[::-1], from_zero=check.counts_rows)

    return _render(
        "table.html",
        addresses.table(suite),
        latest=recent[0].result,
        checked=checked,
        passed=[c for c in checked.checks if c.status is Status.PASS] if checked else [],
        reshaped=[each.result for each in recent if each.result.schema_changes],
        chart=chart,
        strip=recent[:_STRIP],
        listed=recent[:_LISTED],
        all_runs=addresses.runs(suite, history.number_before(suite) or 0),
        airflow_url=airflow_url,
    )


def runs(history: History, suite: SuiteId, number: int, airflow_url: str | None) -> str | None:
    """The page that lists the result of this number, unless all on it have been pruned."""
    first = number - number % addresses.RUNS_PER_PAGE
    if not (listed := history.numbered(suite, range(first, first + addresses.RUNS_PER_PAGE))):
        return None
    older = history.number_before(suite, first)
    return _render(
        "runs.html",
        addresses.runs(suite, number),
        suite=suite,
        listed=listed,
        older=None if older is None else addresses.runs(suite, older),
        airflow_url=airflow_url,
    )


def validation(result: TableResult, airflow_url: str | None) -> str:
    address = addresses.validation(result.id, result.run)
    groups = _by_column(result)
    return _render(
        "validation.html", address, result=result, groups=groups, airflow_url=airflow_url
    )


def expectations(history: History, suite: SuiteId) -> str:
    checked = history.last_checked(suite, or_refused_load=False) or history.last_checked(suite)
    if checked:
        checked = replace(checked, checks=[c for c in checked.checks if not c.is_action])
    address, groups = addresses.expectations(suite), _by_column(checked) if checked else {}
    return _render("expectations.html", address, suite=suite, checked=checked, groups=groups)


def _by_column(result: TableResult) -> dict[str, list[CheckResult]]:
    groups = defaultdict(list)
    for check in sorted(result.checks, key=lambda check: check.column is not None):
        groups[check.column or "The whole table"].append(check)
    return groups


def _render(template: str, address: str, **context: Any) -> str:
    root = "../" * address.count("/")
    return _templates.get_template(template).render(root=root, built=now(), **context)
