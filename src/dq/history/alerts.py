"""What each recipient of a DAG's alerts believes to be broken."""

import datetime as dt
from collections import defaultdict
from collections.abc import Mapping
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
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("since", UtcTime, nullable=False),
    sa.Column("told_at", UtcTime, nullable=False),
    sa.Column("bad_rows", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("pager_key", sa.Text, nullable=False, server_default=""),
)


class SentAlert(NamedTuple):
    key: str
    """An incident's id, or what stands for trouble that is no table's present state."""
    subject: str
    title: str
    status: Status
    since: dt.datetime
    told_at: dt.datetime
    bad_rows: int
    pager_key: str


def sent_by_recipient(history: History, dag_id: str) -> dict[str, list[SentAlert]]:
    query = sa.select(alerts.c.recipient, *(alerts.c[name] for name in SentAlert._fields))
    sent = defaultdict(list)
    for row in history.connection.execute(query.filter_by(dag_id=dag_id).order_by(alerts.c.title)):
        sent[row.recipient].append(SentAlert(*row[1:])._replace(status=Status(row.status)))
    return dict(sent)


def remember(
    history: History, dag_id: str, recipient: str, told: Mapping[str, SentAlert | None]
) -> None:
    """By key, and None for what has ended. A run of other tables may be doing the same."""
    whose = {"dag_id": dag_id, "recipient": recipient}
    with history.locked():
        for key in told:
            history.connection.execute(alerts.delete().filter_by(**whose, key=key))
        if new := [whose | each._asdict() for each in told.values() if each]:
            history.connection.execute(alerts.insert(), new)
