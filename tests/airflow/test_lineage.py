import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

RUN = "from airflow.dag_processing.dagbag import DagBag; DagBag().dags['shop_quality'].test()"


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(201)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.events = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_results_go_out_as_assertions_with_no_value_or_secret(workspace, mariadb, receiver):
    mariadb.sql(
        "CREATE TABLE pets AS SELECT 1 AS id, 'Rex' AS name",
        "CREATE TABLE people AS SELECT 1 AS id, 'a private name' AS name UNION SELECT 1, 'Ann'",
    )
    workspace.suite(
        "people",
        """
        columns:
          id: [unique, not_null]
          name:
            - expect_column_distinct_values_to_be_in_set: {value_set: [Ann], severity: warning}
          absent: [not_null]
        """,
    )
    url = mariadb.url.render_as_string(hide_password=False)
    workspace.write("sources.yml", f"shop: {{url: '{url}?program_name=a-secret'}}")
    transport = {"type": "http", "url": f"http://127.0.0.1:{receiver.server_port}"}
    variables = {"AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(transport), "NO_PROXY": "127.0.0.1"}
    subprocess.run([sys.executable, "-c", RUN], env=os.environ | variables, check=True)

    sent = {
        table["name"]: (e["eventType"], table) for e in receiver.events for table in e["inputs"]
    }
    assert sent[f"{mariadb.name}.pets"][0] == "COMPLETE"
    event_type, people = sent[f"{mariadb.name}.people"]
    assert (event_type, people["namespace"]) == ("FAIL", f"mysql://127.0.0.1:{mariadb.url.port}")
    assert people["inputFacets"]["dataQualityMetrics"]["rowCount"] == 2
    assertions = people["facets"]["dataQualityAssertions"]["assertions"]
    assert [(a["column"], a["success"], a["status"], a["severity"]) for a in assertions] == [
        ("id", False, "fail", "error"),
        ("id", True, "pass", "error"),
        ("name", False, "fail", "warn"),
        ("absent", False, "error", "error"),
    ]
    assert assertions[0]["actual"] == "2 bad rows"
    assert "a private name" not in json.dumps(receiver.events)
    assert "a-secret" not in json.dumps(receiver.events)
