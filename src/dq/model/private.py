"""Files and folders that only their user may open."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path


def private_folder(path: Path) -> None:
    if not path.is_dir():
        _make_parents(path)
        path.mkdir(mode=0o700, exist_ok=True)
        _hand_over(path)
    _close(path)


def private_file(path: Path) -> None:
    """Makes it, empty, if it is not there."""
    if not path.exists():
        _make_parents(path)
        path.touch(mode=0o600)
        _hand_over(path)
    _close(path)


def write_private(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
    _make_parents(path)
    descriptor, name = tempfile.mkstemp(prefix=".", dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        _hand_over(draft)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def _make_parents(path: Path) -> None:
    if not path.parent.is_dir():
        private_folder(path.parent)


def _hand_over(path: Path) -> None:
    """What root makes in the stack's folders must stay open to the stack's own user."""
    owner = path.parent.stat()
    if path.stat().st_uid == 0 != owner.st_uid:
        with suppress(PermissionError):
            os.chown(path, owner.st_uid, owner.st_gid)


def _close(path: Path) -> None:
    if (mode := path.stat().st_mode) & 0o077:
        # Only its owner can, and will at their next run.
        with suppress(PermissionError):
            path.chmod(mode & 0o700)
