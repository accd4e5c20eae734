"""`--dry-run`: the real work, on a copy of the project's files."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dq.privacy.digests import secret_path
from dq.project import accepted, renames, rules
from dq.project.folder import PLUGINS
from dq.runner import Runner

_READ = ("sources.yml", "expectations", accepted.FOLDER, rules.RULES, renames.NAME, PLUGINS)


@contextmanager
def on_a_copy(runner: Runner) -> Iterator[Runner]:
    """It reads the same sources and the same history."""
    root = runner.settings.root
    with tempfile.TemporaryDirectory() as folder:
        for path in filter(Path.exists, (*(root / name for name in _READ), secret_path(root))):
            copy = folder / path.relative_to(root)
            copy.parent.mkdir(exist_ok=True)
            (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)
        yield runner.in_folder(Path(folder))
