"""What only a whole run can tell: new tables, and rules that apply to none."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from dq.airflow.concurrency import slot_at
from dq.airflow.connections import resolved
from dq.model.errors import DqError
from dq.privacy.redacted import RedactedResult
from dq.project.idle_rules import idle_rules
from dq.runner import Runner


def survey_sources(runner: Runner, results: Sequence[RedactedResult]) -> None:
    project, run = runner.project, runner.run
    read = {result.source for result in results if result.columns}
    sources = [s for s in project.sources.values() if s.dag_id == run.dag_id and s.name in read]
    if databases := [source for source in sources if not source.path]:
        for source in map(resolved, databases):
            runner.use(source)
            with slot_at(runner.history, source):
                for news in runner.survey(source.name, results):
                    logging.getLogger(__name__).warning("%s", news)
        # The checks' tasks tell of a site that is down, and it catches up in the next run.
        with suppress(DqError):
            runner.record()
    if rules := {rule.path for rule in project.rules if any(map(rule.concerns, sources))}:
        # A rule's only table may be in another DAG.
        with runner.history.open() as history:
            latest = [history.last_checked(suite.id) for suite in project.suites]
        idle = idle_rules(project, runner.finder, [*filter(None, latest), *results])
        if faults := [str(fault) for fault in idle if fault.path in rules]:
            raise DqError("\n".join(faults))
