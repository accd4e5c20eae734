from typing import TYPE_CHECKING, Annotated

import typer

from dq.cli.common import say, showing_progress
from dq.model import progress
from dq.model.wording import counted, restarted
from dq.opening import open_runner
from dq.report import terminal

if TYPE_CHECKING:
    from dq.profile import Failed, Profiled, Updated


def profile(
    target: Annotated[str, typer.Argument(metavar="SOURCE[.TABLE]")],
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="[TABLE.]COLUMN", help="Leave this column out. Can be repeated."),
    ] = None,
    not_null: Annotated[
        list[str] | None,
        typer.Option(metavar="[TABLE.]COLUMN", help="Require a value in it. Can be repeated."),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Take new and dropped columns into the suites.")
    ] = False,
) -> None:
    """Write suites from a source's schema and data. Where there is one, show what it lacks."""
    from dq import profile as profiler

    name, dot, table = target.partition(".")
    chosen = (table if dot else None, exclude or [], not_null or [])
    profiling, outcomes = profiler.profile(open_runner(), name, *chosen, _tell, update), []

    def next_outcome() -> "Profiled | Updated | Failed | None":
        # The line makes way for what is printed about each table.
        with showing_progress() as start:
            start(f"Profiling {name}")
            return next(profiling, None)

    while outcome := next_outcome():
        outcomes.append(outcome)
        if isinstance(outcome, profiler.Failed):
            say(terminal.safe(f"error: {name}.{outcome.table} was not profiled: {outcome.error}"))
        elif isinstance(outcome, profiler.Updated):
            _show_update(name, outcome)
        else:
            _show(name, outcome)
    _show_wrong(name, [each for each in outcomes if not isinstance(each, profiler.Failed)])
    wrote = any(isinstance(each, profiler.Profiled) and not each.additions for each in outcomes)
    if wrote or any(isinstance(each, profiler.Updated) and each.done for each in outcomes):
        say(f"\nRead the suites, then run: dq check {name}")
    elif update:
        say("No suite was changed.")
    raise typer.Exit(2 if any(isinstance(each, profiler.Failed) for each in outcomes) else 0)


def _tell(table: str, read: int, rows: int) -> None:
    if not read:
        step = "step 1 of 3, counting the rows"
    elif read < rows:
        step = f"step 2 of 3, read {read:,} of {counted(rows, 'row')}"
    else:
        step = "step 3 of 3, trying keys and references"
    progress.tell(f"{table}, {step}")


def _show_wrong(source: str, outcomes: "list[Profiled | Updated]") -> None:
    found = [(each.table, wrong) for each in outcomes for wrong in each.wrong]
    if found:
        print("\nWrong already, the worst first:")
    for table, wrong in sorted(found, key=lambda pair: pair[1].rank):
        print(terminal.safe(f"  {source}.{table} › {wrong}"), flush=True)  # noqa: RUF001


def _show_update(source: str, updated: "Updated") -> None:
    if updated.done:
        lines = [f"Updated {updated.path}:", *(f"  {change}" for change in updated.done)]
        print("\n".join(map(terminal.safe, lines)), flush=True)
    for problem in updated.left:
        say(terminal.safe(f"warning: {source}.{updated.table}: {problem}"))


def _show(source: str, profiled: "Profiled") -> None:
    draft, additions, path = profiled.draft, profiled.additions, terminal.safe(profiled.path)
    if additions is None:
        guesses = sum(check.is_guess for check in draft.checks)
        checks = f"{counted(len(draft.checks), 'check')} ({guesses} guessed)"
        print(f"Wrote {path}: {checks} from {counted(draft.rows, 'row')}", flush=True)
    elif additions.proposals or additions.sensitive:
        print(f"Kept {path}. Profiling would add:\n\n{additions.as_yaml().strip()}\n", flush=True)
    else:
        print(f"Kept {path}: nothing to add", flush=True)
    if profiled.restarts:
        say(terminal.safe(f"note: {source}.{profiled.table}: {restarted(profiled.restarts)}"))
    for problem in draft.problems:
        say(terminal.safe(f"warning: {source}.{profiled.table}: {problem}"))
