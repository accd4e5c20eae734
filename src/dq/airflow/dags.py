"""Builds the DAGs that sources.yml and the suites' files describe."""

from collections import defaultdict
from typing import Any

from airflow.sdk import DAG

from dq.airflow.alerts import alert_on
from dq.airflow.operators import CheckTableOperator, ProblemOperator
from dq.alerts.alarms import PROBLEM
from dq.model.names import slug
from dq.project.dags import DagPlan, dag_plans
from dq.project.folder import Project
from dq.project.settings import Settings


def quality_dags(**dag_options: Any) -> list[DAG]:
    """A DAG for each `dag_id` in sources.yml that has work. `dag_options` go to each `DAG`."""
    plans = dag_plans(Project.read(Settings.from_env().root))
    return [_dag(plan, dag_options) for plan in plans if plan.suites or plan.problems]


def _dag(plan: DagPlan, options: dict[str, Any]) -> DAG:
    faults: dict[str, list[str]] = defaultdict(list)
    for problem in plan.problems:
        faults[PROBLEM + slug(problem.path.name)].append(str(problem))

    names = ", ".join(source.name for source in plan.sources)
    defaults: dict[str, Any] = {
        "description": f"Data quality checks of {names or 'the project'}",
        "schedule": plan.schedule,
        "catchup": False,
        # Alerts compare a run with the one before it.
        "max_active_runs": 1,
        # Tasks beyond their sources' limits would hold workers while they wait for a turn.
        "max_active_tasks": sum(s.max_parallel_checks // s.readers for s in plan.sources) or 1,
        "tags": ["data-quality"],
    }
    with DAG(plan.dag_id, **defaults | options) as dag:
        checks = [
            CheckTableOperator(task_id=suite.task_id, source=suite.source, suite=suite.name)
            for suite in plan.suites
        ]
        refusals = [
            ProblemOperator(task_id=task_id, problem="\n".join(messages))
            for task_id, messages in faults.items()
        ]
        alert_on(*checks, *refusals)
    return dag
