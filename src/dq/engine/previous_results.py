"""Which of a table's last results a run can build on, and which stand because of `every`."""

import datetime as dt
import hashlib
from dataclasses import replace

from dq.checks.base.scope import Batch
from dq.history.suite_history import SuiteHistory
from dq.model.exact_json import to_json
from dq.model.results import CheckResult, Run, now
from dq.project.suites import Check, Suite

# A daily run comes a little early as often as late, and must not then wait another day.
_MOST_SLACK = dt.timedelta(minutes=30)


def is_due(last: dt.datetime, every: dt.timedelta) -> bool:
    age = now() - last
    return age < dt.timedelta() or age >= every - min(every / 10, _MOST_SLACK)


class PreviousResults:
    def __init__(self, batch: Batch, suite: Suite, history: SuiteHistory, run: Run) -> None:
        self._suite, self._history, self._run = suite, history, run
        self._of_table = _of_table(batch, suite) if suite.builds_on_last_result else None
        self.results = {check.id: check for check in history.last.checks} if history.last else {}

    def of(self, check: Check) -> CheckResult | None:
        """Its last result, unless it or its table has changed since."""
        last = self.results.get(check.id)
        return last if last and last.fingerprint == self._fingerprint(check) else None

    def carried(self, check: Check) -> CheckResult | None:
        """Its last result, if that stands."""
        table = None if self._run.is_full else self._history.last
        if not (check.every and table and (last := self.of(check))) or last.error:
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

    def _fingerprint(self, check: Check) -> str:
        """Dates and variables are in it, since they have been filled in."""
        parts = [self._of_table, check.expectation, check.arguments, check.where, check.by]
        if check.every:
            accepted = self._history.rows_of(check).accepted
            snooze = check.snooze if check.snooze and not check.snooze.has_ended else None
            allows = self._suite.allow_empty, check.allow_empty
            parts += [check.severity, snooze, allows, sorted(accepted.values())]
        return hashlib.sha256(to_json(parts).encode()).hexdigest()[:16]


def _of_table(batch: Batch, suite: Suite) -> object:
    db, table = batch.db, batch.table
    url = db.connection.engine.url
    columns = [(c.name, c.type, c.collation, c.nullable, c.formula) for c in table.declared]
    column = suite.incremental and suite.incremental.column
    place = url.host, url.port, url.database, table.schema, table.name, db.incarnation(table)
    return place, columns, table.primary_key, suite.where, column
