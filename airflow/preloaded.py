"""The `airflow` command, with all that a check needs already imported.

Each task is a fork of this process, and so saves the seconds that importing GX takes.
"""

import gc
from importlib import import_module

from airflow.__main__ import main

MODULES = [
    "airflow.dag_processing.dagbag",
    "airflow.sdk.execution_time.task_runner",
    "boto3",
    "dq.airflow.alerts.tasks",
    "dq.airflow.concurrency",
    "dq.airflow.dags",
    "dq.engine.gx.checkpoint",
    "dq.report.recording",
]

if __name__ == "__main__":
    for module in MODULES:
        import_module(module)
    gc.freeze()
    main()
