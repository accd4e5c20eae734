"""The `dq` command. Each command imports what it needs, so that `dq --help` is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated, Any

import typer

from dq.cli import (
    accept,
    check,
    coverage,
    diff,
    history,
    import_,
    init,
    lint,
    load,
    preflight,
    profile,
    rename,
    rows,
    why,
)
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
for command in (
    init.init,
    profile.profile,
    lint.lint,
    check.check,
    diff.diff,
    coverage.coverage,
    rows.rows,
    why.why,
    accept.accept,
    history.history,
    load.load,
    preflight.preflight,
    rename.rename,
):
    app.command()(command)
app.command("import")(import_.import_)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"dq {version('dq-stack')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    from dq.engine.gx_import import note_alone

    note_alone()


class _Output(io.FileIO):
    """A reader that leaves early, as `head` or a closed terminal does, changes nothing."""

    def __init__(self, number: int) -> None:
        super().__init__(number, "w", closefd=False)
        self._when_gone = OSError if self.isatty() else BrokenPipeError

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except self._when_gone:
            return memoryview(data).nbytes


def _text_output(number: int, errors: str) -> io.TextIOWrapper:
    stream = io.BufferedWriter(_Output(number))
    return io.TextIOWrapper(stream, "utf-8", errors, line_buffering=True)


def _run() -> None:
    load_env()
    app()


# CPython maps 16 kB for more frames whenever a call crosses the end of the last, and unmaps it on
# the return: 48,000 times for 300 tables. Behind one huge frame, it leaves room for all others.
_run.__code__ = _run.__code__.replace(co_stacksize=2**15)


def main() -> None:
    # Searching GX's modules for garbage, as they load and again at exit, would take a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.stdout, sys.stderr = _text_output(1, "strict"), _text_output(2, "backslashreplace")
    try:
        _run()
    except DqError as error:
        say(f"error: {error}")
        sys.exit(2)
    except Exception:
        # Python would exit with 1, which here means bad data.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
