"""Keeps the addresses of a site in which each result had a page of its own."""

from dq.history import History
from dq.report import addresses, pages
from dq.report.sites import Site

# Any page is larger, by its styles alone.
_LARGEST_FORWARD = 2000


def bring_over(site: Site, history: History) -> None:
    """Each such page gives way to a link, which holds nothing that may have to be erased."""
    for suite in history.suites():
        own_pages, lists = map(site.sizes, addresses.folders(suite))
        lists.pop(addresses.table(suite), None)
        for run, attempt, number in history.tries(suite):
            lists.pop(addresses.runs(suite, number), None)
            address = addresses.one_try(suite, run, attempt)
            if own_pages.get(address, 0) > _LARGEST_FORWARD:
                site.write(address, pages.forward(address, addresses.result(suite, number)))
        # Numbered as they were then, and all of their results have been pruned.
        for address in lists:
            site.delete(address)
