"""An Airflow DAG for each source in great_expectations/sources.yml, with a task for each suite."""

from dq.airflow.dags import quality_dags

quality_dags()
