"""Reads CSV and JSON Lines files as people save them."""

from collections.abc import Collection
from pathlib import Path

from dq.files.delimited import Delimited
from dq.files.json_lines import JsonLines
from dq.files.table import FileTable
from dq.files.text import TextFile
from dq.project.suites.file_options import FileOptions

_JSON_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", *_JSON_SUFFIXES)


def open_table(path: Path, options: FileOptions, expected: Collection[str] = ()) -> FileTable:
    """`expected` names help to find the header, and its names are spelled as they are."""
    is_json = path.suffix.lower() in {*_JSON_SUFFIXES, ".json"}
    return (JsonLines if is_json else Delimited)(TextFile(path), options, expected)
