"""Brings the sites up to date: a changed page is rendered once, for every site that lacks it."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from math import inf

from dq.history import History, Summary
from dq.history.renaming import moved_since
from dq.history.store import Changed
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.names import SuiteId
from dq.model.results import Status, now
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.report import addresses, pages
from dq.report.front import FrontPage
from dq.report.sites import Marker, Site, configured_sites
from dq.report.table_state import TableState, faults_of, states_of, table_states

_TURNS_IN_A_RUN = 10
_HURRIED_IN_A_TURN = 5

Page = tuple[str, str | None, float]
"""An address, its content or None if it is to go, and the revision that last changed it."""


class _Sites:
    """Those that have not failed, each with what it showed."""

    def __init__(self, sites: Iterable[Site], identity: str, revision: int) -> None:
        self.markers: dict[Site, Marker] = {}
        self.failures: list[str] = []
        for site in sites:
            with self.dropped_on_failure(site):
                marker = _marker_of(site, identity)
                # A site can be ahead of a history that was restored from a backup.
                is_sound = 0 < marker.revision <= revision
                if not is_sound or marker.runs_per_page != addresses.RUNS_PER_PAGE:
                    marker = Marker(identity)
                    site.write(addresses.MARKER, to_json(marker))
                self.markers[site] = marker

    @contextmanager
    def dropped_on_failure(self, site: Site) -> Iterator[None]:
        try:
            yield
        except DqError as error:
            self.failures.append(str(error))
            self.markers.pop(site, None)

    def write(self, changed_pages: Iterable[Page]) -> None:
        for address, content, changed in changed_pages:
            for site in [s for s, marker in self.markers.items() if marker.revision < changed]:
                with self.dropped_on_failure(site):
                    if content is None:
                        site.delete(address)
                    else:
                        site.write(address, content)
            if not self.markers:
                return


def update_sites(
    settings: Settings, history: History, project: Project, front: FrontPage = FrontPage.NOW
) -> None:
    """Call it while the history is locked. A site that fails catches up the next time."""
    identity, revision = history.state()
    sites = _Sites(configured_sites(settings), identity, revision)
    # All sites follow the one that is furthest behind.
    marker = min(sites.markers.values(), key=lambda m: m.front, default=Marker(identity, revision))
    shown = min((each.revision for each in sites.markers.values()), default=revision)
    changed = history.changed_since(shown, addresses.RUNS_PER_PAGE)
    suites = {each.suite for each in changed}

    for site, its in list(sites.markers.items()):
        with sites.dropped_on_failure(site):
            for suite in moved_since(history, its.revision):
                _clear(site, suite)

    has_waited = (revision - marker.front) * _TURNS_IN_A_RUN >= len(project.suites)
    is_in_turns = front is FrontPage.IN_TURNS
    is_due = front is FrontPage.NOW or (is_in_turns and (not shown or has_waited))
    may_hurry = is_in_turns and not is_due and marker.hurried < _HURRIED_IN_A_TURN
    if is_due or (may_hurry and any(_has_news(history, suite) for suite in suites)):
        pruned = _prune(settings, history)
        tables = table_states(history, project)
        idle = _idle(tables)
        stated = [each.idle for each in sites.markers.values() if each.revision]
        restated = {name for each in stated for name, _ in each.items() ^ idle.items()}
        sites.write(_changed_pages(history, tables, changed, pruned, restated, settings))
        content = pages.front_page(history, tables, faults_of(project, tables))
        sites.write([(addresses.FRONT, content, inf)])
        hurried = 0 if is_due else marker.hurried + 1
        marker = Marker(identity, revision, idle, addresses.RUNS_PER_PAGE, revision, hurried)
        markers = dict.fromkeys(sites.markers, marker)
    else:
        tables = states_of(history, project, suites)
        sites.write(_changed_pages(history, tables, changed, [], set(), settings))
        markers = {
            site: replace(each, revision=revision, runs_per_page=addresses.RUNS_PER_PAGE)
            for site, each in sites.markers.items()
        }

    for site, marker in markers.items():
        with sites.dropped_on_failure(site):
            if not sites.markers[site].revision:
                _clear_strays(site, history, changed)
            site.write(addresses.MARKER, to_json(marker))
    if sites.failures:
        # This also rolls the pruning back, so that no page outlives its result unnoticed.
        raise DqError("; ".join(sites.failures))


def _marker_of(site: Site, identity: str) -> Marker:
    if not (marker := Marker.of(site)):
        return Marker(identity)
    if marker.history == identity:
        return marker
    site.make_way(of_history=marker.history, for_history=identity)
    return _marker_of(site, identity)


def _has_news(history: History, suite: SuiteId) -> bool:
    """Whether its last result tells another story than the one before."""
    last, *earlier = history.recent(suite, 2)
    if all(each.result.status is Status.PASS for each in (last, *earlier)):
        return False
    return not earlier or _story(last) != _story(earlier[0])


def _story(summary: Summary) -> object:
    return summary.result.status, summary.result.of_refused_load, summary.tally


def _prune(settings: Settings, history: History) -> list[Summary]:
    days = settings.retention_days
    return history.prune(now() - dt.timedelta(days=days)) if days else []


def _idle(tables: Iterable[TableState]) -> dict[str, str]:
    return {
        str(each.suite): "retired" if each.is_retired else "overdue"
        for each in tables
        if each.present and (each.is_retired or each.is_overdue)
    }


def _changed_pages(
    history: History,
    tables: Sequence[TableState],
    changed: Sequence[Changed],
    pruned: Sequence[Summary],
    restated: set[str],
    settings: Settings,
) -> Iterator[Page]:
    """In an order that never leaves a link to a page that isn't there."""
    lists: dict[tuple[SuiteId, int], float] = {(e.suite, e.first): e.revision for e in changed}

    def rewrite(suite: SuiteId, number: int | None, revision: float) -> None:
        if number is not None:
            page = suite, number - number % addresses.RUNS_PER_PAGE
            lists[page] = max(revision, lists.get(page, 0))

    # The pages on either side link to one that comes or goes.
    for each in (each for each in changed if each.has_first):
        rewrite(each.suite, history.number_before(each.suite, each.first), each.revision)
    for summary in pruned:
        suite, number = summary.result.id, summary.number
        for near in (
            history.number_before(suite, number),
            number,
            history.number_after(suite, number),
        ):
            rewrite(suite, near, inf)

    emptied = []
    newest: dict[SuiteId, float] = {}
    for (suite, first), last in sorted(lists.items()):
        newest[suite] = max(last, newest.get(suite, 0))
        if content := pages.runs(history, suite, first, settings.airflow_url):
            yield addresses.runs(suite, first), content, last
        else:
            emptied.append(addresses.runs(suite, first))
    for table in tables:
        suite = table.suite
        last = inf if str(suite) in restated else newest.get(suite, 0)
        if last and table.present:
            yield addresses.expectations(suite), pages.expectations(history, table), last
            yield addresses.table(suite), pages.table(history, table, settings.airflow_url), last
    yield from ((address, None, inf) for address in emptied)


def _clear(site: Site, suite: SuiteId) -> None:
    """Under a name that its results have left. No later run could erase a value from the pages."""
    for folder in addresses.folders(suite):
        for address in site.pages(folder):
            site.delete(address)
    site.delete(addresses.expectations(suite))


def _clear_strays(site: Site, history: History, written: Iterable[Changed]) -> None:
    """Of a site that was written anew. No later run could erase a value from such a page."""
    ours = {addresses.runs(suite, first) for suite, first, *_ in written}
    for suite in history.suites():
        found = {address for folder in addresses.folders(suite) for address in site.pages(folder)}
        for address in found - ours - {addresses.table(suite)}:
            site.delete(address)
