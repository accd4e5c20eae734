"""No message here holds a cell's value."""

from dq.model.errors import DqError


class BadFile(DqError):
    """What is in the file keeps all of it from being read."""


class StillWritten(DqError):
    """The file is not complete, so a later try may succeed."""


class BadValue(ValueError):
    """A cell is not what its column needs. The message goes on from "the value"."""


class Ambiguous(Exception):
    """A cell can be read in two ways. The message names the setting that settles it."""


def setting(line: str) -> str:
    return f"set `{line}` under `file` in the suite"
