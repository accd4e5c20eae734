from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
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
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what it would do, and write nothing.")
    ] = False,
) -> None:
    """Write suites from a source's schema and data. Where there is one, show what it lacks."""
    from dq import profile as profiler
    from dq.db.connecting import keeping_connections
    from dq.profile.dry_run import on_a_copy

    name, dot, table = target.partition(".")
    chosen, own = (table if dot else None, exclude or [], not_null or []), open_runner()
    with on_a_copy(own) if dry_run else nullcontext(own) as runner, keeping_connections():
        printer = _Printer(name, dry_run, runner.settings.root, own.settings.root)
        profiling, outcomes = profiler.profile(runner, name, *chosen, _tell, update), []

        def next_outcome() -> "Profiled | Updated | Failed | None":
            # The line makes way for what is printed about each table.
            with showing_progress() as start:
                start(f"Profiling {name}")
                return next(profiling, None)

        while outcome := next_outcome():
            outcomes.append(outcome)
            if isinstance(outcome, profiler.Failed):
                say(printer.line("error", outcome.table, f" was not profiled: {outcome.error}"))
            elif isinstance(outcome, profiler.Updated):
                printer.show_update(outcome)
            else:
                printer.show(outcome)
    _show_wrong(name, [each for each in outcomes if not isinstance(each, profiler.Failed)])
    wrote = any(isinstance(each, profiler.Profiled) and not each.additions for each in outcomes)
    wrote |= any(isinstance(each, profiler.Updated) and each.done for each in outcomes)
    if wrote and not dry_run:
        if any(each.wrong for each in outcomes if not isinstance(each, profiler.Failed)):
            say("Where a suite says `accepted`, those rows are excused, and only new ones fail.")
        say(f"\nRead the suites, then run: dq check {name}")
    elif update or dry_run:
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


@dataclass(frozen=True)
class _Printer:
    source: str
    is_dry_run: bool
    folder: Path
    """In which the files are written."""
    root: Path
    """In which the user has them."""

    def show_update(self, updated: "Updated") -> None:
        if updated.done:
            verb = "Would update" if self.is_dry_run else "Updated"
            lines = [f"{verb} {updated.path}:", *(f"  {change}" for change in updated.done)]
            print("\n".join(map(self._safe, lines)), flush=True)
        for problem in updated.left:
            say(self.line("warning", updated.table, f": {problem}"))

    def show(self, profiled: "Profiled") -> None:
        draft, additions, path = profiled.draft, profiled.additions, self._safe(profiled.path)
        if additions is None:
            guesses = sum(check.is_guess for check in draft.checks)
            checks = f"{counted(len(draft.checks), 'check')} ({guesses} guessed)"
            verb = "Would write" if self.is_dry_run else "Wrote"
            print(f"{verb} {path}: {checks} from {counted(draft.rows, 'row')}", flush=True)
        elif additions.proposals or additions.sensitive:
            print(
                f"Kept {path}. Profiling would add:\n\n{additions.as_yaml().strip()}\n", flush=True
            )
        else:
            print(f"Kept {path}: nothing to add", flush=True)
        if profiled.restarts:
            say(self.line("note", profiled.table, f": {restarted(profiled.restarts)}"))
        for problem in draft.problems:
            say(self.line("warning", profiled.table, f": {problem}"))

    def line(self, label: str, table: str, words: str) -> str:
        return self._safe(f"{label}: {self.source}.{table}{words}")

    def _safe(self, text: object) -> str:
        return terminal.safe(str(text).replace(str(self.folder), str(self.root)))
