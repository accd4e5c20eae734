"""Reads CSV, JSON Lines and Excel files as people save them."""

from collections.abc import Collection
from pathlib import Path

from dq.files.delimited import Delimited
from dq.files.json_lines import JsonLines
from dq.files.table import FileTable
from dq.files.text import TextFile, split_name
from dq.files.workbook import Workbook
from dq.project.suites.file_options import FileOptions

_TEXT_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")
SUFFIXES = (*_TEXT_SUFFIXES, *(f"{suffix}.gz" for suffix in _TEXT_SUFFIXES), ".xlsx")


def open_table(path: Path, options: FileOptions, expected: Collection[str] = ()) -> FileTable:
    """`expected` names help to find the header, and its names are spelled as they are."""
    suffix = split_name(path)[1].lower()
    if suffix == ".xlsx":
        return Workbook(path, options, expected)
    is_json = suffix.removesuffix(".gz") in {".jsonl", ".ndjson", ".json"}
    return (JsonLines if is_json else Delimited)(
        TextFile(path, options.encoding), options, expected
    )
