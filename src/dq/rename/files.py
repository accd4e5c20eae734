"""Changes to several of the project's files, which all take effect or none does."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from dq.model.errors import DqError, FileError
from dq.profile.editing import Editor
from dq.rename.spelling import Edit


@dataclass
class Files:
    before: dict[Path, bytes | None] = field(default_factory=dict)
    """What each held that has been touched, and None if it was not there."""

    def keep(self, path: Path) -> None:
        """Before anything else writes it."""
        self.before.setdefault(path, path.read_bytes() if path.exists() else None)

    def write(self, path: Path, text: str) -> None:
        self.keep(path)
        path.write_bytes(text.encode())

    def save(self, editor: Editor) -> None:
        self.keep(editor.path)
        editor.save(lambda _: None)

    def move(self, old: Path, new: Path) -> None:
        self.keep(old)
        self.keep(new)
        old.replace(new)

    def delete(self, path: Path) -> None:
        self.keep(path)
        path.unlink(missing_ok=True)

    @property
    def changes(self) -> list[str]:
        def change(path: Path, was: bytes | None) -> str | None:
            now = path.read_bytes() if path.exists() else None
            verb = "Removed" if now is None else "Wrote" if was is None else "Updated"
            return None if now == was else f"{verb} {path}"

        return list(filter(None, (change(*each) for each in self.before.items())))


@contextmanager
def all_or_none() -> Iterator[Files]:
    files = Files()
    try:
        yield files
    except BaseException as error:
        for path, content in reversed(files.before.items()):
            if content is None:
                path.unlink(missing_ok=True)
            elif not path.exists() or path.read_bytes() != content:
                path.write_bytes(content)
        if isinstance(error, DqError | OSError):
            raise DqError(f"{error}\nNothing was renamed.") from None
        raise


def apply(editor: Editor, edits: Sequence[Edit], spare: Collection[str] = ()) -> None:
    """Where both names are listed, one goes. Only a `spare` column loses its checks so."""
    for place, _, new, is_key in edits:
        holder = editor.at(place[:-1])
        if isinstance(holder, list) and new in holder:
            editor.remove(place)
            continue
        if is_key and new in holder:
            if place[:-1] == ("columns",) and new not in spare:
                cause = f"has checks on both {place[-1]} and {new}; keep those of one"
                raise FileError(editor.path, None, cause)
            editor.remove((*place[:-1], new))
        editor.reword(place, new, is_key)
