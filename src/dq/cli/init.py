import shlex
from pathlib import Path
from typing import Annotated

import typer

from dq.cli.common import say
from dq.model.errors import DqError
from dq.privacy.digests import own_secret
from dq.project.settings import Settings

_SOURCES = """\
# Each source has a folder of suites in expectations/. ${NAME} comes from the environment or .env.
#
# mine:
#   url: mysql://reader@127.0.0.1:3306/my_database
#   password: ${MINE_PASSWORD}
#
# local:
#   url: sqlite:///data.db
"""


def init(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Default: $GE_ROOT_DIR, or ./great_expectations."),
    ] = None,
) -> None:
    """Start a project. It changes no file that exists."""
    from dq.schema import as_file

    usual = Settings.from_env().root
    root = folder or usual
    files = {
        "sources.yml": _SOURCES,
        ".gitignore": "uncommitted/\n",
        "suite.schema.json": as_file(),
    }
    missing = {root / name: text for name, text in files.items() if not (root / name).exists()}
    try:
        for name in ("expectations", "plugins"):
            (root / name).mkdir(parents=True, exist_ok=True)
        for path, text in missing.items():
            path.write_text(text, encoding="utf-8")
        own_secret(root)
    except OSError as error:
        raise DqError(f"no project can be started in {root}: {error.strerror}") from None
    if root / "sources.yml" not in missing:
        say(f"There is a project in {root} already.")
        return
    say(f"Started a project in {root}. Next:")
    if root.resolve() != usual.resolve():
        say(f"  export GE_ROOT_DIR={shlex.quote(str(root.absolute()))}")
    say(f"  add your database to {root / 'sources.yml'}")
    say("  dq profile SOURCE\n  dq check")
