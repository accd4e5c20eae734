"""CSV that is safe to open in a spreadsheet."""

import re

ENCODING = "utf-8-sig"
"""The byte-order mark tells a spreadsheet that this is UTF-8."""
# A spreadsheet that expects another separator starts a cell after each of those, too.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+@-])(?![+-][0-9.,]+\Z)""")


def inert(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return _FORMULA.sub(r"\1'", cell)
