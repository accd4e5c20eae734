"""The `dq` command. Each command imports what it needs, so that `dq --help` is quick."""

import datetime as dt
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from dotenv import load_dotenv

from dq import terminal
from dq.errors import DqError
from dq.project import Project
from dq.results import Run, Status, TableResult, counted, to_json
from dq.settings import Settings

app = typer.Typer(
    help="Checks the quality of your data. It reads the project in $GE_ROOT_DIR "
    "(default ./great_expectations), and .env if there is one.",
    epilog="Exits 0 for pass or warn, 1 for bad data, and 2 when something could not be done.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


@app.command()
def check(
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="[SOURCE[.TABLE]]...", help="Default: all.")
    ] = None,
    date: Annotated[
        dt.datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], help="What {{ ds }} stands for. Default: today, in UTC."
        ),
    ] = None,
    output: Annotated[Format, typer.Option("--format")] = Format.TEXT,
    report: Annotated[bool, typer.Option(help="Record the results, and update the report.")] = True,
) -> None:
    """Check tables against their suites."""
    from dq.run import check_table, publish

    settings = Settings.from_env()
    project = _project(settings)
    suites = project.select(targets or [])
    problems: list[DqError] = [*project.problems_of(targets or [])]
    run = Run.by_hand(date.date() if date else None)
    results: list[TableResult] = []
    with terminal.console(stderr=True).status("") as spinner:
        for suite in suites:
            spinner.update(f"Checking {suite.id}")
            results.append(check_table(settings, project.sources[suite.source], suite, run))
        published = False
        if report and results:
            spinner.update("Publishing the report")
            try:
                results, published = publish(settings, *results), True
            except DqError as error:
                problems.append(error)
    status = Status.ERROR if problems else Status.worst(result.status for result in results)
    if output is Format.JSON:
        print(to_json({"status": status, "tables": results, "errors": list(map(str, problems))}))
    elif results:
        terminal.show_results(results)
    if published:
        _say(f"\nReport: {settings.site_dir.absolute() / 'index.html'}")
    for problem in problems:
        _say(f"error: {problem}")
    raise typer.Exit(status.exit_code)


@app.command()
def lint() -> None:
    """Find mistakes in sources.yml and the suites, without opening a database."""
    from dq.lint import lint

    project = _project(Settings.from_env())
    faults = list(lint(project))
    for fault in faults:
        print(fault)
    _say(f"{counted(len(faults), 'problem')} in {counted(len(project.suites), 'suite')}")
    raise typer.Exit(2 if faults else 0)


@app.command()
def history(
    target: Annotated[str | None, typer.Argument(metavar="[SOURCE[.TABLE]]")] = None,
    run: Annotated[str | None, typer.Option(help="Show this run's results in full.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many results to list.")] = 20,
    output: Annotated[Format, typer.Option("--format")] = Format.TEXT,
) -> None:
    """Show past results, the newest first."""
    from dq.errors import did_you_mean
    from dq.history import History

    with History.open(Settings.from_env()) as stored:
        known = {str(suite): suite for suite in stored.suites()}
        chosen = [suite for name, suite in known.items() if target in {name, suite.source}]
        if target and not chosen:
            raise DqError(f"the history holds nothing of {target!r}{did_you_mean(target, known)}")
        results = stored.results(chosen or None, run_id=run, limit=None if run else limit)
    if run and not results:
        raise DqError(f"the history holds no result of the run {run!r}")
    if output is Format.JSON:
        print(to_json({"tables": results}))
    elif run:
        terminal.show_results(sorted(results, key=lambda result: result.id))
    elif results:
        terminal.show_history(results)
    else:
        _say("Nothing has been checked yet.")


def main() -> None:
    load_dotenv(Path(".env"))
    try:
        app()
    except DqError as error:
        _say(f"error: {error}")
        sys.exit(2)
    except Exception:
        # Python would exit with 1, which here means bad data.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)


def _project(settings: Settings) -> Project:
    if not settings.root.is_dir():
        raise DqError(f"there is no project in {settings.root}; set GE_ROOT_DIR to its folder")
    project = Project.read(settings.root)
    if not project.sources:
        raise project.problems[0]
    return project


def _say(message: str) -> None:
    print(message, file=sys.stderr)
