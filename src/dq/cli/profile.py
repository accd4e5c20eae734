from typing import TYPE_CHECKING, Annotated

import typer

from dq.cli.common import say
from dq.model.wording import counted, restarted
from dq.opening import open_project, open_source
from dq.project.settings import Settings
from dq.report import terminal

if TYPE_CHECKING:
    from dq.profile import Profiled, Updated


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
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    from dq import profile as profiler

    project = open_project(Settings.from_env())
    name, dot, table = target.partition(".")
    source = open_source(project, name)
    console = terminal.console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("")

    def show_progress(table: str, read: int, rows: int) -> None:
        if not read:
            bar.reset(task, description=escape(terminal.safe(table)))
            bar.start()
        bar.update(task, completed=read, total=rows)

    outcomes = []
    try:
        chosen = (table if dot else None, exclude or [], not_null or [])
        for outcome in profiler.profile(project, source, *chosen, show_progress, update):
            bar.stop()
            outcomes.append(outcome)
            if isinstance(outcome, profiler.Failed):
                say(
                    terminal.safe(
                        f"error: {name}.{outcome.table} was not profiled: {outcome.error}"
                    )
                )
            elif isinstance(outcome, profiler.Updated):
                _show_update(name, outcome)
            else:
                _show(name, outcome)
    finally:
        bar.stop()
    wrote = any(isinstance(each, profiler.Profiled) and not each.additions for each in outcomes)
    if wrote or any(isinstance(each, profiler.Updated) and each.done for each in outcomes):
        say(f"\nRead the suites, then run: dq check {name}")
    elif update:
        say("No suite was changed.")
    raise typer.Exit(2 if any(isinstance(each, profiler.Failed) for each in outcomes) else 0)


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
