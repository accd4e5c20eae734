"""BigQuery: its fields of JSON and of records, and its time limit."""

import datetime as dt
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from google.api_core.exceptions import GoogleAPIError
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery
from sqlalchemy import func
from sqlalchemy.engine.interfaces import ReflectedColumn

from dq.db.column import Sql
from dq.db.errors import ConnectionLost
from dq.db.portable import Portable, PortableColumn
from dq.db.schema import Declared, Family
from dq.model.errors import DqError


class BigQueryColumn(PortableColumn):
    @property
    def json(self) -> Sql:
        document = self.stored
        if self.declared.type != "string":
            document = func.to_json_string(document)
        return func.nullif(func.json_query(document, self._path), "null")

    @property
    def text(self) -> Sql:
        if self.family is not Family.JSON:
            return super().text
        return func.coalesce(func.json_value(self.json, "$"), self.json)

    @property
    def _path(self) -> str:
        steps = (f"[{s}]" if isinstance(s, int) else f".{json.dumps(s)}" for s in self.path)
        return "$" + "".join(steps)


class BigQuerySnapshot(Portable):
    column_class = BigQueryColumn

    def __init__(self, url: sa.URL, timeout: dt.timedelta) -> None:
        warnings.filterwarnings("ignore", "Cannot create BigQuery Storage client")
        try:
            super().__init__(url, timeout)
        except (GoogleAuthError, OSError, ValueError) as error:
            raise DqError(f"BigQuery cannot be opened: {error}") from None
        limit = bigquery.QueryJobConfig(job_timeout_ms=int(timeout.total_seconds() * 1000))
        if url.database:
            limit.default_dataset = f"{self.connection.dialect.project_id}.{url.database}"  # type: ignore[attr-defined]
        self.connection.execution_options(job_config=limit)

        @sa.event.listens_for(self.connection.engine, "do_execute_no_params")
        def also_for_the_users_sql(cursor: Any, statement: str, _: object) -> bool:
            cursor.execute(statement, job_config=limit)
            return True

    @contextmanager
    def timed(self) -> Iterator[None]:
        try:
            with super().timed():
                yield
        except (GoogleAPIError, GoogleAuthError, OSError) as error:
            raise ConnectionLost(f"no answer from BigQuery: {error}") from None

    def declared(self, column: ReflectedColumn) -> Declared:
        found = super().declared(column)
        return replace(found, zoned=found.type == "timestamp")
