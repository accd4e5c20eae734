"""What the commands share."""

import datetime as dt
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from dq.model import progress
from dq.model.exact_json import to_json
from dq.model.row_ids import SECRET
from dq.privacy.digests import secret_path
from dq.privacy.redacted import RunResult
from dq.project.settings import Settings
from dq.report import terminal

Day = Annotated[
    dt.datetime | None,
    typer.Option(formats=["%Y-%m-%d"], help="What {{ ds }} stands for. Default: today, in UTC."),
]
Target = Annotated[str, typer.Argument(metavar="SOURCE.TABLE")]
CheckName = Annotated[str, typer.Option("--check", help="Its name, or its title as printed.")]
Format = Literal["text", "json"]


@contextmanager
def showing_progress() -> Iterator[Callable[[str], None]]:
    """On a terminal. It gives a function that names the job, to which each step is then added."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.table import Column

    console = terminal.console(stderr=True)
    # Only the text gives way on a narrow terminal.
    text = TextColumn(
        "{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)
    )
    columns = SpinnerColumn(), TimeElapsedColumn(), text
    line = Progress(*columns, console=console, transient=True, expand=True)
    task, job = line.add_task(""), ""

    def show(step: str) -> None:
        line.update(task, description=terminal.safe(": ".join(filter(None, (job, step)))))

    def start(name: str) -> None:
        nonlocal job
        job = name
        show("")

    with line, progress.heard_by(show):
        yield start


def print_json(result: RunResult) -> None:
    print(to_json({"status": result.status, "tables": result.tables, "errors": result.errors}))


def say_report(settings: Settings) -> None:
    if settings.local_site:
        page = settings.site_dir.absolute() / "index.html"
        # From the working folder, a container's path is also the host's.
        with suppress(ValueError):
            page = page.relative_to(Path.cwd())
        say(f"\nReport: {page}")


def say_secret(settings: Settings, accepted: Path) -> None:
    if not settings.digest_secret and accepted.is_file() and SECRET in accepted.read_text("utf-8"):
        say(
            f"It hides sensitive values with the secret in {secret_path(settings.root)}. "
            "Keep that out of git, and set DQ_DIGEST_SECRET to it wherever else the checks run."
        )


def say(message: str) -> None:
    print(message, file=sys.stderr)
