"""dq inside Airflow: the DAG factory, the operator, the alerts and the report's plugin."""

import pymysql

# Airflow's MySQL hook imports MySQLdb, whose own package needs a compiler.
pymysql.install_as_MySQLdb()
