"""The names that Airflow, GX and the report derive from a source and a suite."""

import hashlib
import re
import unicodedata
from typing import Any, NamedTuple

SAME_AS = "expect_table_rows_to_match_copy"
COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_MAX_SLUG = 100
_ENDS_IN_ID = re.compile(
    r"(\w*pa|(in)?val|a?vo|andro|gr|b|a|ac|sol|liqu|flu|hybr|rap|cov|hum|k|m|lip|uu|gu)?id"
)


def slug(name: str) -> str:
    """A form of `name` that is safe in a task id, a path and an address, and is its alone."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", name)[:_MAX_SLUG]
    if safe == name:
        return name
    return f"{safe}.{hashlib.sha256(name.encode()).hexdigest()[:10]}".lstrip("-.")


def loosely(name: str) -> str:
    """The same for `Created (UTC)` and `created_utc`."""
    return re.sub(r"[\s_()\[\]-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def as_word(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", re.IGNORECASE)


def has_word(text: str, name: str) -> bool:
    return as_word(name).search(text) is not None


def singular(word: str) -> str:
    """Right for most English nouns, and the same for both forms of nearly all the others."""
    word = re.sub(r"(?<=\w\w)ies$", "y", word)
    return re.sub(r"(?<=ss|us|sh|ch)es$|(?<=x)es$|(?<=\w[^su])s$", "", word)


def words(name: str) -> list[str]:
    """Of `shipToAddress2` or `SHIP_TO_ADDRESSES`: ship, to, address. Of `orderid`: order, id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    said = re.findall(r"[^\W\d_]+", spaced.lower())
    if said and said[-1].endswith("id") and not _ENDS_IN_ID.fullmatch(said[-1]):
        said[-1:] = [said[-1].removesuffix("id"), "id"]
    return [singular(word) for word in said]


def named_columns(arguments: dict[str, Any]) -> list[str]:
    named = [arguments.get(key) for key in ("column", "column_A", "column_B")]
    listed = arguments.get("column_list")
    named += listed if isinstance(listed, list) else []
    return [str(column) for column in named if column is not None]


def named_copy(expectation: str, arguments: dict[str, Any]) -> tuple[str, str] | None:
    """Of a `same_as` check, the source and the table that it compares with."""
    source, _, table = str(arguments.get("to")).strip().partition(".")
    return (source, table) if expectation == SAME_AS else None


def named_in_copy(arguments: dict[str, Any]) -> dict[str, str]:
    """Of a `same_as` check, the copy's name for each column that has another there."""
    mapped = arguments.get("map")
    return {str(a): str(b) for a, b in mapped.items()} if isinstance(mapped, dict) else {}


def named_parents(arguments: dict[str, Any]) -> list[str]:
    """Of a `references` check, a table.column for each of its columns."""
    to = arguments.get("to") or []
    return [str(parent) for parent in (to if isinstance(to, list) else [to])]


class SuiteId(NamedTuple):
    source: str
    name: str

    def __str__(self) -> str:
        return f"{self.source}.{self.name}"

    @property
    def datasource_name(self) -> str:
        return f"{self.source}_datasource"

    @property
    def expectation_name(self) -> str:
        return f"{self.source}_{self.name}_expectation"

    @property
    def checkpoint_name(self) -> str:
        return f"{self.source}_{self.name}_checkpoint"

    @property
    def task_id(self) -> str:
        return f"task_{self.source}_{slug(self.name)}_checkpoint"
