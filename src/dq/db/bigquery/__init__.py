"""BigQuery, whose driver is an extra."""

import datetime as dt
from importlib.util import find_spec

import sqlalchemy as sa

from dq.db.adapter import Adapter
from dq.db.portable import Portable


def _snapshot(url: sa.URL, timeout: dt.timedelta) -> Portable:
    if not find_spec("sqlalchemy_bigquery"):
        # It tells which extra to install.
        return Portable(url, timeout)
    from dq.db.bigquery.snapshot import BigQuerySnapshot

    return BigQuerySnapshot(url, timeout)


BIGQUERY = Adapter(
    names=("BigQuery",),
    snapshot=_snapshot,
    dialect="bigquery",
    type_names=["array", "struct", "geography", "bignumeric", "byteint"],
)
