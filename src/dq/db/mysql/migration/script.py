"""Splits a file into statements as the mysql client does, and reads their tokens."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Self

_COMMENT = r"(?:--(?=\s|$)|#)[^\n]*|/\*(?!M?!).*?\*/"
_DELIMITER = re.compile(r"delimiter[ \t]+(\S+)[^\n]*", re.IGNORECASE)
_FIRST_OF_MARIADB_10, _FIRST_OF_MYSQL_5_7 = 100_000, 50_700


class Unjudged(Exception):
    """What a statement does cannot be told."""


class Refused(Exception):
    """The server will refuse the statement, whatever the rows are."""


class Token(NamedTuple):
    kind: str
    """word, name, string, number or symbol."""
    text: str
    spaced: bool
    """Something stood between it and the token before."""
    line: int

    @property
    def value(self) -> str:
        """Without its quotes."""
        quote = self.text[0]
        return self.text[1:-1].replace(quote * 2, quote) if quote in "`'\"" else self.text


class Dialect(NamedTuple):
    version: int
    is_mariadb: bool
    ansi_quotes: bool = False
    backslash_escapes: bool = True

    def runs(self, marker: str) -> bool:
        """What a comment holds that starts so, as in /*!80016."""
        version = int(re.sub(r"\D", "", marker) or 0)
        if "M" in marker:
            return self.is_mariadb and version <= self.version
        is_mysqls = _FIRST_OF_MYSQL_5_7 <= version < _FIRST_OF_MARIADB_10
        return version <= self.version and not (self.is_mariadb and is_mysqls)

    @property
    def pattern(self) -> re.Pattern[str]:
        def quoted(quote: str, escapes: bool) -> str:
            inside = rf"[^{quote}\\]|\\." if escapes else f"[^{quote}]"
            return f"{quote}(?:{inside}|{quote * 2})*+{quote}"

        double = quoted('"', self.backslash_escapes and not self.ansi_quotes)
        names = [quoted("`", False), *[double] * self.ansi_quotes]
        kinds = {
            "gap": rf"\s+|{_COMMENT}",
            "marker": r"/\*M?!\d{0,6}",
            "name": "|".join(names),
            "string": f"{quoted(chr(39), self.backslash_escapes)}|{double}",
            "number": r"\d+(?:\.\d*)?(?:[eE][-+]?\d+)?(?![\w$])",
            "word": r"@{0,2}[\w$]+",
            "symbol": r"\*/|.",
        }
        return re.compile("|".join(f"(?P<{k}>{v})" for k, v in kinds.items()), re.DOTALL)


def statements(text: str, dialect: Dialect) -> Iterator["Tokens"]:
    pattern, delimiter, tokens = dialect.pattern, ";", list[Token]()
    at, line, spaced, in_marker = 0, 1, False, False
    while at < len(text):
        found = pattern.match(text, at)
        assert found
        kind, end = str(found.lastgroup), found.end()
        if not tokens and (command := _DELIMITER.match(text, at)):
            delimiter, kind, end = command[1], "gap", command.end()
        elif text.startswith(delimiter, at):
            yield from [Tokens(tokens)] if tokens else []
            tokens, kind, end = [], "gap", at + len(delimiter)
        elif kind == "word" and delimiter in found[0]:
            end = text.index(delimiter, at)
        elif kind == "marker":
            kind, in_marker = "gap", dialect.runs(found[0])
            end = (
                end if in_marker else (text.find("*/", at) + 2 if "*/" in text[at:] else len(text))
            )
        elif in_marker and found[0] == "*/":
            kind, in_marker = "gap", False
        if kind != "gap":
            tokens.append(Token(kind, text[at:end], spaced, line))
        at, line, spaced = end, line + text.count("\n", at, end), kind == "gap"
    yield from [Tokens(tokens)] if tokens else []


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class Tokens:
    """A statement or a part of one, which is read from its start."""

    def __init__(self, tokens: list[Token]) -> None:
        self.all, self._at = tokens, 0

    def __bool__(self) -> bool:
        return self._at < len(self.all)

    @property
    def text(self) -> str:
        """What is left, on one line and without comments."""
        return "".join(" " * t.spaced + t.text for t in self.all[self._at :]).strip()

    @property
    def names(self) -> set[str]:
        """Each word that may name something, in lower case."""
        return {t.value.lower() for t in self.all if t.kind in {"word", "name"}}

    def renaming(self, names: Mapping[str, str]) -> Self:
        """`names` are by their old ones, in lower case."""

        def renamed(token: Token) -> Token:
            new = token.kind in {"word", "name"} and names.get(token.value.lower())
            return token._replace(kind="name", text=quoted(new)) if new else token

        return type(self)(list(map(renamed, self.all))) if self.names & names.keys() else self

    def sees(self, *phrases: str) -> str | None:
        """The first of these that comes next."""
        for phrase in phrases:
            words = phrase.split()
            if [t.text.upper() for t in self.all[self._at : self._at + len(words)]] == words:
                return phrase
        return None

    def take(self, *phrases: str) -> str | None:
        if found := self.sees(*phrases):
            self._at += len(found.split())
        return found

    def expect(self, *phrases: str) -> str:
        if found := self.take(*phrases):
            return found
        raise self.puzzled()

    def end(self) -> None:
        if self:
            raise self.puzzled()

    def puzzled(self) -> Unjudged:
        return Unjudged(
            f"dq does not understand {self.text[:40]!r}" if self else "it ends too soon"
        )

    def next(self, *kinds: str) -> Token:
        if not self or (kinds and self.all[self._at].kind not in kinds):
            raise self.puzzled()
        self._at += 1
        return self.all[self._at - 1]

    def is_at(self, *kinds: str) -> bool:
        return bool(self) and self.all[self._at].kind in kinds

    def name(self) -> str:
        return self.next("word", "name").value

    def setting(self) -> str:
        """As after ENGINE or CHARSET, in lower case."""
        self.take("=")
        return self.next("word", "name", "string", "number").value.lower()

    def group(self) -> Self:
        """What stands in the brackets that come next."""
        self.expect("(")
        inside = self.until(")")
        self.expect(")")
        return inside

    def until(self, *phrases: str) -> Self:
        """Up to one of these that is in no brackets, or else to the end."""
        start, depth = self._at, 0
        while self and (depth or not self.sees(*phrases)):
            depth += {"(": 1, ")": -1}.get(self.next().text, 0)
        return type(self)(self.all[start : self._at])

    def parts(self) -> list[Self]:
        """The rest, by its commas."""
        parts = [self.until(",")] if self else []
        while self.take(","):
            parts.append(self.until(","))
        return parts

    def each(self, read: Callable[[Self], str]) -> list[str]:
        found = []
        for part in self.parts():
            found.append(read(part))
            part.end()
        return found
