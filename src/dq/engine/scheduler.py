"""Divides a table's checks among its connections. All of one check's queries run on one."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from dq.checks.base.registry import Cost, kind_of
from dq.checks.base.scope import Batch, Scope
from dq.db.snapshot import Snapshot
from dq.model.errors import DqError
from dq.model.names import named_columns
from dq.project.suites import Check

# Each connection scans the table, so a smaller share would cost the server more than it saves.
_LEAST_SHARE = Cost.RANKING


class Scheduler:
    def __init__(self, batch: Batch, scopes: Mapping[str, Scope], checks: Mapping[str, Check]):
        self._batch, self._scopes = batch, scopes
        self._costs = {key: _cost(scope, checks[key]) for key, scope in scopes.items()}
        self._on_first = [key for key, scope in scopes.items() if _stays_on_first(scope)]
        # Cheap checks of one column share its reading, and often their aggregates.
        bundles: dict[object, list[str]] = defaultdict(list)
        for key in (key for key in scopes if key not in self._on_first):
            is_cheap = self._costs[key] <= Cost.COMPARISON
            bundles[tuple(named_columns(scopes[key].arguments)) if is_cheap else key].append(key)
        self._bundles = sorted(bundles.values(), key=self._cost_of, reverse=True)
        # Made now, or else two threads might each make their own.
        _ = batch.table.sql

    def worth(self, connections: int) -> int:
        """How many of so many connections it pays to use."""
        while connections > 1 and min(map(self._cost_of, self._among(connections))) < _LEAST_SHARE:
            connections -= 1
        return connections

    def of(self, db: Snapshot, number: int, among: int) -> dict[str, Scope]:
        keys = set(self._among(among)[number])
        scopes = {key: scope for key, scope in self._scopes.items() if key in keys}
        if db is self._batch.db:
            return scopes
        batch = replace(self._batch, db=db)
        return {key: replace(s, batch=batch) for key, s in scopes.items()}

    def _among(self, connections: int) -> list[list[str]]:
        shares = [list(self._on_first), *([] for _ in range(connections - 1))]
        loads = [*map(self._cost_of, shares)]
        for bundle in self._bundles:
            lightest = loads.index(min(loads))
            shares[lightest] += bundle
            loads[lightest] += self._cost_of(bundle)
        return shares

    def _cost_of(self, keys: list[str]) -> int:
        return sum(self._costs[key] for key in keys)


def _stays_on_first(scope: Scope) -> bool:
    """Plugins and parsers need not be thread-safe, and the others have rows of their own."""
    kind = kind_of(scope)
    return kind is None or kind.streams or kind.reads_apart or scope.batch.is_partial


def _cost(scope: Scope, check: Check) -> int:
    kind = kind_of(scope)
    if scope.batch.is_partial or (kind and not kind.reads_values):
        return 0
    if kind is None or check.by:
        return Cost.QUERY
    # A mistake in the check is for its rule to report.
    with suppress(DqError):
        if kind.is_proved and kind.is_proved(scope):
            return 0
    return kind.cost
