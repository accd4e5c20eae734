"""What a suite or a rule says once the column or the table has its new name."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dq.checks import KINDS
from dq.db.snapshot import Snapshot
from dq.model.names import COLUMN_ARGUMENTS
from dq.model.renames import Rename
from dq.project.suites.syntax import SqlPart
from dq.project.suites.written import WrittenCheck, written_checks
from dq.project.yaml_file import Place, as_list
from dq.rename.sql import Sql, names_table

_OF_FILE = ("header", "ignore_columns", "text_columns")


class Edit(NamedTuple):
    place: Place
    old: str
    new: str
    is_key: bool = False


class Whose(NamedTuple):
    """Whose checks a file holds."""

    is_of_source: bool
    is_of_table: bool


@dataclass
class Spelling:
    rename: Rename
    db: Snapshot
    texts: dict[str, str] = field(default_factory=dict)
    """All that it has changed, but for plain names."""
    doubts: list[str] = field(default_factory=list)
    """The SQL that a person must look at."""

    def edits(self, content: Any, whose: Whose) -> list[Edit]:
        """What stands under a key comes before that key."""
        found = [*self._of_keys(content, whose)]
        for check in written_checks(content, KINDS):
            found += self._of_check(check, whose)
        if self.rename.column and whose.is_of_table:
            found += _edits(("columns",), content.get("columns"), self._column, keys=True)
        return sorted(set(found), key=lambda e: (e.is_key, -len(e.place), str(e.place)))

    def _of_keys(self, content: Any, whose: Whose) -> Iterator[Edit]:
        top: Place = ("meta",) if "expectations" in content else ()
        keys = (content.get("meta") or {}) if top else content
        if whose.is_of_source:
            yield from _edits((*top, "where"), keys.get("where"), self._sql(whose.is_of_table))
            yield from _edits((*top, "table"), keys.get("table"), self._table)
        if not whose.is_of_table:
            return
        yield from _edits((*top, "sensitive"), keys.get("sensitive"), self._column)
        inner = {"incremental": ["column"], "applies_to": ["has_column"], "file": _OF_FILE}
        for key, names in inner.items():
            if not isinstance(value := keys.get(key), dict):
                yield from _edits((key,), value, self._column)
                continue
            for name in names:
                yield from _edits((key, name), value.get(name), self._column)

    def _of_check(self, check: WrittenCheck, whose: Whose) -> Iterator[Edit]:
        def of(
            names: Iterable[str | None], respell: Callable[[str], str], keys: bool = False
        ) -> Iterator[Edit]:
            for key in filter(set(names).__contains__, check.arguments):
                yield from _edits(check.place_of(key), check.arguments[key], respell, keys)

        def holding(part: SqlPart) -> list[str]:
            return [key for kind in check.kinds or KINDS.values() for key in kind.sql_keys(part)]

        if whose.is_of_table:
            own = [key for kind in check.kinds for key in kind.naming_columns]
            yield from of([*COLUMN_ARGUMENTS, "by", *own], self._column, keys=True)
        to = [str(each) for each in as_list(check.arguments.get("to"))]
        if any(kind.compares for kind in check.kinds):
            yield from of(["to"], self._copy)
            if any(map(self._is_the_copy, to)):
                yield from of(holding(SqlPart.OTHERS_CONDITION), self._sql(True))
        elif whose.is_of_source:
            parents = [key for kind in check.kinds for key in kind.naming_parents]
            yield from of(parents, self._parent)
            is_on_it = any(self._is_the_table(self._split(each)[0]) for each in to)
            yield from of(holding(SqlPart.OTHERS_CONDITION), self._sql(is_on_it))
        if whose.is_of_source:
            yield from of(["where", *holding(SqlPart.ON_OWN_TABLE)], self._sql(whose.is_of_table))
            yield from of((kind.other_table for kind in check.kinds), self._table)

    def _column(self, written: str) -> str:
        """Or several, with commas."""
        names = self.rename.onward
        if (whole := names.of(written)) != written:
            return whole
        return re.sub(r"[^,\s][^,]*", lambda part: names.of(part[0]), written)

    def _table(self, written: str) -> str:
        if self.rename.column or not self._is_the_table(written):
            return written
        return self._noted(written, "".join([*written.rpartition(".")[:2], self.rename.new_name]))

    def _parent(self, written: str) -> str:
        table, column = self._split(written)
        if not self._is_the_table(table):
            return written
        return self._noted(written, f"{self._table(table)}.{self._column(column)}")

    def _split(self, parent: str) -> tuple[str, str]:
        parts = re.split(r"\.(?![^{]*\}\})", parent)
        end = 2 if parts[2:] and self._is_the_table(".".join(parts[:2])) else 1
        return ".".join(parts[:end]), ".".join(parts[end:])

    def _copy(self, written: str) -> str:
        source, _, table = written.strip().partition(".")
        is_ours = self._is_the_copy(written) and not self.rename.column
        return self._noted(written, f"{source}.{self._table(table)}") if is_ours else written

    def _is_the_copy(self, written: str) -> bool:
        source, _, table = written.strip().partition(".")
        return source in self.rename.sources and self._is_the_table(table)

    def _is_the_table(self, written: str) -> bool:
        return names_table(self.rename, written)

    def _sql(self, is_on_the_table: bool) -> Callable[[str], str]:
        def respell(text: str) -> str:
            if (renamed := Sql(text, is_on_the_table, self.rename, self.db).renamed()) is None:
                self.doubts.append(text)
            return self._noted(text, renamed or text)

        return respell

    def _noted(self, old: str, new: str) -> str:
        if old != new:
            self.texts[old] = new
        return new


def _edits(
    place: Place, value: object, respell: Callable[[str], str], keys: bool = False
) -> Iterator[Edit]:
    """Of each text within the value. With `keys`, a mapping's keys stand in place of its values."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _edits((*place, index), item, respell, keys)
    elif isinstance(value, dict):
        for key, item in value.items():
            if not keys:
                yield from _edits((*place, key), item, respell)
            elif (new := respell(key)) != key:
                yield Edit((*place, key), key, new, is_key=True)
    elif isinstance(value, str) and (new := respell(value)) != value:
        yield Edit(place, value, new)
