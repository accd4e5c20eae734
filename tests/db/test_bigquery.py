"""The daily event-log check, on an emulator of BigQuery.

bqemulator cannot be installed beside Airflow. DQ_TEST_BQEMULATOR names a Python that has it.
"""

import os
import subprocess

import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from tests.support import servers
from tests.support.checking import Workspace

PYTHON = os.environ.get("DQ_TEST_BQEMULATOR")
pytestmark = pytest.mark.skipif(not PYTHON, reason="needs DQ_TEST_BQEMULATOR")

# As it starts, it would download DuckDB's extensions for geography and Avro.
OFFLINE = """
from bqemulator import cli
from bqemulator.storage.engine import DuckDBEngine
DuckDBEngine._load_spatial = lambda db: db.execute("SET autoinstall_known_extensions = false")
DuckDBEngine._load_format_extensions = lambda db: None
cli.main()
"""
EVENTS = ['{"event_id": "a"}', '{"event_id": 7}', '{"event_id": " "}', '{"event_id": null}', "{}"]


@pytest.fixture(scope="module")
def emulator():
    port = servers.free_port()
    command = [PYTHON, "-c", OFFLINE, "start", f"--rest-port={port}", "--grpc-port=0"]
    with (
        subprocess.Popen(command, stderr=subprocess.DEVNULL) as running,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("BIGQUERY_EMULATOR_HOST", f"http://127.0.0.1:{port}")
        try:
            # A priority makes each query a job. bqemulator drops the errors of any other query.
            as_job = bigquery.QueryJobConfig(priority="INTERACTIVE")
            client = bigquery.Client(
                "demo", AnonymousCredentials(), default_query_job_config=as_job
            )
            # The driver would look for credentials, and set another configuration.
            patch.setattr("sqlalchemy_bigquery._helpers.create_bigquery_client", lambda **_: client)
            patch.setattr(
                "sqlalchemy_bigquery.BigQueryDialect.create_job_config", lambda *_: as_job
            )
            servers.wait_for(lambda: client.create_dataset("logs", retry=None), seconds=30)
            yield lambda sql: list(client.query(sql).result())
        finally:
            running.terminate()


@pytest.mark.parametrize(("kind", "literal"), [("STRING", "'{}'"), ("JSON", "JSON '{}'")])
def test_yesterdays_events_without_an_id_are_counted(emulator, tmp_path, kind, literal):
    emulator(
        f"CREATE OR REPLACE TABLE logs.event_log_20260228 (event {kind}, n INT64, seen TIMESTAMP)"
    )
    rows = (
        f"({literal.format(event)}, {n}, CURRENT_TIMESTAMP())" for n, event in enumerate(EVENTS)
    )
    emulator(f"INSERT INTO logs.event_log_20260228 VALUES {', '.join(rows)}")
    project = Workspace(tmp_path, "bigquery://demo/logs")
    result = project.check(
        """
        table: event_log_{{ yesterday_ds_nodash }}
        columns:
          event.event_id: [not_blank, not_null, matches: '^[a-z]$']
          n: [unique, between: [0, 3], expect_column_mean_to_be_between: [2, 2]]
          seen: [fresh: 1h]
        checks:
          - sql: SELECT * FROM {batch} WHERE n > 2
          - sql: {name: broken, query: SELECT nothing}
        """
    )
    assert result.error is None
    assert [(check.status, check.unexpected_count) for check in result.checks] == [
        *[("fail", 3), ("fail", 2), ("fail", 2)],
        *[("pass", 0), ("fail", 1), ("pass", None), ("pass", None), ("fail", 2), ("error", None)],
    ], [(check.error, check.error_detail) for check in result.checks]
    assert result.checks[0].samples.rows == [[" "], [None], [None]]


def test_a_missing_day_is_an_error(emulator, tmp_path):
    suite = "{table: 'event_log_{{ ds_nodash }}', checks: [not_blank: event.event_id]}"
    result = Workspace(tmp_path, "bigquery://demo/logs").check(suite)
    assert "there is no table 'event_log_20260301'" in result.error
