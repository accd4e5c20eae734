from typing import Annotated, Literal

import typer

from dq.cli.common import Day, Format, open_project, open_source, say, say_report
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.results import Run, Status, TableResult
from dq.project.settings import Settings
from dq.report import terminal
from dq.report.junit import junit


def check(
    targets: Annotated[
        list[str] | None, typer.Argument(metavar="[SOURCE[.TABLE]]...", help="Default: all.")
    ] = None,
    date: Day = None,
    output: Annotated[Literal[Format, "junit"], typer.Option("--format")] = "text",
    report: Annotated[bool, typer.Option(help="Record the results, and update the report.")] = True,
) -> None:
    """Check tables against their suites."""
    from dq.run import check_table, publish

    settings = Settings.from_env()
    project = open_project(settings)
    if not project.sources:
        raise DqError("sources.yml names no source; write a source's name, and its `url` below it")
    suites = project.select(targets or [])
    problems: list[DqError] = [*project.problems_of(targets or [])]
    run = Run.by_hand(date.date() if date else None)
    results: list[TableResult] = []
    with terminal.console(stderr=True).status("") as spinner:
        for suite in suites:
            spinner.update(f"Checking {suite.id}")
            try:
                source = open_source(project, suite.source)
            except DqError as error:
                results.append(TableResult.unchecked(suite.id, run, str(error)))
            else:
                results.append(check_table(settings, source, suite, run))
        published = False
        if report and results:
            spinner.update("Publishing the report")
            try:
                results, published = publish(settings, *results), True
            except DqError as error:
                problems.append(error)
    status = Status.ERROR if problems else Status.worst(result.status for result in results)
    if output == "json":
        print(to_json({"status": status, "tables": results, "errors": list(map(str, problems))}))
    elif output == "junit":
        print(junit(results, problems))
    elif results:
        terminal.show_results(results)
    if published:
        say_report(settings)
    for problem in problems:
        say(f"error: {problem}")
    raise typer.Exit(status.exit_code)
