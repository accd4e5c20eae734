import typer

from dq.cli.common import say
from dq.model.wording import counted
from dq.opening import new_runner


def lint() -> None:
    """Find mistakes in sources.yml, alerts.yml and the suites, without opening a database."""
    from dq.engine.lint import lint

    runner = new_runner()
    runner.project.assert_exists()
    faults = list(lint(runner.privacy))
    for fault in faults:
        print(fault)
    say(f"{counted(len(faults), 'problem')} in {counted(len(runner.project.suites), 'suite')}")
    raise typer.Exit(2 if faults else 0)
