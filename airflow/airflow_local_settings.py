"""Airflow's cluster policies. It reads this file in every process."""

# Not by an entry point: Airflow calls this hook on a new run only if this file exists.
from dq.airflow.policy import task_instance_mutation_hook

__all__ = ["task_instance_mutation_hook"]
