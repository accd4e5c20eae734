# Each source has a folder of suites in expectations/, and a DAG. ${NAME} comes from .env.
world_db:
  url: ${WORLD_DB_URL}
  password: ${WORLD_DB_PASSWORD:-}
  dag_id: great_expectations_dag
  schedule: "@daily"
