"""Reads the user's YAML: numbers keep every digit, and every value knows its line."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from dq.model.errors import FileError, Mistakes, did_you_mean

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_VALUES = 500_000

# A leading zero marks a code, such as 00501, which must stay as it was typed.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9_]*)(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")
_OLD_BOOLEANS = {
    spelled(word): word in {"yes", "on"}
    for word in ("yes", "no", "on", "off")
    for spelled in (str.lower, str.title, str.upper)
}
_OLD_OCTAL = re.compile(r"[+-]?0[0-7]{1,99}")
_NEEDS_QUOTES = "put a value that starts with !, * or & in quotes"
_NO_BREAK_SPACE = re.compile(r"(^[ ]*-?|:)\xa0", re.MULTILINE)

Model = TypeVar("Model", bound=BaseModel)
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class YamlFile:
    path: Path
    content: Any
    lines: dict[Place, int]
    unfilled: dict[str, str] = field(default_factory=dict)
    """SQL as it was written, by what it is with its placeholders filled in."""

    def line(self, place: Place) -> int:
        """The line of the value at `place`, or of the nearest value that holds it."""
        while place and place not in self.lines:
            place = place[:-1]
        return self.lines.get(place, 1)

    def error(self, place: Place, cause: str) -> FileError:
        return FileError(self.path, self.line(place), cause)

    def validate(self, model: type[Model], value: object, place: Place = ()) -> Model:
        known = [field.alias or key for key, field in model.model_fields.items()]
        if not isinstance(value, dict):
            keys = ", ".join(known)
            raise self.error(place, f"expected lines of the form `key: value`, with keys of {keys}")
        try:
            return model.model_validate(value)
        except ValidationError as invalid:
            faults = invalid.errors()
        # A mistyped key also leaves the right one missing, and is the more useful to hear of.
        unknown = [fault for fault in faults if fault["type"] == "extra_forbidden"]
        others = [
            f for f in faults if f not in unknown and not (unknown and f["type"] == "missing")
        ]
        # A value that fits none of several types has a fault for each.
        causes: dict[tuple[int, str], str] = {}
        for fault in unknown + others:
            key, cause = _cause(fault, known)
            causes.setdefault((self.line((*place, *fault["loc"])), key), cause)
        first, *first.others = (FileError(self.path, n, cause) for (n, _), cause in causes.items())
        raise first

    def salvage(self, model: type[Model], value: object, mistakes: Mistakes) -> Model:
        """The keys that are sound, of a model that needs none of them."""
        with mistakes.noted():
            return self.validate(model, value)
        sound = {}
        for key, item in value.items() if isinstance(value, dict) else ():
            with suppress(ValidationError):
                model.model_validate({key: item})
                sound[key] = item
        return model.model_validate(sound)


def _cause(fault: ErrorDetails, known: list[str]) -> tuple[str, str]:
    """The key that is at fault, and why."""
    key = str(fault["loc"][0]) if fault["loc"] else ""
    is_named = all(str(step).isidentifier() for step in fault["loc"])
    is_of_key = fault["type"] in {"extra_forbidden", "missing"}
    if fault["loc"][1:] and (is_of_key or (fault["type"] == "value_error" and is_named)):
        key, known = ".".join(map(str, fault["loc"])), []
    if fault["type"] == "extra_forbidden":
        return key, f"unknown key {key!r}{did_you_mean(key, known)}"
    if fault["type"] == "missing":
        return key, f"{key} is missing"
    return key, f"{key}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")


def read_yaml(path: Path, mistakes: Mistakes | None = None) -> YamlFile:
    """With `mistakes`, repeated keys are noted there and passed over."""
    return parse_yaml(path, read_limited(path), mistakes)


def read_limited(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FileError(path, None, f"the file is larger than the limit of {MAX_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, None, f"cannot be read: {error.strerror}") from None


@lru_cache(maxsize=2)  # What is written or edited is read several times in a row.
def composed(written: bytes) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    return yaml.compose(written)


def parse_yaml(path: Path, written: bytes, mistakes: Mistakes | None = None) -> YamlFile:
    try:
        root = composed(written)
    except ReaderError:
        raise FileError(path, None, "is not UTF-8 text; save it as UTF-8") from None
    except MaxDepthExceededError:
        raise _too_deep(path) from None
    except MarkedYAMLError as error:
        raise _syntax_error(path, error) from None
    builder = _Builder(path)
    content = builder.build(root, ()) if root else None
    if mistakes is None:
        builder.repeats.raise_any()
    else:
        mistakes += builder.repeats
    return YamlFile(path, content, builder.lines)


def as_old_yaml(path: Path, written: bytes) -> YamlFile:
    """A sound file as YAML 1.1 reads it, in which a bare `no` is false and 010 is 8."""
    builder = _Builder(path, is_old=True)
    return YamlFile(path, builder.build(composed(written), ()), builder.lines)


def _too_deep(path: Path) -> FileError:
    return FileError(path, None, f"is nested deeper than the limit of {MAX_DEPTH} levels")


def _syntax_error(path: Path, error: MarkedYAMLError) -> FileError:
    cause = f"not valid YAML: {error.problem}"
    # The parser would quote the value, which may be a password.
    if re.search("alias|anchor|tag", f"{error.problem} {error.context}"):
        cause = _NEEDS_QUOTES
    elif "'\\t'" in cause:
        cause = "not valid YAML: indent with spaces, not tabs"
    elif pasted := _NO_BREAK_SPACE.search(text := path.read_text("utf-8", "replace")):
        line = text.count("\n", 0, pasted.start()) + 1
        return FileError(path, line, "not valid YAML: type a plain space for its no-break space")
    elif "escape" in cause:
        cause += "; put text that holds a backslash in 'single quotes'"
    elif error.context_mark:
        cause += f" ({error.context}, from line {error.context_mark.line + 1})"
    return FileError(path, error.problem_mark.line + 1, cause)


class _Builder:
    """Turns YAML's nodes into plain values, within the limits even where aliases repeat them."""

    def __init__(self, path: Path, is_old: bool = False) -> None:
        self.path, self.is_old = path, is_old
        self.lines: dict[Place, int] = {}
        self.values = 0
        self.repeats = Mistakes()

    def build(self, node: Node, place: Place) -> Any:
        self.values += 1
        if self.values > MAX_VALUES:
            cause = f"its aliases expand to more than the limit of {MAX_VALUES:,} values"
            raise FileError(self.path, None, cause)
        if len(place) > MAX_DEPTH:
            raise _too_deep(self.path)
        self.lines.setdefault(place, node.start_mark.line + 1)
        is_bare_anchor = node.anchor and node.value == ""
        if is_bare_anchor or not str(node.tag).startswith("tag:yaml.org,"):
            raise FileError(self.path, node.start_mark.line + 1, _NEEDS_QUOTES)
        if isinstance(node, ScalarNode):
            return _old_scalar(node) if self.is_old and not node.style else _scalar(node)
        if isinstance(node, MappingNode):
            return self._mapping(node, place)
        return [self.build(item, (*place, index)) for index, item in enumerate(node.value)]

    def _mapping(self, node: MappingNode, place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, ScalarNode):
                raise FileError(self.path, line, 'put a value that starts with { in "quotes"')
            if key.value in mapping:
                first = self.lines[*place, key.value]
                cause = f"{key.value!r} is repeated from line {first}"
                self.repeats.append(FileError(self.path, line, cause))
                continue
            self.lines[*place, key.value] = line
            mapping[key.value] = self.build(value, (*place, key.value))
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise FileError(self.path, self.lines[*place, "<<"], "<< takes a mapping")
            mapping = defaults | mapping
        return mapping


def _old_scalar(node: ScalarNode) -> object:
    if _OLD_OCTAL.fullmatch(node.value):
        return int(node.value, 8)
    return _OLD_BOOLEANS.get(node.value, _scalar(node))


def _scalar(node: ScalarNode) -> str | bool | int | Decimal | None:
    text: str = node.value
    match str(node.tag).rpartition(":")[2]:
        case "null":
            return None
        case "bool":
            return text.lower() == "true"
        case "int" | "float" if _NUMBER.fullmatch(text) and len(text) < 100:
            number = Decimal(text.replace("_", ""))
            return int(number) if number.as_tuple().exponent == 0 else number
    # JSON, which is YAML too, writes an emoji as a pair of surrogates.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_list(value: object) -> list[Any]:
    """Users may write one item without its list."""
    return value if isinstance(value, list) else [] if value is None else [value]
