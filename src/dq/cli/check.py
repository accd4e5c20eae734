from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from dq.cli.common import Day, Format, print_json, say, say_report, showing_progress
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.results import Status
from dq.model.stopping import stoppable
from dq.opening import needing_airflow, new_runner
from dq.privacy.redacted import RunResult
from dq.project.folder import SuiteFile
from dq.project.routes import Recipient
from dq.report import terminal
from dq.report.explanation import explained
from dq.report.junit import junit

if TYPE_CHECKING:
    from dq.alerts.message import Message
    from dq.runner import Runner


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
    explain: Annotated[
        bool, typer.Option("--explain", help="Print the SQL and its cost, and check nothing.")
    ] = False,
    schema_only: Annotated[
        bool,
        typer.Option("--schema-only", help="Judge the schema and try the SQL. Read no rows."),
    ] = False,
) -> None:
    """Check tables against their suites."""
    runner, targets = new_runner(date, is_full=full), targets or []
    if explain:
        if alert or output == "junit":
            raise DqError("--explain checks nothing, so it takes no --alert and no --format junit")
        _explain(runner, targets, output)
    if schema_only and alert:
        raise DqError("--schema-only records nothing, so it takes no --alert")
    report &= not schema_only
    if alert and not report:
        raise DqError("--alert compares a run with the history, so it cannot go with --no-report")
    try:
        with runner.recording_faults() if report else nullcontext():
            runner.project.assert_usable()
            suites = runner.project.select(targets)
    except DqError as fault:
        if not (alert and runner.settings.root.is_dir()):
            raise
        unchecked = _alerted(runner, RunResult([], [str(fault)]), targets)
        raise DqError("\n".join(unchecked.errors)) from None
    with showing_progress() as start:
        problems = runner.project.problems_of(targets)
        if schema_only:
            result = _schemas(runner, _announced(suites, start, "Checking"), problems)
        else:
            start("Checking")
            result = _checked(runner, suites, problems, report)
    if alert:
        result = _alerted(runner, result, targets)
    if output == "json":
        print_json(result)
    elif output == "junit":
        print(junit(result.tables, result.errors, Status(fail_on)))
    elif result.tables:
        terminal.show_results(result.tables)
    for news in result.news:
        say(terminal.safe(f"note: {news}"))
    if result.recorded:
        say_report(runner.settings)
    for error in result.errors:
        say(f"error: {error}")
    if result.status is Status.WARN and fail_on == "warn":
        say("failing on a warning, as --fail-on asks")
        raise typer.Exit(Status.FAIL.exit_code)
    raise typer.Exit(result.status.exit_code)


def _checked(
    runner: "Runner", suites: list[SuiteFile], problems: Iterable[DqError], record: bool
) -> RunResult:
    """A run that is told to stop, as at its job's time limit, still has a result."""
    from dq.checking import Stopped, check_all

    try:
        with stoppable():
            return check_all(runner, suites, problems, record=record, may_fork=True)
    except Stopped as stopped:
        return stopped.result


def _announced(
    suites: list[SuiteFile], start: Callable[[str], None], doing: str
) -> Iterator[SuiteFile]:
    for number, suite in enumerate(suites, 1):
        start(f"{doing} {suite.id} ({number} of {len(suites)})")
        yield suite


def _schemas(
    runner: "Runner", suites: Iterator[SuiteFile], problems: Iterable[DqError]
) -> RunResult:
    tables, news = [], []
    for suite in suites:
        if runner.project.source(suite.source).path:
            news.append(f"{suite.id} is a file, and has no schema")
        else:
            tables.append(runner.check_schema(suite))
    errors = list(map(str, problems)) or ([] if tables else ["there is no schema to check"])
    return RunResult(tables, errors, news=news)


def _explain(runner: "Runner", targets: list[str], output: str) -> NoReturn:
    runner.project.assert_usable()
    with showing_progress() as start:
        suites = _announced(runner.project.select(targets), start, "Explaining")
        tables = list(map(runner.explain, suites))
    errors = [str(problem) for problem in runner.project.problems_of(targets)]
    if output == "json":
        print(to_json({"tables": tables, "errors": errors}))
    else:
        print("\n".join(explained(tables)))
    errors += [f"{t.source}.{t.suite}: {error}" for t in tables for error in t.errors]
    for error in errors:
        say(terminal.safe(f"error: {error}"))
    raise typer.Exit(Status.ERROR.exit_code if errors else 0)


def _alerted(runner: "Runner", result: RunResult, targets: list[str]) -> RunResult:
    """The result, with whatever kept an alert from being sent among its errors."""
    from dq.alerts.command import alert

    faults = alert(runner, result, targets, _deliver)
    return replace(result, errors=list(dict.fromkeys([*result.errors, *faults])))


def _deliver(recipient: Recipient, message: "Message") -> None:
    with needing_airflow("`slack` and `email` use Airflow's connections; without it, use `url`"):
        from dq.airflow.alerts.hooks import deliver

        deliver(recipient, message)
