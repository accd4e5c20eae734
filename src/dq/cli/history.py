from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dq.cli.common import Format, say
from dq.model.errors import DqError, did_you_mean
from dq.model.exact_json import to_json
from dq.opening import new_runner
from dq.report import terminal

if TYPE_CHECKING:
    from dq.runner import Runner


def history(
    target: Annotated[str | None, typer.Argument(metavar="[SOURCE[.TABLE]]")] = None,
    run: Annotated[str | None, typer.Option(help="Show this run's results in full.")] = None,
    limit: Annotated[
        int, typer.Option(min=1, max=1_000_000, help="How many results to list.")
    ] = 20,
    output: Annotated[Literal[Format, "prometheus"], typer.Option("--format")] = "text",
) -> None:
    """Show past results, the newest first, or how the tables stand now for Prometheus."""
    from dq.privacy.redaction import redact

    runner = new_runner()
    if output == "prometheus":
        if run:
            raise DqError(
                "--format prometheus tells how the tables stand now, so it takes no --run"
            )
        print(_metrics(runner, target), end="")
        return
    with runner.history.open() as stored:
        known = {str(suite): suite for suite in stored.suites()}
        chosen = [suite for name, suite in known.items() if target in {name, suite.source}]
        if target and not chosen:
            raise DqError(f"the history holds nothing of {target!r}{did_you_mean(target, known)}")
        results = stored.results(chosen or None, run_id=run, limit=None if run else limit)
    # A column may have been marked since the last recorded run.
    privacy = runner.privacy
    privacy.recall()
    results = [redact(each, privacy.policy_of_result(each)) for each in results]
    if run and not results:
        raise DqError(f"the history holds no result of the run {run!r}")
    if output == "json":
        print(to_json({"tables": results}))
    elif run:
        terminal.show_results(sorted(results, key=lambda result: (result.id, result.attempt)))
    elif results:
        terminal.show_history(results)
    else:
        say("Nothing has been checked yet.")


def _metrics(runner: "Runner", target: str | None) -> str:
    from dq.report.metrics import metrics
    from dq.report.table_state import faults_of, table_states

    runner.project.assert_exists()
    with runner.history.open() as stored:
        tables = table_states(stored, runner.project)
    chosen = [each for each in tables if target in {None, str(each.suite), each.suite.source}]
    if target and not chosen:
        known = [str(each.suite) for each in tables]
        raise DqError(f"no source or suite is named {target!r}{did_you_mean(target, known)}")
    return metrics(chosen, faults_of(runner.project, tables))
