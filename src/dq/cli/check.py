from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal

import typer

from dq.cli.common import Day, Format, open_project, open_source, say, say_report
from dq.model.exact_json import to_json
from dq.model.results import Run
from dq.project.folder import SuiteFile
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
    from dq.run import check_tables, publishing_faults

    settings = Settings.from_env()
    with publishing_faults(settings, report):
        project = open_project(settings)
        suites = project.select(targets or [])
    with terminal.console(stderr=True).status("") as spinner:

        def announced() -> Iterator[SuiteFile]:
            for suite in suites:
                spinner.update(f"Checking {suite.id}")
                yield suite
            spinner.update("Publishing the report")

        result = check_tables(
            settings,
            announced(),
            partial(open_source, project),
            Run.by_hand(date.date() if date else None),
            problems=project.problems_of(targets or []),
            record=report,
        )
    if output == "json":
        print(to_json({"status": result.status, "tables": result.tables, "errors": result.errors}))
    elif output == "junit":
        print(junit(result.tables, result.errors))
    elif result.tables:
        terminal.show_results(result.tables)
    if result.recorded:
        say_report(settings)
    for error in result.errors:
        say(f"error: {error}")
    raise typer.Exit(result.status.exit_code)
