"""What a column's type can hold, read from how it is written, so that two types compare."""

import re
from dataclasses import dataclass, field
from math import inf

from dq.db.schema import Declared

_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
_FLOAT_BITS = {"float": 24, "real": 24, "double": 53}
_BYTES = {"tiny": 2**8 - 1, "": 2**16 - 1, "medium": 2**24 - 1, "long": 2**32 - 1}
_ALL_OF_UNICODE = {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"}
_MOST_OF_UNICODE = {"utf8", "utf8mb3", "ucs2"}
_MEMBERS = re.compile(r"(?i)\b(enum|set) ?\('(?:[^']|'')*'(?:, ?'(?:[^']|'')*')*\)")
_TYPE = re.compile(r"\s*(\w*)([^(]*)(?:\((.*)\))?(.*)", re.DOTALL)


@dataclass(frozen=True)
class _Capacity:
    family: str
    sizes: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """By the words for a loss of it. More is wider."""
    members: tuple[str, ...] = ()
    charset: str | None = None


def written_type(column: Declared) -> str:
    """With its charset, and without a display width, which only some servers give."""
    written = re.sub(r"^(?!tinyint\(1\))(\w*int|year)\(\d+\)", r"\1", column.type)
    return f"{written} charset {column.charset}" if column.charset else written


def bare_type(text: str) -> str:
    """Without the members of any ENUM or SET in it, which are a column's values."""
    return _MEMBERS.sub(r"\1", text)


def family_of(written: str) -> str:
    """Such as text, exact or moment."""
    return _capacity(written, counts_bytes=False).family


def members_of(written: str) -> tuple[str, ...]:
    return _capacity(written, counts_bytes=False).members


def narrowing(before: str, column: Declared) -> str | None:
    """How the column's type cannot hold all that `before` could, if it cannot."""
    is_mysql = bool(column.charset) or column.type.endswith("blob")
    old, new = _capacity(before, is_mysql), _capacity(written_type(column), is_mysql)
    if old.family != new.family and not (old.family in {"enum", "set"} and new.family == "text"):
        return "another kind of type"
    losses = [
        loss
        for loss, sizes in old.sizes.items()
        if any(now < then for now, then in zip(new.sizes.get(loss, sizes), sizes, strict=True))
    ]
    if new.members and not set(old.members) <= set(new.members):
        losses = ["fewer members"]
    if old.charset and new.charset and not _has_characters_of(new.charset, old.charset):
        losses.append("fewer characters")
    return ", ".join(losses) or None


def _has_characters_of(new: str, old: str) -> bool:
    if new in _MOST_OF_UNICODE:
        return old not in _ALL_OF_UNICODE
    return new in _ALL_OF_UNICODE or old in {new, "ascii"}


def _capacity(written: str, counts_bytes: bool) -> _Capacity:
    match = _TYPE.fullmatch(written)
    assert match
    name, inside, traits = match[1].lower(), match[3] or "", f"{match[2]} {match[4]}".lower()
    size = [int(digits) for digits in re.findall(r"\d+", inside)]
    charset = next(iter(re.findall(r"charset (\w+)", traits)), None)
    if "[]" in traits:
        return _Capacity(f"{name}[]")
    if name in {"enum", "set"}:
        members = tuple(each.replace("''", "'") for each in re.findall("'((?:[^']|'')*)'", inside))
        longest = len(",".join(members)) if name == "set" else max(map(len, members), default=0)
        return _Capacity(name, {"shorter": (longest, longest)} if members else {}, members, charset)
    if text := re.fullmatch(r"(tiny|medium|long|)(text|blob)|n?(?:var)?(char\w*|binary)", name):
        most = size[0] if size else _BYTES[text[1]] if text[2] and counts_bytes else inf
        # TEXT counts bytes, of which a character may take four.
        is_wide = text[2] and not size and charset and charset.startswith("utf")
        family = "bytes" if name.endswith(("blob", "binary")) else "text"
        return _Capacity(family, {"shorter": (most / 4 if is_wide else most, most)}, (), charset)
    if name in {"date", "datetime", "timestamp", "time"}:
        # Only PostgreSQL speaks of zones. Its TIMESTAMP has microseconds, and goes beyond 2038.
        is_postgres = "time zone" in traits
        sizes: dict[str, tuple[float, ...]] = {
            "no time of day": (name != "date",),
            "fewer fractions of a second": (size[0] if size else 6 * is_postgres,),
            "a smaller range": (name != "timestamp" or is_postgres,),
            "no time zone": ("with time zone" in traits,),
        }
        if name == "date":
            del sizes["fewer fractions of a second"]
        return _Capacity("time" if name == "time" else "moment", sizes)
    return _of_number(name, size, "unsigned" not in traits) or _Capacity(name)


def _of_number(name: str, size: list[int], signed: bool) -> _Capacity | None:
    highest: float
    decimals: float = 0
    if name in _BITS:
        highest = 2 ** (_BITS[name] - signed) - 1
    elif name in {"bit", "bool", "boolean"}:
        highest, signed = 2 ** min(size[0] if size else 1, 64) - 1, False
    elif name in {"decimal", "numeric"} and size:
        decimals = [*size, 0][1]
        highest = 10 ** min(size[0] - int(decimals), 1000) - 1
    elif name in {"decimal", "numeric", *_FLOAT_BITS}:
        highest, decimals = (10 ** min(size[0] - size[1], 300), size[1]) if size[1:] else (inf, inf)
    else:
        return None
    sizes: dict[str, tuple[float, ...]] = {
        "a smaller range": (highest,),
        "no negative numbers": (signed,),
        "fewer decimals": (decimals,),
        "less precise": (_FLOAT_BITS.get(name, 0),),
    }
    return _Capacity("float" if name in _FLOAT_BITS else "exact", sizes)
