"""What each recipient of a DAG's alerts believes to be broken."""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from dq.history.schema import UtcTime, metadata
from dq.history.store import History
from dq.model.results import Status

alerts = sa.Table(
    "alerts",
    metadata,
    sa.Column("dag_id", sa.Text, nullable=False, index=True),
    sa.Column("recipient", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("check_id", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("since", UtcTime, nullable=False),
    sa.Column("told_at", UtcTime, nullable=False),
    sa.Column("bad_rows", sa.BigInteger, nullable=False, server_default="0"),
)


class SentAlert(NamedTuple):
    subject: str
    check_id: str
    title: str
    status: Status
    since: dt.datetime
    told_at: dt.datetime
    bad_rows: int

    @property
    def key(self) -> tuple[str, str]:
        return self.subject, self.check_id


def sent_by_recipient(history: History, dag_id: str) -> dict[str, list[SentAlert]]:
    query = sa.select(alerts.c.recipient, *(alerts.c[name] for name in SentAlert._fields))
    sent = defaultdict(list)
    for row in history.connection.execute(query.filter_by(dag_id=dag_id).order_by(alerts.c.title)):
        sent[row.recipient].append(SentAlert(*row[1:])._replace(status=Status(row.status)))
    return dict(sent)


def remember(
    history: History,
    dag_id: str,
    recipient: str,
    before: Sequence[SentAlert],
    after: Sequence[SentAlert],
) -> None:
    """Stores only what changed, because a run of other tables may be doing the same."""
    whose = {"dag_id": dag_id, "recipient": recipient}
    with history.locked():
        for subject, check_id in {each.key for each in {*before} ^ {*after}}:
            stale = alerts.delete().filter_by(**whose, subject=subject, check_id=check_id)
            history.connection.execute(stale)
        if new := {*after} - {*before}:
            history.connection.execute(alerts.insert(), [whose | each._asdict() for each in new])
