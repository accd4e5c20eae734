# Each source has a folder of suites in expectations/, and a DAG. ${NAME} comes from .env.
world_db:
  url: ${WORLD_DB_URL}
  password: ${WORLD_DB_PASSWORD:-}
  dag_id: great_expectations_dag
  schedule: "@daily"

shop:
  url: ${SHOP_DB_URL}
  password: ${WORLD_DB_PASSWORD:-}
  loader:
    url: ${SHOP_LOADER_URL}
    password: ${SHOP_LOADER_PASSWORD:-}
  schedule: "@daily"
  # Files in airflow/dags/ run these suites. A table that misses its schedule turns overdue.
  checked_elsewhere:
    event_log: "@daily"
    store_commodity: "@daily"

shop_exports:
  # Only a `same_as` reads it, so it needs no suites, and gets no DAG.
  path: samples/exports

files:
  path: inbox
  checked_elsewhere:
    people: null
