from pathlib import Path
from typing import Annotated

import typer

from dq.cli.common import say
from dq.model.wording import counted
from dq.opening import open_runner
from dq.report import terminal


def import_(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    source: Annotated[str, typer.Argument(metavar="SOURCE")],
) -> None:
    """Add checks from dbt's schema.yml or from SodaCL, and list what cannot be carried over."""
    from dq.importers import import_tests

    runner = open_runner()
    imported = import_tests(files, runner.project, runner.source(source))
    for path, checks in imported.written.items():
        print(terminal.safe(f"Wrote {path}: {counted(checks, 'new check')}"))
    for file in imported.passed_over:
        print(terminal.safe(f"Passed over: {file}"))
    for difference in imported.differences:
        print(terminal.safe(f"May differ: {difference}"))
    for left in imported.left:
        print(terminal.safe(f"Not carried over: {left}"))
    found = counted(imported.carried + len(imported.left), "test")
    print(
        f"Carried over {imported.carried} of {found}{'' if imported.written else '; nothing new'}"
    )
    if imported.written:
        say(f"\nRead the suites, then run: dq check {source}")
