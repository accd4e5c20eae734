"""Changes single values of a YAML file, and leaves every other character as it is."""

import json
import re
import shutil
import textwrap
from collections.abc import Callable
from contextlib import suppress
from difflib import SequenceMatcher
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from dq.model.errors import FileError
from dq.profile.yaml_text import inline, yaml_lines
from dq.project.yaml_file import Place, composed, parse_yaml


class Editor:
    """Each change is made to the text and to its content, and the two must agree in the end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.original = path.read_bytes().decode()
        except (OSError, UnicodeError):
            raise FileError(path, None, "cannot be read as UTF-8 text") from None
        self.text = self.original.removeprefix("\ufeff").replace("\r\n", "\n")
        self.text += "" if self.text.endswith("\n") else "\n"
        self.content = self._parsed(self.text) or {}

    def at(self, place: Place) -> Any:
        return reduce(getitem, place, self.content)

    def texts(self, key: str) -> list[str]:
        """The lines of each entry or item under a key of the top level."""
        node = self._node((key,)) if self.content.get(key) else None
        spans = [] if node is None or isinstance(node, ScalarNode) else _spans(node)
        return [self.text[slice(*self._lines(*span))] for span in spans]

    def has_comment(self, place: Place) -> bool:
        """On the lines of this entry or item."""
        parent = self._node(place[:-1])
        start, end = _spans(parent)[_index(parent, place[-1])]
        return "#" in self.text[end : self._lines(start, end)[1]]

    def _lines(self, start: int, end: int) -> tuple[int, int]:
        return self.text.rfind("\n", 0, start) + 1, self.text.index("\n", end) + 1

    def replace(self, place: Place, value: object) -> None:
        node, written = self._node(place), _in_brackets(value)
        self._splice(node.start_mark.index, _end(node), written)
        self.at(place[:-1])[place[-1]] = self._parsed(f"[{written}]")[0]

    def reword(self, place: Place, text: str, is_key: bool = False) -> None:
        """Changes only the words that differ, so that quotes and line breaks stay."""
        holder, step = self.at(place[:-1]), place[-1]
        if is_key:
            entries = [(text if key == step else key, value) for key, value in holder.items()]
            holder.clear()
            holder.update(entries)
        else:
            holder[step] = text
        # What an anchor shares is changed where it is written, and `save` sees that all agree.
        with suppress(FileError, ValueError):
            parent = self._node(place[:-1])
            at = _index(parent, step)

            def scalar(parent: Node) -> Any:
                child = parent.value[at]
                return child[0 if is_key else 1] if isinstance(parent, MappingNode) else child

            node, before = scalar(parent), self.text
            start, end = node.start_mark.index, _end(node)
            # A block's first line may hold a comment.
            words = before.index("\n", start) if node.style in {"|", ">"} else start
            self._splice(words, end, _reworded(before[words:end], node.value, text))
            with suppress(FileError, IndexError):
                if scalar(self._node(place[:-1])).value == text and self._is_text(place, is_key):
                    return
            self.text = before
            self._splice(start, end, json.dumps(text, ensure_ascii=False))

    def _is_text(self, place: Place, is_key: bool) -> bool:
        """A name such as 2024 or null would be read as something else."""
        return is_key or isinstance(reduce(getitem, place, self._parsed(self.text)), str)

    def remove(self, place: Place) -> None:
        """What would be left empty goes too."""
        holder = self.at(place[:-1])
        if place[1:] and len(holder) == 1:
            return self.remove(place[:-1])
        parent = self._node(place[:-1])
        spans, at = _spans(parent), _index(parent, place[-1])
        start, end = spans[at]
        if not parent.flow_style:
            start, end = self._lines(start, end)
        elif comma := re.match(r"\s*, *", self.text[end:]):
            end += comma.end()
        elif at and "#" not in self.text[spans[at - 1][1] : start]:
            start = spans[at - 1][1]
        self._splice(start, end, "")
        del holder[place[-1]]
        return None

    def extend(self, place: Place, lines: str) -> None:
        """Adds the entries or the items that `lines` spell. The place need not exist yet."""
        lines = textwrap.dedent(lines)
        added = self._parsed(lines)
        if not added:
            return None
        if not self.content:
            self.text, self.content = self.text + lines, added
            return None
        if place and not self.at(place[:-1]).get(place[-1]):
            if place[-1] in self.at(place[:-1]):
                self.remove(place)
            return self.extend(place[:-1], f"{place[-1]}:\n{textwrap.indent(lines, '  ')}")
        if isinstance(added, list) and not isinstance(self.at(place), list):
            return self.replace(place, [self.at(place), *added])
        node = self._node(place)
        end = _spans(node)[-1][1]
        if node.flow_style:
            self._splice(end, end, f", {_in_brackets(added)[1:-1]}")
        else:
            first = self.text[node.start_mark.index - node.start_mark.column :]
            indent = first[: len(first) - len(first.lstrip(" "))]
            end = self.text.index("\n", end) + 1
            self._splice(end, end, textwrap.indent(lines, indent))
        holder = self.at(place)
        (holder.extend if isinstance(added, list) else holder.update)(added)
        return None

    def edited(self) -> str:
        if self._parsed(self.text) != self.content:
            raise self._refusal()
        return self.text.replace("\n", "\r\n") if "\r\n" in self.original else self.text

    def save(self, verify: Callable[[Path], object]) -> None:
        """`verify` is given the new file before that takes the old one's place."""
        text = self.edited()
        target = self.path.resolve()
        draft = target.with_name(f".{target.name}")
        try:
            draft.write_bytes(text.encode())
            verify(draft)
            shutil.copymode(target, draft)
            if target.read_bytes() != self.original.encode():
                raise FileError(self.path, None, "was edited meanwhile; run this again")
            draft.replace(target)
        except OSError as error:
            raise FileError(self.path, None, f"cannot be written: {error.strerror}") from None
        finally:
            draft.unlink(missing_ok=True)

    def _node(self, place: Place) -> Any:
        try:
            node = composed(self.text.encode())
            for step in place:
                child = node.value[_index(node, step)]
                node = child[1] if isinstance(node, MappingNode) else child
        except (YAMLError, ValueError, IndexError):
            raise self._refusal() from None
        return node

    def _parsed(self, text: str) -> Any:
        try:
            return parse_yaml(self.path, text.encode()).content
        except FileError:
            raise self._refusal() from None

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _refusal(self) -> FileError:
        cause = (
            "cannot be edited safely, as where an anchor shares what must change; edit it by hand"
        )
        return FileError(self.path, None, cause)


