"""Builds the DAGs that sources.yml and the suites' files describe."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from airflow.sdk import DAG

from dq.airflow.alerts import alert_on
from dq.airflow.operators import CheckTableOperator, ProblemOperator
from dq.airflow.schedule import FALLBACK_SCHEDULE, next_run
from dq.alerts.observations import PROBLEM
from dq.model.errors import DqError, FileError, did_you_mean
from dq.model.names import slug
from dq.model.results import now
from dq.project.folder import Project, SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source

# The DAG that reports a sources.yml too broken to name any.
FALLBACK_DAG_ID = "great_expectations_dag"


def quality_dags(**dag_options: Any) -> list[DAG]:
    """A DAG for each `dag_id` in sources.yml that has work. `dag_options` go to each `DAG`."""
    project = Project.read(Settings.from_env().root)
    sources_by_dag: dict[str, list[Source]] = defaultdict(list)
    for source in project.sources.values():
        sources_by_dag[source.dag_id].append(source)
    dags = (
        _dag(project, dag_id, sources, dag_options)
        for dag_id, sources in (sources_by_dag or {FALLBACK_DAG_ID: []}).items()
    )
    return [dag for dag in dags if dag]


def _dag(
    project: Project, dag_id: str, sources: list[Source], options: dict[str, Any]
) -> DAG | None:
    names = [source.name for source in sources]
    problems = list(_problems_of(project, names))
    try:
        schedule = _shared_schedule(sources)
    except DqError as error:
        schedule = FALLBACK_SCHEDULE
        cause = f"the schedule of {', '.join(names)}: {error}"
        problems.append(FileError(project.root / "sources.yml", None, cause))

    suites: dict[str, SuiteFile] = {}
    for suite in project.suites:
        if (
            suite.source not in names
            or suite.name in project.sources[suite.source].checked_elsewhere
        ):
            continue
        if (first := suites.setdefault(suite.task_id, suite)) != suite:
            cause = f"its task would have the same id as that of {first.id}; rename one"
            problems.append(FileError(suite.path, None, cause))

    if not suites and not problems:
        return None

    faults: dict[str, list[str]] = defaultdict(list)
    for problem in problems:
        faults[PROBLEM + slug(problem.path.name)].append(str(problem))

    defaults: dict[str, Any] = {
        "description": f"Data quality checks of {', '.join(names) or 'the project'}",
        "schedule": schedule,
        "catchup": False,
        # Alerts compare a run with the one before it.
        "max_active_runs": 1,
        # Tasks beyond their sources' limits would hold workers while they wait for a turn.
        "max_active_tasks": sum(source.max_parallel_checks for source in sources) or 1,
        "tags": ["data-quality"],
    }
    with DAG(dag_id, **defaults | options) as dag:
        checks = [
            CheckTableOperator(task_id=task_id, source=suite.source, suite=suite.name)
            for task_id, suite in suites.items()
        ]
        refusals = [
            ProblemOperator(task_id=task_id, problem="\n".join(messages))
            for task_id, messages in faults.items()
        ]
        alert_on(*checks, *refusals)
    return dag


def _problems_of(project: Project, sources: list[str]) -> Iterator[FileError]:
    """All but those in another DAG's folders. A stray folder might be meant for any source."""
    others = [project.root / "expectations" / name for name in project.sources.keys() - sources]
    for problem in project.problems:
        if not any(problem.path.is_relative_to(folder) for folder in others):
            yield problem
    for source in sources:
        suites = [suite.name for suite in project.suites if suite.source == source]
        for suite, schedule in project.sources[source].checked_elsewhere.items():
            try:
                if suite not in suites:
                    raise DqError(f"it has no suite {suite!r}{did_you_mean(suite, suites)}")
                next_run(schedule or FALLBACK_SCHEDULE, now())
            except DqError as error:
                cause = f"`checked_elsewhere` of {source}: {error}"
                yield FileError(project.root / "sources.yml", None, cause)


def _shared_schedule(sources: list[Source]) -> str | None:
    schedule, *others = {source.schedule for source in sources} or {FALLBACK_SCHEDULE}
    if others:
        raise DqError("sources that share a dag_id must have the same schedule")
    if schedule is not None:
        next_run(schedule, now())
    return schedule
