"""Brings the sites up to date: a changed page is rendered once, for every site that lacks it."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from math import inf

from dq.history import History, Summary
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.names import SuiteId
from dq.model.results import now
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.report import addresses, pages
from dq.report.sites import Marker, Site, configured_sites
from dq.report.standing import Standing, faults_of, standings

Page = tuple[str, str | None, float]
"""An address, its content or None if it is to go, and the revision that last changed it."""


def update_sites(settings: Settings, history: History, project: Project) -> None:
    """Call it while the history is locked. A site that fails catches up the next time."""
    identity, revision = history.state()
    pruned = []
    if settings.retention_days:
        pruned = history.prune(now() - dt.timedelta(days=settings.retention_days))
    tables = {each.suite: each for each in standings(history, project)}
    idle = {
        str(suite): "retired" if each.is_retired else "overdue"
        for suite, each in tables.items()
        if each.present and (each.is_retired or each.is_overdue)
    }
    restated: set[SuiteId] = set()
    shown: dict[Site, int] = {}
    failures = []

    @contextmanager
    def dropped_on_failure(site: Site) -> Iterator[None]:
        try:
            yield
        except DqError as error:
            failures.append(str(error))
            shown.pop(site, None)

    def sites_behind(changed: float) -> list[Site]:
        return [site for site in shown if shown[site] < changed]

    for site in configured_sites(settings):
        with dropped_on_failure(site):
            marker = _marker_of(site, identity)
            shown[site] = marker.revision
            # A site can be ahead of a history that was restored from a backup.
            if not 0 < shown[site] <= revision:
                shown[site] = 0
                site.write(addresses.MARKER, to_json(Marker(identity)))
            else:
                changed_state = {name for name, _ in marker.idle.items() ^ idle.items()}
                restated |= {suite for suite in history.suites() if str(suite) in changed_state}
    unshown = history.since(min(shown.values(), default=revision))
    new = (summary for summary in unshown if sites_behind(summary.revision))
    last = [
        (
            addresses.FRONT,
            pages.front_page(history, list(tables.values()), faults_of(project, tables.values())),
            inf,
        ),
        (addresses.MARKER, to_json(Marker(identity, revision, idle)), inf),
    ]
    changed_pages = _changed_pages(history, tables, new, pruned, restated, settings.airflow_url)
    for address, content, changed in chain(changed_pages, last):
        for site in sites_behind(changed):
            with dropped_on_failure(site):
                if content is None:
                    site.delete(address)
                else:
                    site.write(address, content)
    if failures:
        # This also rolls the pruning back, so that no page outlives its result unnoticed.
        raise DqError("; ".join(failures))


def _marker_of(site: Site, identity: str) -> Marker:
    if not (marker := Marker.of(site)):
        return Marker(identity)
    if marker.history == identity:
        return marker
    site.make_way(of_history=marker.history, for_history=identity)
    return _marker_of(site, identity)


def _changed_pages(
    history: History,
    standing: Mapping[SuiteId, Standing],
    new: Iterable[Summary],
    pruned: list[Summary],
    restated: Iterable[SuiteId],
    airflow_url: str | None,
) -> Iterator[Page]:
    """In an order that never leaves a link to a page that isn't there."""
    lists: dict[tuple[SuiteId, int], float] = {}
    tables = dict.fromkeys(restated, inf)

    def relist(suite: SuiteId, number: int | None, changed: float) -> None:
        if number is not None:
            first = number - number % addresses.RUNS_PER_PAGE
            lists[suite, first] = max(changed, lists.get((suite, first), 0))
            tables[suite] = max(changed, tables.get(suite, 0))

    for summary in new:
        result = history.whole(summary)
        page = pages.validation(result, airflow_url)
        yield addresses.validation(result), page, summary.revision
        relist(result.id, summary.number, summary.revision)
    for summary in pruned:
        relist(summary.result.id, summary.number, inf)
        relist(summary.result.id, history.number_after(summary.result.id, summary.number), inf)
    emptied = []
    for (suite, first), changed in sorted(lists.items()):
        if content := pages.runs(history, suite, first, airflow_url):
            yield addresses.runs(suite, first), content, changed
        else:
            emptied.append(addresses.runs(suite, first))
    for suite, changed in sorted(tables.items()):
        yield addresses.expectations(suite), pages.expectations(history, suite), changed
        yield addresses.table(suite), pages.table(history, standing[suite], airflow_url), changed
    gone = (addresses.validation(summary.result) for summary in pruned)
    yield from ((address, None, inf) for address in (*emptied, *gone))
