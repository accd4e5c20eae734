"""How the tables stand, for Prometheus. It holds counts and times, and no value of a cell."""

from collections import Counter
from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from dq.model.incidents import Trouble
from dq.model.results import CheckResult
from dq.report.table_state import WORST_FIRST, TableState

_TABLE = ("source", "table", "owner")
_CHECK = (*_TABLE, "check")


def metrics(tables: Sequence[TableState], faults: Sequence[str]) -> str:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="dq", registry=registry)

    gauge("project_faults", "Faults in the project's files.").set(len(faults))
    state = gauge("table_state", "1 for each state that holds of the table.", *_TABLE, "state")
    last_checked = gauge(
        "table_last_checked_timestamp_seconds", "When its checks last ran, or 0.", *_TABLE
    )
    bad = gauge("check_bad_rows", "Bad rows or groups that are not accepted.", *_CHECK)
    accepted = gauge("check_accepted_rows", "Bad rows or groups that are accepted.", *_CHECK)
    since = gauge(
        "incident_since_timestamp_seconds",
        "Since when each open incident has lasted.",
        *_CHECK,
        "incident",
        "state",
    )
    for table in (each for each in tables if not each.is_retired):
        owner = table.present.owner if table.present else None
        for each in WORST_FIRST:
            state.labels(*table.suite, owner or "", each).set(each in table.states)
        at = table.checked_at.timestamp() if table.checked_at else 0
        last_checked.labels(*table.suite, owner or "").set(at)
        for title, check in _counting_checks(table):
            labels = *table.suite, check.owner or owner or "", title
            bad.labels(*labels).set(check.unaccepted_count)
            accepted.labels(*labels).set(check.accepted_count or 0)
        for broken in table.broken:
            its = broken.incident
            series = since.labels(*table.suite, its.owner or "", its.title, its.id, broken.state)
            series.set(its.since.timestamp())
    return generate_latest(registry).decode()


def _counting_checks(table: TableState) -> Iterator[tuple[str, CheckResult]]:
    """Each as it was last seen on the whole table, under a title that is its alone."""
    checked = table.present and table.present.checked
    checks = {c.id: c for c in checked.checks if not c.is_of_load} if checked else {}
    with_bad_data = (e.check for e in table.broken if e.incident.trouble is Trouble.BAD_DATA)
    checks |= {check.id: check for check in with_bad_data if check}
    titles = Counter[str]()
    for check in (check for check in checks.values() if check.unexpected_count is not None):
        titles[check.title] += 1
        yield check.title + f" ({titles[check.title]})" * (titles[check.title] > 1), check
