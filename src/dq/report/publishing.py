"""Brings the sites up to date: a changed page is rendered once, for every site that lacks it."""

import datetime as dt
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from math import inf

from dq.history import History, Summary
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import now
from dq.project.settings import Settings
from dq.report import addresses, pages
from dq.report.sites import Site, configured_sites

Page = tuple[str, str | None, float]
"""An address, its content or None if it is to go, and the revision that last changed it."""


def update_sites(settings: Settings, history: History, suites: Sequence[SuiteId]) -> None:
    """Call it while the history is locked. A site that fails catches up the next time."""
    identity, revision = history.state()
    pruned = []
    if settings.retention_days:
        pruned = history.prune(now() - dt.timedelta(days=settings.retention_days))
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
            shown[site] = _shown_revision(site, identity)
            # A site can be ahead of a history that was restored from a backup.
            if not 0 < shown[site] <= revision:
                shown[site] = 0
                site.write(addresses.MARKER, _marker(identity, 0))
    unshown = history.since(min(shown.values(), default=revision))
    new = (summary for summary in unshown if sites_behind(summary.revision))
    last = [
        (addresses.FRONT, pages.front_page(history, suites), inf),
        (addresses.MARKER, _marker(identity, revision), inf),
    ]
    changed_pages = _changed_pages(history, new, pruned, settings.airflow_url)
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


def _shown_revision(site: Site, identity: str) -> int:
    if not (content := site.read(addresses.MARKER)):
        return 0
    marker = json.loads(content)
    if marker["history"] == identity:
        return int(marker["revision"])
    site.make_way(of_history=marker["history"], for_history=identity)
    return _shown_revision(site, identity)


def _marker(identity: str, revision: int) -> str:
    return json.dumps({"history": identity, "revision": revision})


def _changed_pages(
    history: History, new: Iterable[Summary], pruned: list[Summary], airflow_url: str | None
) -> Iterator[Page]:
    """In an order that never leaves a link to a page that isn't there."""
    lists: dict[tuple[SuiteId, int], float] = {}
    tables: dict[SuiteId, float] = {}

    def relist(suite: SuiteId, number: int | None, changed: float) -> None:
        if number is not None:
            first = number - number % addresses.RUNS_PER_PAGE
            lists[suite, first] = max(changed, lists.get((suite, first), 0))
            tables[suite] = max(changed, tables.get(suite, 0))

    for summary in new:
        result = history.whole(summary)
        page = pages.validation(result, airflow_url)
        yield addresses.validation(result.id, result.run), page, summary.revision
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
        yield addresses.table(suite), pages.table(history, suite, airflow_url), changed
    gone = (addresses.validation(summary.result.id, summary.result.run) for summary in pruned)
    yield from ((address, None, inf) for address in (*emptied, *gone))