def _reworded(written: str, old: str, new: str) -> str:
    """`written` spells `old`, with quotes or indentation, but with the same words in order."""
    spelled, ours, theirs = (re.findall(r"\w+|\W", text) for text in (written, old, new))
    changes = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    for kind, start, end, *others in reversed(changes):
        if kind == "insert":
            start, others[0] = (start - 1, others[0] - 1) if start else (start, others[0])
        places = [n for n, word in enumerate(spelled) if [word] == ours[start : start + 1]]
        if kind != "equal" and (found := places[ours[:start].count(ours[start]) :]):
            spelled[found[0] : found[0] + end - start] = theirs[slice(*others)]
    return "".join(spelled)


def _in_brackets(value: object) -> str:
    return "".join(yaml_lines([inline(value)])).removeprefix("- ")


def _index(node: Node, step: str | int) -> int:
    return step if isinstance(step, int) else [key.value for key, _ in node.value].index(step)


def _spans(node: Node) -> list[tuple[int, int]]:
    if isinstance(node, MappingNode):
        return [(k.start_mark.index, max(_end(k), _end(value))) for k, value in node.value]
    return [(item.start_mark.index, _end(item)) for item in node.value]


def _end(node: Any) -> int:
    """The parser's own end of a block lies after the comments that follow it."""
    if isinstance(node, ScalarNode):
        if not (node.value or node.style):
            return 0
        return int(node.end_mark.index) - (node.style in {"|", ">"})
    return int(node.end_mark.index) if node.flow_style else max(end for _, end in _spans(node))
