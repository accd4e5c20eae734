import datetime as dt
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from dq.cli.common import CheckName, Day, Target, say
from dq.model.durations import duration
from dq.model.errors import DqError
from dq.model.results import Run, now
from dq.model.wording import counted, hidden_columns
from dq.opening import open_source, open_suite
from dq.privacy.redacted import RedactedRows
from dq.project.settings import Settings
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
    from dq.cause.listing import read_bad_rows
    from dq.diffing import Differ
    from dq.engine.identity import Wanted
    from dq.engine.kinds import KINDS
    from dq.project.suites import read_suite
    from dq.report.export import replacing, write_rows
    from dq.run import memories
    from dq.surroundings import Surroundings

    settings, run = Settings.from_env(), Run.by_hand(date.date() if date else None)
    source, file = open_suite(settings, target)
    around, suite = Surroundings(settings, run.date), read_suite(file, run.date, KINDS)
    suite = replace(suite, memories=memories(around, suite, run))
    called = suite.check_called(check)
    wanted = Wanted(accepted, None if since is None else _moment(since))
    with ExitStack() as stack:
        # Through a file, so that a slow reader holds no lock, and a restart repeats no row.
        path = output or Path(stack.enter_context(TemporaryDirectory()), "rows.csv")
        with replacing(path) as draft:

            def write(found: RedactedRows) -> tuple[int, dict[str, str]]:
                return write_rows(draft, found.without_blanks()), found.hidden

            if called.compares:
                differ = Differ(around, partial(open_source, around.project), run)
                count, hidden = differ.bad_rows(suite, called, wanted, write)
            else:
                count, hidden = read_bad_rows(
                    around, source, suite, check, run, lambda found: write(found.export()), wanted
                )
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
