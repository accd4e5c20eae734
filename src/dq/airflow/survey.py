"""What only a whole run can tell: new tables, and rules that apply to none."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from dq.airflow.concurrency import slot_at
from dq.airflow.connections import resolved
from dq.coverage import survey
from dq.history import History
from dq.model.errors import DqError
from dq.model.results import Run
from dq.privacy.redacted import RedactedResult
from dq.project.folder import Project
from dq.project.settings import Settings
from dq.run import publish


def survey_sources(settings: Settings, run: Run, results: Sequence[RedactedResult]) -> None:
    project = Project.read(settings.root)
    read = {result.source for result in results if result.columns}
    sources = [s for s in project.sources.values() if s.dag_id == run.dag_id and s.name in read]
    if databases := [source for source in sources if not source.path]:
        for source in map(resolved, databases):
            with slot_at(settings, source):
                for news in survey(settings, source, results):
                    logging.getLogger(__name__).warning("%s", news)
        # The checks' tasks tell of a site that is down, and it catches up in the next run.
        with suppress(DqError):
            publish(settings)
    if rules := {rule.path for rule in project.rules if any(map(rule.concerns, sources))}:
        # A rule's only table may be in another DAG.
        with History.open(settings) as history:
            latest = [history.last_checked(suite.id) for suite in project.suites]
        idle = project.idle_rules([*filter(None, latest), *results])
        if faults := [str(fault) for fault in idle if fault.path in rules]:
            raise DqError("\n".join(faults))
