"""Patterns, held to the syntax that means the same in Python, ICU (MySQL) and PCRE (MariaDB)."""

import re
import warnings

from dq.model.errors import DqError

# Unicode's white space, spelled out because the three disagree on the edges of \s.
NOT_BLANK = "[^\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"

_UNSHARED = {
    r"\[:\w+:\]": "POSIX classes such as [:alpha:] are not supported; write [A-Za-z]",
    r"\{,\d*\}": "write {0,n} for {,n}",
    r"\(\?P[<=]": "named groups are not supported; write (...)",
    r"\(\?[imsx]*[auL]": "the only flags are i, m, s and x",
    r"\(\?\(": "conditional groups are not supported",
}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_TOKEN = re.compile(r"\[\^?\]?(?:\\.|[^\]])*\]|\\.|.", re.DOTALL)


def check_pattern(pattern: object) -> None:
    if not isinstance(pattern, str) or not pattern:
        raise DqError(f"a pattern must be text in quotes, and not empty: {pattern!r}")
    for unshared, advice in _UNSHARED.items():
        if re.search(unshared, _ESCAPE.sub("_", pattern)):
            raise DqError(f"the pattern {pattern!r} is refused: {advice}")
    if "\b" in pattern:
        raise DqError(f"the pattern {pattern!r} holds a backspace; put it in 'single quotes'")
    try:
        # Python warns of just those sets, such as [a&&b], which ICU reads in another way.
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError) as error:
        raise DqError(f"the pattern {pattern!r} is not valid: {error}") from None


def for_server(pattern: str) -> str:
    """Respells the escapes that ICU or PCRE read differently from Python."""

    def respell(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) > 1:
            return rf"\x{{{int(code[1:], 16):x}}}"
        return {"Z": r"\z", "v": r"\x0b"}.get(code, escape[0])

    return _ESCAPE.sub(respell, pattern)


def for_postgres(pattern: str) -> str:
    """Respells what PostgreSQL reads differently from Python: \\b, \\B, the dot and the dollar."""
    flags = re.match(r"\(\?([imsx]+)\)", pattern)
    given = flags[1] if flags else ""
    respelled = {r"\b": r"\y", r"\B": r"\Y"}
    if "s" not in given:
        respelled["."] = r"[^\n]"
    if "m" not in given:
        respelled["$"] = r"(?=\n?\Z)"
    rest = pattern[flags.end() if flags else 0 :]
    body = _TOKEN.sub(lambda token: respelled.get(token[0], token[0]), rest)
    options = given.replace("s", "").replace("m", "w")
    return f"(?{options}){body}" if options else body


def from_like(like: str, escape: str | None) -> str:
    parts = re.findall(rf"{re.escape(escape or chr(92))}.|%+|.", like, re.DOTALL)
    pieces = [
        ".*" if not part.strip("%") else "." if part == "_" else re.escape(part[-1])
        for part in parts
    ]
    pieces = [r"\A", *pieces, r"\Z"]
    # Searching needs no anchor beside a wildcard, and is much quicker without.
    if pieces[-2] == ".*":
        pieces = pieces[:-2]
    if pieces[1:2] == [".*"]:
        pieces = pieces[2:]
    return "(?s)" + "".join(pieces)
