"""Rows as a CSV or JSON Lines file."""

import csv
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dq.model.errors import DqError
from dq.model.exact_json import to_json
from dq.model.private import private_file
from dq.model.spreadsheets import ENCODING, inert
from dq.model.wording import as_text
from dq.privacy.redacted import RedactedRows

_SUFFIXES = (".csv", ".jsonl", ".ndjson")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A private file to write, which takes the place of `path` only if all goes well."""
    if path.suffix.lower() not in _SUFFIXES:
        raise DqError(f"{path} must end in .csv, or in .jsonl for JSON Lines")
    draft = path.with_name(f".dq-{secrets.token_hex(4)}{path.suffix.lower()}")
    try:
        private_file(draft)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise DqError(f"{path} cannot be written: {error.strerror}") from None


def write_rows(path: Path, rows: RedactedRows) -> int:
    """Returns how many there were."""
    is_csv, count, names = path.suffix == ".csv", 0, _distinct(rows.names)
    with path.open("w", encoding=ENCODING if is_csv else "utf-8", newline="") as stream:
        writer = csv.writer(stream)
        if is_csv:
            writer.writerow(map(inert, names))
        for row in rows.rows:
            count += 1
            if is_csv:
                writer.writerow(map(_csv_cell, row))
            else:
                stream.write(to_json(dict(zip(names, row, strict=True))) + "\n")
    return count


def _csv_cell(value: object) -> str:
    if value is None:
        return ""
    return inert(value if isinstance(value, str) else as_text(value))


def _distinct(names: Sequence[str]) -> list[str]:
    """A query may give two columns one name."""
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_"
        distinct.append(name)
    return distinct
