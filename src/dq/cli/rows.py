import datetime as dt
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from dq.cli.common import CheckName, Day, Target, say
from dq.model.durations import duration
from dq.model.errors import DqError
from dq.model.results import now
from dq.model.wording import counted, hidden_columns
from dq.opening import open_runner
from dq.privacy.redacted import RedactedRows
from dq.report.export import replacing, write_rows
from dq.report.terminal import safe


def rows(
    target: Target,
    check: CheckName,
    accepted: Annotated[bool, typer.Option("--all", help="The accepted rows too.")] = False,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="First seen since then: 2h, or 2027-01-08T09:00 in UTC."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(help="A .csv or .jsonl file. Default: CSV on standard output.")
    ] = None,
    date: Day = None,
) -> None:
    """Write out a check's bad rows that are not accepted."""
    from dq.checks.base.identity import Wanted

    runner = open_runner(date)
    suite = runner.suite(runner.project.select_one(target))
    wanted = Wanted(accepted, None if since is None else _moment(since))
    with ExitStack() as stack:
        # Through a file, so that a slow reader holds no lock, and a restart repeats no row.
        path = output or Path(stack.enter_context(TemporaryDirectory()), "rows.csv")
        with replacing(path) as draft:

            def write(found: RedactedRows) -> tuple[int, dict[str, str]]:
                return write_rows(draft, found.without_blanks()), found.hidden

            count, hidden = runner.bad_rows(suite, check, wanted, write)
        if not output:
            _print(path)
    for line in hidden_columns(hidden):
        say(safe(line))
    say(counted(count, "bad row") + (f" written to {output}" if output else ""))


def _moment(written: str) -> dt.datetime:
    with suppress(ValueError, OverflowError):
        return now() - duration(written)
    with suppress(ValueError):
        moment = dt.datetime.fromisoformat(written.removesuffix(" UTC"))
        return moment if moment.tzinfo else moment.replace(tzinfo=dt.UTC)
    raise DqError(f"--since takes a time such as 2h or 2027-01-08T09:00, and not {written!r}")


def _print(path: Path) -> None:
    with path.open(encoding="utf-8-sig", newline="") as lines:
        for line in lines:
            sys.stdout.write(safe(line.rstrip("\r\n")) + "\n" if sys.stdout.isatty() else line)
