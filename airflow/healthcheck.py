"""Exits 0 if Airflow calls the named component healthy.

The endpoint answers 200 either way. `airflow jobs check` would cost seconds of CPU each time.
"""

import json
import sys
from http.client import HTTPConnection

connection = HTTPConnection("airflow-webserver", 8080, timeout=8)
connection.request("GET", "/api/v2/monitor/health")
status = json.load(connection.getresponse())[sys.argv[1]]["status"]
sys.exit(0 if status == "healthy" else f"{sys.argv[1]} is {status}")
