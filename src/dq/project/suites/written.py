"""The checks of a suite or a rule, where and as they stand in its file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from dq.project.suites.syntax import Syntax
from dq.project.yaml_file import Place, as_list


@dataclass(frozen=True)
class WrittenCheck:
    place: Place
    name: str
    """Of its kind, in lower case."""
    kinds: list[Syntax]
    """Several may share a short name, and a plugin's has none."""
    arguments: dict[str, Any]
    within: Place
    """Where the arguments are."""
    is_lone: bool = False
    """They are written as one value."""

    def place_of(self, key: str) -> Place:
        return self.within if self.is_lone else (*self.within, key)


def kinds_called(name: str, kinds: Mapping[str, Syntax]) -> list[Syntax]:
    return [k for k in kinds.values() if name in {k.expectation, k.short and k.short.name}]


def written_checks(content: Any, kinds: Mapping[str, Syntax]) -> Iterator[WrittenCheck]:
    """Of a file that has been read as sound, in our own keys or as GX saves it."""
    called = partial(kinds_called, kinds=kinds)
    for index, saved in enumerate(content.get("expectations") or ()):
        place, name = ("expectations", index), saved.get("type") or saved["expectation_type"]
        yield WrittenCheck(place, name, called(name), saved["kwargs"], (*place, "kwargs"))
    holders: list[tuple[Place, Any]] = [
        (("columns", name), items) for name, items in (content.get("columns") or {}).items()
    ]
    for holder, items in (*holders, (("checks",), content.get("checks"))):
        for index, item in enumerate(as_list(items)):
            ((key, value),) = item.items() if isinstance(item, dict) else [(item, None)]
            at, its = (*holder, index) if isinstance(items, list) else holder, called(key.lower())
            if is_lone := not isinstance(value, dict):
                value = (
                    its[-1].lone_value(value)
                    if its and value is not None and value is not True
                    else {}
                )
            yield WrittenCheck(at, key.lower(), its, value, (*at, key), is_lone)
