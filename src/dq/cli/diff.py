from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from dq.cli.common import Format, print_json, say, showing_progress
from dq.model.errors import DqError
from dq.model.marks import is_pattern
from dq.model.names import SuiteId
from dq.model.stopping import stoppable
from dq.model.wording import counted, listed
from dq.opening import open_runner
from dq.privacy.redacted import RedactedRows, RunResult, unchecked
from dq.report import terminal
from dq.report.export import replacing, write_rows

if TYPE_CHECKING:
    from dq.runner import Runner

Names = list[str] | None


def diff(
    original: Annotated[
        str, typer.Argument(metavar="SOURCE[.TABLE]", help="Or a pattern, as in 'shop.sales_*'.")
    ],
    copy: Annotated[str, typer.Argument(metavar="SOURCE[.TABLE]", help="Its copy.")],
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
    mapped: Annotated[
        Names, typer.Option("--map", metavar="OURS=THEIRS", help="A column's name in the copy.")
    ] = None,
    lag: Annotated[str, typer.Option(help="How long the copy may take to catch up.")] = "2s",
    output_format: Annotated[Format, typer.Option("--format")] = "text",
    output: Annotated[
        Path | None, typer.Option(help="Write all differences to this .csv or .jsonl file.")
    ] = None,
) -> None:
    """Compare a table or a whole database with its copy, row by row."""
    runner = open_runner()
    arguments = {
        "to": copy,
        "key": _split(key),
        "columns": _split(columns),
        "ignore": _split(ignore),
        "to_where": to_where,
        "tolerance": _pairs(tolerance, "--tolerance takes a column and its tolerance", "0.01"),
        "map": _pairs(mapped, "--map takes a column and its name in the copy", "amount"),
        "lag": lag,
    }
    (source, _, ours), (other, _, theirs) = original.partition("."), copy.partition(".")
    if theirs and not ours:
        raise DqError(f"name a table of {source} too, or compare with all of {other}")
    if theirs in {"", ours} and (not ours or is_pattern(ours)):
        of_one = {**arguments, "to": None, "lag": None, "where": where, "output": output}
        if given := next((name for name, value in of_one.items() if value), None):
            raise DqError(f"--{given.replace('_', '-')} is for one table; name it")
        _diff_all(runner, source, other, ours or "*", lag, output_format)
    if is_pattern(ours) and is_pattern(theirs):
        raise DqError(f"tables are paired by name, so give only the copy's source: {other}")
    arguments["to"] = copy = f"{other}.{theirs or ours}"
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


def _diff_all(
    runner: "Runner", original: str, copy: str, pattern: str, lag: str, output_format: Format
) -> NoReturn:
    from dq.db.connecting import keeping_connections
    from dq.engine.whole_diff import diff_all, tables_of

    with showing_progress() as start, keeping_connections():
        start(f"Comparing {original} with {copy}")
        tables = tables_of(runner, original, copy, pattern)
        result = RunResult([], [])
        try:
            with stoppable():
                result.tables.extend(diff_all(runner, original, copy, tables, {"lag": lag}))
        except KeyboardInterrupt:
            left = [pair.name for pair in tables.pairs[len(result.tables) :]]
            stopped = f"it was stopped, with {counted(len(left), 'table')} still to compare"
            result.tables.extend(unchecked(SuiteId(original, n), runner.run, stopped) for n in left)
            result.errors.append(stopped)
    if output_format == "json":
        print_json(result)
    else:
        terminal.show_comparisons(result.tables)
    for error in result.errors:
        say(f"error: {error}")
    if tables.ignored:
        say(terminal.safe(f"note: left out, as {original} ignores them: {listed(tables.ignored)}"))
    raise typer.Exit(result.status.exit_code)


def _write(path: Path, differences: RedactedRows) -> None:
    write_rows(path, differences.without_blanks())


def _split(given: Names) -> list[str]:
    return [name.strip() for names in given or [] for name in names.split(",")]


def _pairs(given: Names, rule: str, example: str) -> dict[str, str]:
    parts = [written.rpartition("=") for written in _split(given)]
    if not all(column and value for column, _, value in parts):
        raise DqError(f"{rule}, as in total={example}")
    return {column.strip(): value.strip() for column, _, value in parts}
