"""Splits lines into fields."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from dq.files.errors import BadFile, setting
from dq.files.text import MAX_LINE_LENGTH
from dq.project.suites.file_options import FileOptions

if TYPE_CHECKING:
    from _csv import Reader

ESCAPED_NULL = "\ud800"
r"""Stands for \N, which is not the text \\N. No decoded text holds it."""
EMPTY_QUOTES = "\ud801"
"""Stands for two quotes between separators: empty text, or within a quoted field, one quote."""

_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "N": ESCAPED_NULL}
_SPECIAL = re.compile(r"\\(.)|\r\n|[\r\n]", re.DOTALL)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def split(
    lines: Iterable[str],
    separator: str,
    options: FileOptions,
    spaced: bool = False,
    strict: bool = False,
) -> "Reader":
    is_escaped = options.escape == "backslash"
    is_bare = options.quote == "none" or (separator == "\t" and not options.quote)
    if is_escaped and is_bare and strict and not options.quote:
        lines = _unquoted(lines)
    return csv.reader(
        _for_csv(lines, is_bare) if is_escaped else lines,
        delimiter=separator,
        escapechar="\\" if is_escaped else None,
        quoting=csv.QUOTE_NONE if options.quote == "none" else csv.QUOTE_MINIMAL,
        skipinitialspace=spaced,
        strict=strict,
    )


def quotes_missing_values(lines: Sequence[str], separator: str, width: int) -> bool:
    """A program that quotes more than it must may do so, unless it leaves some cells bare."""
    bound = re.escape(separator)
    plain = re.compile(rf'(?<![^{bound}])"[^"{bound}\r\n]+"(?![^{bound}\r\n])')
    if not any(map(plain.search, lines)):
        return False
    rows = re.sub(r'"[^"]*"', '"', "".join(lines)).splitlines()
    return not any("" in row.split(separator)[:width] for row in rows[1:] if '"' in row)


def marking_empty_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """The csv module reads them as it does no text at all."""
    bound = re.escape(separator)
    between = re.compile(rf'(?<![^{bound}])""(?![^{bound}\r\n])')
    return (between.sub(EMPTY_QUOTES, line) if '""' in line else line for line in lines)


def _unquoted(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if '\t"' in f"\t{line}":
            raise BadFile(
                "a field starts with a quote, which may be part of its text; "
                f"{setting('quote: none')}, or `quote: double` if it encloses the field"
            )
        yield line


def _for_csv(lines: Iterable[str], is_bare: bool) -> Iterator[str]:
    """MySQL's escapes as the csv module's. Outside quotes too, only one break ends a row."""
    row_end = ""

    def rewrite(found: re.Match[str]) -> str:
        nonlocal row_end
        if found[1]:
            return "\\" + _ESCAPES.get(found[1], found[1])
        if not is_bare:
            return found[0]
        if found[0] != "\r":
            row_end = row_end or found[0]
        return row_end if found[0] == row_end else f"\\{found[0]}"

    for line in lines:
        yield _SPECIAL.sub(rewrite, line) + ("" if line[-1] in "\r\n" else "\n")
