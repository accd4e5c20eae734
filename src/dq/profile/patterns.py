"""The patterns that text is tried against. Each means the same in Python and on the servers."""

import re
from collections.abc import Iterable
from itertools import groupby

from dq.model.patterns import NOT_BLANK

_UUID = "^[{0}]{{8}}(-[{0}]{{4}}){{3}}-[{0}]{{12}}$"
FORMATS = {
    "UUIDs": _UUID.format("0-9a-f"),
    "UUIDs in capitals": _UUID.format("0-9A-F"),
    "emails in lower case": "^[^@ A-Z]+@[^@ A-Z]+[.][a-z]{2,}$",
    "emails": "^[^@ ]+@[^@ ]+[.][a-z]{2,}$",
    "emails in any case": "^[^@ ]+@[^@ ]+[.][A-Za-z]{2,}$",
    "web addresses": "^https?://[^ ]+$",
    "IP addresses": "^[0-9]{1,3}([.][0-9]{1,3}){3}$",
}
DIGITS = "^[0-9]+$"
CASES = {
    "without letters": "^[^A-Za-z]+$",
    "in capitals": "^[^a-z]+$",
    "in lower case": "^[^A-Z]+$",
    "capitalised": "^[^a-z].*[a-z]",
    "capitalised or abbreviated": "^([^a-z].*[a-z]|[^a-z]{1,4}$)",  # As IT, USA and N/A are.
    "in mixed case": "^([^A-Z]*[A-Z].*[a-z]|[^A-Za-z]+$)",  # Many scripts have no case.
}
_OTHERS = {"digits": DIGITS, "hex": "^[0-9a-f]{16,}$", "not blank": NOT_BLANK}
PATTERNS = {name: re.compile(regex) for name, regex in (FORMATS | CASES | _OTHERS).items()}

_DAYS = ["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d.%m.%Y", "%d-%m-%Y", "%d-%b-%Y", "%d %b %Y"]
DATE_FORMATS = [day + clock for day in _DAYS for clock in ("", " %H:%M", " %H:%M:%S")]

_EMAIL = re.compile(r"(?<=[^@\s])@[\w-]{1,63}\.\w")
_CLASSES = {"A": "[A-Z]", "a": "[a-z]", "9": "[0-9]"}
_SECRET = re.compile(
    r"\n(\$(2[aby]|argon2\w*|[156y]|scrypt|pbkdf2[\w-]*)\$\S{8}|\$[PHS]\$\S{31}|pbkdf2\S{16}"
    r"|[0-9a-f]{32,128}:[^\s:]{2}|eyJ[\w-]+\.\S|[sp]k[_-]\w{16})"
)


def has_email(text: str) -> bool:
    return "@" in text and _EMAIL.search(text) is not None


def has_secret(lines: str) -> bool:
    """Whether one of them is a password's hash or a token. A bare hash may be any checksum."""
    return _SECRET.search(f"\n{lines}") is not None


def unpadded(regex: str) -> str:
    """Refuses a space at the end too, which padding leaves, and often a cut."""
    return f"^(?!.* $){regex.removeprefix('^')}"


def of_shapes(shapes: Iterable[str], examples: Iterable[str] = ()) -> str | None:
    """One pattern for shapes that have the same parts in the same order, as AA-99 and AA-999 do."""
    runs = [[(symbol, len(list(run))) for symbol, run in groupby(shape)] for shape in shapes]
    if len({tuple(symbol for symbol, _ in shape) for shape in runs}) != 1 or len(runs[0]) > 14:
        return None
    numbers = zip(*(re.findall("[0-9]+", example) for example in examples), strict=True)
    parts = []
    for alike in zip(*runs, strict=True):
        symbol, length = alike[0]
        if symbol not in _CLASSES and symbol not in " -_/:.+()#,":
            return None
        part = _CLASSES.get(symbol) or (f"[{symbol}]" if symbol in ".+()" else symbol)
        # A short number that is never padded with zeros may well gain a digit.
        grows = symbol == "9" and not any(re.match("0.|.{8}", n) for n in next(numbers, ["00"]))
        if len(set(alike)) > 1 or (grows and length == 1):
            parts.append(f"{part}+")
        else:
            parts.append(part if length == 1 else f"{part}{{{length}{',' * grows}}}")
    return f"^{''.join(parts)}$"
