import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from dq.cli.common import Format, showing_progress
from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.preflight import Outcome, Script
from dq.opening import open_runner


def preflight(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="SQL, in order. - is standard input.")
    ],
    source: Annotated[str, typer.Argument(metavar="SOURCE")],
    output: Annotated[Literal[Format, "junit"], typer.Option("--format")] = "text",
) -> None:
    """Say which rows will stop a migration, or be changed by it. It only reads."""
    from dq import preflight as workflow
    from dq.report.preflight import show_steps, steps_as_junit

    scripts = list(map(_read, files))
    with showing_progress() as start:
        start(f"Asking {source}")
        steps = workflow.preflight(open_runner(), source, scripts)
    if not steps:
        raise DqError(f"found no statement in {', '.join(script.name for script in scripts)}")
    outcome = Outcome.worst(step.outcome for step in steps)
    if output == "json":
        print(to_json({"outcome": outcome, "statements": steps}))
    elif output == "junit":
        print(steps_as_junit(steps))
    else:
        show_steps(steps)
    raise typer.Exit(outcome.exit_code)


def _read(path: Path) -> Script:
    name = "stdin" if str(path) == "-" else str(path)
    try:
        content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        return Script(name, content.decode("utf-8-sig"))
    except OSError as error:
        raise DqError(f"{name} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise DqError(f"{name} is not UTF-8 text; save it as UTF-8") from None
