"""The `dq` command. Each command imports what it needs, so that `dq --help` is quick."""

import atexit
import gc
import sys

import typer

from dq.cli import check, history, init, lint, load, profile
from dq.cli.common import say
from dq.model.errors import DqError
from dq.project.env_file import load_env

app = typer.Typer(
    help="Checks the quality of your data. It reads the project in $GE_ROOT_DIR "
    "(default ./great_expectations), and .env if there is one.",
    epilog="Exits 0 for pass or warn, 1 for bad data, and 2 when something could not be done.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (init.init, profile.profile, lint.lint, check.check, history.history, load.load):
    app.command()(command)


def main() -> None:
    # Searching GX's modules for garbage, as they load and again at exit, would take a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        load_env()
        app()
    except DqError as error:
        say(f"error: {error}")
        sys.exit(2)
    except Exception:
        # Python would exit with 1, which here means bad data.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
