from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dq.cli.common import Day, Format, print_json, say, say_report, showing_progress
from dq.model.errors import DqError
from dq.model.results import Run, RunResult, Status
from dq.opening import needing_airflow, open_project, open_source
from dq.project.folder import SuiteFile
from dq.project.routes import Recipient
from dq.project.settings import Settings
from dq.report import terminal
from dq.report.junit import junit

if TYPE_CHECKING:
    from dq.alerts.message import Message


def check(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE[.TABLE]]...", help="Or patterns, as in 'shop.sales_*'. Default: all."
        ),
    ] = None,
    date: Day = None,
    output: Annotated[Literal[Format, "junit"], typer.Option("--format")] = "text",
    report: Annotated[bool, typer.Option(help="Record the results, and update the report.")] = True,
    alert: Annotated[
        bool, typer.Option("--alert", help="Send alerts, and call DQ_HEARTBEAT_URL.")
    ] = False,
    fail_on: Annotated[
        Literal["warn", "fail"], typer.Option(help="With warn, a warning too exits 1.")
    ] = "fail",
    full: Annotated[
        bool, typer.Option("--full", help="Read every row, whatever `incremental` and `every` say.")
    ] = False,
) -> None:
    """Check tables against their suites."""
    from dq.run import check_tables, publishing_faults

    settings = Settings.from_env()
    if alert and not report:
        raise DqError("--alert compares a run with the history, so it cannot go with --no-report")
    try:
        with publishing_faults(settings, report):
            project = open_project(settings)
            suites = project.select(targets or [])
    except DqError as fault:
        if not (alert and settings.root.is_dir()):
            raise
        unchecked = _alerted(settings, RunResult([], [str(fault)]), targets or [])
        raise DqError("\n".join(unchecked.errors)) from None
    with showing_progress() as start:

        def announced() -> Iterator[SuiteFile]:
            for suite in suites:
                start(f"Checking {suite.id}")
                yield suite
            start("Publishing the report")

        result = check_tables(
            settings,
            announced(),
            partial(open_source, project),
            Run.by_hand(date.date() if date else None, is_full=full),
            problems=project.problems_of(targets or []),
            record=report,
        )
    if alert:
        result = _alerted(settings, result, targets or [])
    if output == "json":
        print_json(result)
    elif output == "junit":
        print(junit(result.tables, result.errors, Status(fail_on)))
    elif result.tables:
        terminal.show_results(result.tables)
    for news in result.news:
        say(terminal.safe(f"note: {news}"))
    if result.recorded:
        say_report(settings)
    for error in result.errors:
        say(f"error: {error}")
    if result.status is Status.WARN and fail_on == "warn":
        say("failing on a warning, as --fail-on asks")
        raise typer.Exit(Status.FAIL.exit_code)
    raise typer.Exit(result.status.exit_code)


def _alerted(settings: Settings, result: RunResult, targets: list[str]) -> RunResult:
    """The result, with whatever kept an alert from being sent among its errors."""
    from dq.alerts.command import alert

    faults = alert(settings, result, targets, _deliver)
    return replace(result, errors=list(dict.fromkeys([*result.errors, *faults])))


def _deliver(recipient: Recipient, message: "Message") -> None:
    with needing_airflow("`slack` and `email` use Airflow's connections; without it, use `url`"):
        from dq.airflow.alerts.hooks import deliver

        deliver(recipient, message)
