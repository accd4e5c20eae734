from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from dq.cli.common import Format, print_json, say, showing_progress
from dq.model.errors import DqError
from dq.model.wording import counted
from dq.opening import open_runner
from dq.privacy.redacted import RedactedRows, RunResult
from dq.report import terminal
from dq.report.export import replacing, write_rows

Names = list[str] | None


def diff(
    original: Annotated[str, typer.Argument(metavar="SOURCE.TABLE", help="The table.")],
    copy: Annotated[str, typer.Argument(metavar="SOURCE.TABLE", help="Its copy.")],
    key: Annotated[
        Names, typer.Option(metavar="A,B", help="They match rows. Default: the primary key.")
    ] = None,
    columns: Annotated[
        Names, typer.Option(metavar="A,B", help="Compare only these columns.")
    ] = None,
    ignore: Annotated[
        Names, typer.Option(metavar="A,B", help="Compare all columns but these.")
    ] = None,
    where: Annotated[str | None, typer.Option(help="Compare only these rows, in SQL.")] = None,
    to_where: Annotated[
        str | None, typer.Option(help="The same for the copy, if it differs.")
    ] = None,
    tolerance: Annotated[
        Names, typer.Option(metavar="A=N", help="As in total=0.01,sold_at=1s.")
    ] = None,
    lag: Annotated[str, typer.Option(help="How long the copy may take to catch up.")] = "2s",
    output_format: Annotated[Format, typer.Option("--format")] = "text",
    output: Annotated[
        Path | None, typer.Option(help="Write all differences to this .csv or .jsonl file.")
    ] = None,
) -> None:
    """Compare a table with its copy, row by row."""
    runner = open_runner()
    arguments = {
        "to": copy,
        "key": _split(key),
        "columns": _split(columns),
        "ignore": _split(ignore),
        "to_where": to_where,
        "tolerance": dict(map(_named_tolerance, _split(tolerance))),
        "lag": lag,
    }
    with replacing(output) if output else nullcontext() as draft:
        with showing_progress() as start:
            start(f"Comparing {original} with {copy}")
            table = runner.diff(
                original, arguments, where, partial(_write, draft) if draft else None
            )
        result, (check,) = RunResult([table], []), table.checks
        if output_format == "json":
            print_json(result)
        else:
            terminal.show_comparison(table, check)
        # From within, so that no part of the differences takes the place of a file.
        if check.error:
            raise typer.Exit(result.status.exit_code)
    if output:
        say(f"{counted(check.unexpected_count or 0, 'row')} written to {output}")
    raise typer.Exit(result.status.exit_code)


def _write(path: Path, differences: RedactedRows) -> None:
    write_rows(path, differences.without_blanks())


def _split(given: Names) -> list[str]:
    return [name.strip() for names in given or [] for name in names.split(",")]


def _named_tolerance(written: str) -> tuple[str, str]:
    column, _, tolerance = written.rpartition("=")
    if not column:
        raise DqError(f"--tolerance takes a column and its tolerance, as in total={written}")
    return column.strip(), tolerance.strip()
