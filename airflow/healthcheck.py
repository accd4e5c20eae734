"""Exits 0 if the named part of Airflow is healthy.

Airflow's own commands for this would cost seconds of CPU each time.
"""

import json
import socket
import sys
from http.client import HTTPConnection

WORKERS_LOG_PORT = 8793

part = sys.argv[1]
if part == "worker":
    socket.create_connection(("127.0.0.1", WORKERS_LOG_PORT), timeout=8).close()
    sys.exit()

connection = HTTPConnection("airflow-webserver", 8080, timeout=8)
connection.request("GET", "/api/v2/monitor/health")
# The endpoint answers 200 either way.
status = json.load(connection.getresponse())[part]["status"]
sys.exit(0 if status == "healthy" else f"{part} is {status}")
