import typer

from dq.cli.common import say
from dq.model.results import now
from dq.model.wording import counted
from dq.opening import open_project
from dq.project.settings import Settings


def lint() -> None:
    """Find mistakes in sources.yml, alerts.yml and the suites, without opening a database."""
    from dq.engine.lint import lint
    from dq.surroundings import Surroundings

    settings = Settings.from_env()
    project = open_project(settings, even_if_broken=True)
    faults = list(lint(Surroundings(settings, now().date()).privacy))
    for fault in faults:
        print(fault)
    say(f"{counted(len(faults), 'problem')} in {counted(len(project.suites), 'suite')}")
    raise typer.Exit(2 if faults else 0)
