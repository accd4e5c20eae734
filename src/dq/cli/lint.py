from pathlib import Path

import typer

from dq.cli.common import open_project, say
from dq.model.errors import DqError
from dq.model.wording import counted
from dq.project.settings import Settings


def lint() -> None:
    """Find mistakes in sources.yml, alerts.yml and the suites, without opening a database."""
    from dq.engine.lint import lint

    project = open_project(Settings.from_env())
    faults = [*lint(project), *_faults_of_routes(project.root)]
    for fault in faults:
        print(fault)
    say(f"{counted(len(faults), 'problem')} in {counted(len(project.suites), 'suite')}")
    raise typer.Exit(2 if faults else 0)


def _faults_of_routes(root: Path) -> list[str]:
    from dq.alerts.services import unusable
    from dq.project.routes import owners_routes, recipients_of

    try:
        recipients = recipients_of(*owners_routes(root).values())
    except DqError as error:
        return [str(error)]
    # Where it is run, as in CI, the secrets may not be set.
    whole = (each for each in recipients if "${" not in each.url)
    return [f"{root / 'alerts.yml'}: {fault}" for fault in unusable(whole)]
