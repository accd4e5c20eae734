"""The DAGs that a project asks for, and the faults that keep a part of it out of them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from dq.model.errors import DqError, FileError, did_you_mean
from dq.model.results import now
from dq.project.folder import Project, SuiteFile
from dq.project.schedule import FALLBACK_SCHEDULE, next_time
from dq.project.sources import Source

# The DAG that reports a sources.yml too broken to name any.
FALLBACK_DAG_ID = "great_expectations_dag"


@dataclass(frozen=True)
class DagPlan:
    dag_id: str
    sources: list[Source]
    schedule: str | None
    suites: list[SuiteFile]
    problems: list[FileError]


def dag_plans(project: Project) -> list[DagPlan]:
    sources_by_dag: dict[str, list[Source]] = defaultdict(list)
    for source in project.checked_sources:
        sources_by_dag[source.dag_id].append(source)
    return [
        _plan(project, dag_id, sources)
        for dag_id, sources in (sources_by_dag or {FALLBACK_DAG_ID: []}).items()
    ]


def all_problems(project: Project) -> list[FileError]:
    """Each once, though several DAGs may tell it."""
    found = (problem for plan in dag_plans(project) for problem in plan.problems)
    return list({str(problem): problem for problem in found}.values())


def _plan(project: Project, dag_id: str, sources: list[Source]) -> DagPlan:
    names = [source.name for source in sources]
    problems = list(_problems_of(project, names))
    faults = list(_faults_of_schedules(sources))
    problems += [FileError(project.root / "sources.yml", None, cause) for cause in faults]
    schedule = sources[0].schedule if sources and not faults else FALLBACK_SCHEDULE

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
    return DagPlan(dag_id, sources, schedule, list(suites.values()), problems)


def _problems_of(project: Project, sources: list[str]) -> Iterator[FileError]:
    """All but those in another DAG's folders. A stray folder might be meant for any source."""
    others = set(map(project.folder_of, project.sources)) - set(map(project.folder_of, sources))
    for problem in project.problems:
        if not any(problem.path.is_relative_to(folder) for folder in others):
            yield problem
    for source in sources:
        suites = [suite.name for suite in project.suites if suite.source == source]
        for suite, schedule in project.sources[source].checked_elsewhere.items():
            try:
                if suite not in suites:
                    raise DqError(f"it has no suite {suite!r}{did_you_mean(suite, suites)}")
                next_time(schedule or FALLBACK_SCHEDULE, now())
            except DqError as error:
                cause = f"`checked_elsewhere` of {source}: {error}"
                yield FileError(project.root / "sources.yml", None, cause)


def _faults_of_schedules(sources: list[Source]) -> Iterator[str]:
    if len({source.schedule for source in sources}) > 1:
        names = ", ".join(source.name for source in sources)
        yield f"the schedule of {names}: sources that share a dag_id must have the same schedule"
    for source in sources:
        try:
            if source.schedule is not None:
                next_time(source.schedule, now())
        except DqError as error:
            yield f"the schedule of {source.name}: {error}"
