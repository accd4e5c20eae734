from pathlib import Path
from typing import Annotated

import typer

from dq.cli.common import Day, Format, say_report
from dq.load import Mode
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.opening import open_runner
from dq.report import terminal


def load(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV or JSON Lines.")],
    target: Annotated[str, typer.Argument(metavar="SOURCE.TABLE")],
    mode: Annotated[
        Mode, typer.Option(help="Replace all rows, or add and update rows by key.")
    ] = Mode.REPLACE,
    date: Day = None,
    output: Annotated[Format, typer.Option("--format")] = "text",
) -> None:
    """Load a file into a table, if the table would then pass its suite."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    from dq.load.workflow import load_file

    name, _, table = target.partition(".")
    if not table:
        raise DqError(f"write the table as SOURCE.TABLE, not {target!r}")
    if not file.exists():
        raise DqError(f"there is no file {file}")
    runner = open_runner(date)
    source = runner.source(name)
    console = terminal.console(stderr=True)
    columns = "{task.description:26}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:

        def show(step: str, done: float | None) -> None:
            if not bar.tasks or bar.tasks[-1].description != step:
                for task in bar.tasks:
                    bar.update(task.id, total=1, completed=1)
                bar.add_task(step, total=None if done is None else 1)
            bar.update(bar.tasks[-1].id, completed=done)

        load = load_file(runner, source, table, file, mode=mode, progress=show)
    if output == "json":
        counts = {key: getattr(load, key) for key in ("rows_read", "rows_loaded", "rows_rejected")}
        outcome = {"status": load.result.status, "loaded": load.loaded, **counts}
        rejects = load.rejects and str(load.rejects)
        print(to_json({**outcome, "rejects": rejects, "tables": [load.result]}))
    else:
        terminal.show_results([load.result])
        print(f"\n{load.headline()}")
    if load.unpublished:
        raise DqError(f"the result was not published: {load.unpublished}")
    if not load.result.error:
        say_report(runner.settings)
    raise typer.Exit(load.result.status.exit_code)
