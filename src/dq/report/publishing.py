"""Brings each site up to date with the history, writing only the pages that have changed."""

import datetime as dt
import json
from collections.abc import Iterator, Sequence

from dq.history import History, Summary
from dq.model.errors import DqError
from dq.model.names import SuiteId
from dq.model.results import now
from dq.project.settings import Settings
from dq.report import addresses, pages
from dq.report.sites import Site, configured_sites

# Names the history that a site shows, and how much of it.
_MARKER = "site.json"

Page = tuple[str, str | None]
"""An address and its content, or None for a page that is to go."""


def update_sites(settings: Settings, history: History, suites: Sequence[SuiteId]) -> None:
    """Call it while the history is locked. A site that fails catches up the next time."""
    sites = configured_sites(settings)
    pruned = []
    if settings.retention_days:
        pruned = history.prune(now() - dt.timedelta(days=settings.retention_days))
    front = pages.front_page(history, suites)
    failures = []
    for site in sites:
        try:
            _update(site, history, pruned, front, settings.airflow_url)
        except DqError as error:
            failures.append(str(error))
    if failures:
        # This also rolls the pruning back, so that no page outlives its result unnoticed.
        raise DqError("; ".join(failures))


def _update(
    site: Site, history: History, pruned: list[Summary], front: str, airflow_url: str | None
) -> None:
    identity, revision = history.state()
    shown = _shown_revision(site, identity)
    # A site can be ahead of a history that was restored from a backup.
    new = history.since(shown if shown <= revision else 0)
    if not shown:
        _mark(site, identity, 0)
    for address, content in _changed_pages(history, new, pruned, airflow_url):
        if content is None:
            site.delete(address)
        else:
            site.write(address, content)
    site.write(addresses.FRONT, front)
    _mark(site, identity, revision)


def _shown_revision(site: Site, identity: str) -> int:
    if not (content := site.read(_MARKER)):
        return 0
    marker = json.loads(content)
    if marker["history"] == identity:
        return int(marker["revision"])
    site.make_way(of_history=marker["history"], for_history=identity)
    return _shown_revision(site, identity)


def _mark(site: Site, identity: str, revision: int) -> None:
    site.write(_MARKER, json.dumps({"history": identity, "revision": revision}))


def _changed_pages(
    history: History, new: list[Summary], pruned: list[Summary], airflow_url: str | None
) -> Iterator[Page]:
    """In an order that never leaves a link to a page that isn't there."""
    lists: dict[str, tuple[SuiteId, int]] = {}

    def relist(suite: SuiteId, number: int | None) -> None:
        if number is not None:
            lists[addresses.runs(suite, number)] = suite, number

    for summary in new:
        result = history.whole(summary)
        yield addresses.validation(result.id, result.run), pages.validation(result, airflow_url)
        relist(result.id, summary.number)
    for summary in pruned:
        relist(summary.result.id, summary.number)
        relist(summary.result.id, history.number_after(summary.result.id, summary.number))
    emptied = []
    for address, (suite, number) in sorted(lists.items(), key=lambda item: item[1]):
        if content := pages.runs(history, suite, number, airflow_url):
            yield address, content
        else:
            emptied.append(address)
    for suite in sorted({suite for suite, _ in lists.values()}):
        yield addresses.expectations(suite), pages.expectations(history, suite)
        yield addresses.table(suite), pages.table(history, suite, airflow_url)
    gone = (addresses.validation(summary.result.id, summary.result.run) for summary in pruned)
    yield from ((address, None) for address in (*emptied, *gone))
