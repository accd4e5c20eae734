from typing import Annotated

import typer

from dq.cli.common import say, showing_progress
from dq.opening import open_runner
from dq.report.terminal import safe


def rename(
    target: Annotated[str, typer.Argument(metavar="SOURCE.TABLE[.COLUMN]")],
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
) -> None:
    """After a migration, carry checks, accepted rows and history over to the new name."""
    from dq import rename as workflow

    with showing_progress() as start:
        start(f"Renaming {target}")
        renamed = workflow.rename(open_runner(), target, new_name)
    print("\n".join(map(safe, renamed.changes)))
    for each in renamed.left:
        say(safe(f"warning: {each}"))
    say("\nCommit these files together. Any other history follows at its next run.")
