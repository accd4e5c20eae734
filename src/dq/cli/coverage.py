import csv
import math
import sys
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from dq.cli.common import Format, say
from dq.model.exact_json import to_json
from dq.model.spreadsheets import inert
from dq.model.wording import counted
from dq.opening import open_runner
from dq.report.terminal import safe


def coverage(
    source: Annotated[str | None, typer.Argument(help="Default: all.")] = None,
    output: Annotated[Literal[Format, "csv"], typer.Option("--format")] = "text",
    fail_under: Annotated[
        float, typer.Option(min=0, max=100, help="Exit 1 below this percentage of columns.")
    ] = 0,
) -> None:
    """List the tables and columns that no check reads."""
    from dq.coverage import coverage, percent

    runner = open_runner()
    names = [source] if source else [each.name for each in runner.project.checked_sources]
    tables = [table for name in names for table in coverage(runner, name)]
    # Rounded down, so that 100 means all.
    share = math.floor(10 * percent(tables)) / 10
    if output == "json":
        print(to_json({"percent": share, "tables": [asdict(table) for table in tables]}))
    elif output == "csv":
        rows = csv.writer(sys.stdout, lineterminator="\n")
        rows.writerow(["source", "table", "column", "checked"])
        for table in tables:
            for column in (*table.checked, *table.unchecked):
                checked = "yes" if column in table.checked else "no"
                rows.writerow(map(inert, [table.source, table.table, column, checked]))
    else:
        for table in tables:
            if table.unchecked:
                lacks = ", ".join(table.unchecked) if table.has_suite else "no suite"
                print(safe(f"{table.source}.{table.table}: {lacks}"))
    say(f"Checks read {share:g}% of the columns of {counted(len(tables), 'table')}.")
    raise typer.Exit(1 if percent(tables) < fail_under else 0)
