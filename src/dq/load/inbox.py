"""A folder in which files arrive. A file stays there until its load is over."""

import datetime as dt
import hashlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from dq.files.text import split_name, version_of
from dq.model.errors import DqError


@dataclass(frozen=True)
class Inbox:
    folder: Path
    quiet_seconds: float = 5

    def is_ready(self, name: str) -> bool:
        """Whether the file is there, and has not been written to lately."""
        path = self.folder / name
        try:
            # The sender's clock may be ahead of ours.
            return abs(time.time() - path.stat().st_mtime) >= self.quiet_seconds
        except FileNotFoundError:
            return False


@dataclass(frozen=True)
class Delivery:
    """One arrival of a file."""

    path: Path
    version: tuple[int, int, int] | None
    id: str
    """The same after a crash, and another if the same rows are sent again."""

    @classmethod
    def of(cls, path: Path) -> Self:
        version, written = version_of(path), path.stat().st_mtime
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(repr(written).encode())
        stamp = f"{dt.datetime.fromtimestamp(written, dt.UTC):%Y%m%d-%H%M%S}"
        return cls(path, version, f"{stamp}-{digest.hexdigest()[:12]}")

    def rejects(self, loaded: bool) -> Path:
        return self._place(loaded, ".rejects.csv")

    def has_archived(self, other: str) -> bool:
        """Whether the delivery with that id has left this one's inbox for its archive."""
        inbox = self.path.parent
        names = [
            path.name.replace(f".{other}", "")
            for path in (inbox / "archive").glob(f"*.{other}*")
            if not path.name.endswith(".rejects.csv")
        ]
        return any(not (inbox / name).exists() for name in names)

    def put_away(self, loaded: bool) -> Path | None:
        """Moves the file, unless the sender has put the next one in its place."""
        if version_of(self.path) != self.version:
            return None
        place = self._place(loaded)
        try:
            place.parent.mkdir(exist_ok=True)
            return self.path.rename(place)
        except OSError as error:
            state = "loaded" if loaded else "refused"
            cause = f"could not be moved to {place.parent}: {error.strerror}"
            raise DqError(f"{self.path.name} was {state}, but {cause}") from None

    def _place(self, loaded: bool, suffix: str = "") -> Path:
        stem, own = split_name(self.path)
        folder = "archive" if loaded else "refused"
        return self.path.parent / folder / f"{stem}.{self.id}{suffix or own}"
