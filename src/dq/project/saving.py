from pathlib import Path

from dq.model.errors import FileError


def save_whole(path: Path, text: str) -> None:
    """A run that reads the file meanwhile gets the old one or the new one, never a part."""
    draft = path.with_name(f".{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, "utf-8", newline="\n")
        draft.replace(path)
    except OSError as error:
        raise FileError(path, None, f"cannot be written: {error.strerror}") from None
