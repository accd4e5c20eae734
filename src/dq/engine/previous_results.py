"""Which of a table's last results a run can build on, and which stand because of `every`."""

import datetime as dt
import hashlib
import re
from dataclasses import replace

from dq.checks.base.scope import Batch
from dq.history.suite_history import SuiteHistory
from dq.model.exact_json import to_json
from dq.model.marks import table_key
from dq.model.results import CheckResult, Run, TableResult, now
from dq.project.suites import Check, Suite
from dq.project.suites.syntax import SqlPart

# A daily run comes a little early as often as late, and must not then wait another day.
_MOST_SLACK = dt.timedelta(minutes=30)


def is_due(last: dt.datetime, every: dt.timedelta) -> bool:
    age = now() - last
    return age < dt.timedelta() or age >= every - min(every / 10, _MOST_SLACK)


class PreviousResults:
    def __init__(self, batch: Batch, suite: Suite, history: SuiteHistory, run: Run) -> None:
        self._suite, self._history, self._run = suite, history, run
        self._earlier = history.earlier
        has_loads = self._earlier.loads and any(check.every for check in suite.checks)
        self._views = set(map(table_key, batch.db.view_names())) if has_loads else set()
        self._of_table = _of_table(batch, suite) if suite.builds_on_last_result else None
        self.results = _by_id(self._earlier.last)
        self._most_recent = _by_id(self._earlier.most_recent)

    def of(self, check: Check) -> CheckResult | None:
        """Its last result, unless it or its table has changed since."""
        return self._if_unchanged(check, self.results.get(check.id))

    def carried(self, check: Check) -> CheckResult | None:
        """Its last result, if that stands."""
        table = None if self._run.is_full else self._earlier.most_recent
        last = check.every and self._if_unchanged(check, self._most_recent.get(check.id))
        if not (check.every and table and last) or last.error:
            return None
        carried = table.carry(last)
        assert carried.carried
        if is_due(carried.carried.at, check.every):
            return None
        return replace(carried, description=check.description, owner=check.owner)

    def signed(self, check: Check, result: CheckResult) -> CheckResult:
        """The result, with what tells the next run whether it is of the same check."""
        if not (check.every or self._suite.incremental):
            return result
        return replace(result, fingerprint=self._fingerprint(check))

    def _if_unchanged(self, check: Check, last: CheckResult | None) -> CheckResult | None:
        return last if last and last.fingerprint == self._fingerprint(check) else None

    def _loads(self, check: Check) -> list[dt.datetime]:
        """Of its table, and with `every`, of each that it may read. Any source may be a replica."""
        source, tables = self._suite.id.source, {table_key(self._suite.table)}
        if check.every:
            written = to_json([self._suite.where, check.where, check.arguments])
            tables.update(map(table_key, re.findall(r"[\w$]+", written)))
            tables.update(map(table_key, check.kind.sql_in(check.arguments, SqlPart.TABLE_NAME)))
        return sorted(
            at
            for (its, table), at in self._earlier.loads.items()
            if table in tables or (its == source and tables & self._views)
        )

    def _fingerprint(self, check: Check) -> str:
        """Dates and variables are in it, since they have been filled in."""
        parts = [self._of_table, check.expectation, check.arguments, check.where, check.by]
        parts.append(self._loads(check))
        if check.every:
            known = self._history.rows_of(check)
            snooze = check.snooze if check.snooze and not check.snooze.has_ended else None
            allows = self._suite.allow_empty, check.allow_empty
            accepted = [each.at for each in known.accepted.values()]
            accepted += (each.at for levels in known.levels.values() for each in levels)
            parts += [check.severity, snooze, allows, sorted(accepted)]
        return hashlib.sha256(to_json(parts).encode()).hexdigest()[:16]


def _by_id(result: TableResult | None) -> dict[str, CheckResult]:
    return {check.id: check for check in result.checks} if result else {}


def _of_table(batch: Batch, suite: Suite) -> object:
    db, table = batch.db, batch.table
    url = db.connection.engine.url
    columns = [(c.name, c.type, c.collation, c.nullable, c.formula) for c in table.declared]
    feed = suite.incremental and (suite.incremental.column, suite.incremental.trusted_after)
    place = url.host, url.port, url.database, table.schema, table.name, db.incarnation(table)
    return place, columns, table.primary_key, suite.where, feed
