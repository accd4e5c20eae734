"""What stands for a bad row, in the history and in a project's accepted rows.

A row's id is a JSON object: its key, such as {"id":7}, or else a digest of its values. Its fault
is another, with a digest of each value that the check judged, such as {"total":"8335d1ce60821395"}.
"""

import datetime as dt
import hashlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

from dq.model.baseline import NewLevel
from dq.model.exact_json import from_json, to_json
from dq.model.scales import EVERY_DIGIT, time_text

MAX_REMEMBERED = 100_000

RowId: TypeAlias = str
RowFault: TypeAlias = str
Judged: TypeAlias = Mapping[str, object]
"""The values that make a row bad, by column."""

# The fields that are not columns.
OF_TABLE, OF_QUERY = "#row", "#found"
HIDDEN, SECRET = "#hidden", "#keyed"
COPY, TABLE, DAY = "#copy", "#table", "#day"
QUERY, KIND, FIGURE = "#query", "#kind", "#figure"
TELLING_NO_VALUE = {COPY, TABLE, DAY, QUERY, KIND, FIGURE}


def spelled(value: object) -> int | str | None:
    """A fetched value in full, and alike whatever the width of its column."""
    match value:
        case None | int() | str():
            return value
        case Decimal() | float() if (number := Decimal(str(value))).is_finite():
            return int(number) if number == int(number) else f"{number.normalize(EVERY_DIGIT):f}"
        case bytes() | memoryview():
            return f"0x{value.hex().upper()}"
        case dt.timedelta():
            return time_text(value)
    return str(value)


def digest(names: Iterable[str], values: Iterable[object]) -> str:
    """Leaves NULLs out, so that a new and empty column changes nothing."""
    cells = zip(names, map(spelled, values), strict=True)
    filled = sorted(to_json([name.lower(), value]) for name, value in cells if value is not None)
    return hashlib.sha256("".join(filled).encode()).hexdigest()[:32]


def fault_of(judged: Judged) -> RowFault:
    """A NULL is left out, so that a missing value needs no secret to hide it."""
    values = ((name.lower(), spelled(value)) for name, value in judged.items() if value is not None)
    return to_json({name: digest([""], [str(value)])[:16] for name, value in sorted(values)})


def fields_of(row: RowId) -> dict[str, Any]:
    return from_json(row, dict[str, Any])


def is_hidden(row: RowId) -> bool:
    return row.startswith(f'{{"{HIDDEN}"')


def is_digest(row: RowId) -> bool:
    return row.startswith(tuple(f'{{"{name}"' for name in (HIDDEN, OF_TABLE, OF_QUERY)))


def secret_of(row: RowId) -> str | None:
    """The name of the secret that a hidden id was made with."""
    return fields_of(row).get(SECRET) if is_hidden(row) else None


class Acceptance(NamedTuple):
    at: dt.datetime
    fault: RowFault | None
    """None for a line that names none, until a recorded run has seen its row."""
    day: dt.date | None = None
    """Of the run that found it, in a dated suite."""
    reason: str = ""


@dataclass(frozen=True)
class KnownRows:
    """What is known of one check's rows before it runs."""

    suite: str = ""
    day: dt.date | None = None
    """The day whose rows it checks, if it picks them by date."""
    rows_tell_day: bool = False
    """Then a fault is the same one in any day's run that finds it."""
    table: str | None = None
    """If each day has its own, whose keys may start anew."""
    query: str | None = None
    """Of a check that is known by nothing else."""
    first_seen: Mapping[RowId, dt.datetime] = field(default_factory=dict)
    """Of the rows that were bad last time."""
    accepted: Mapping[RowId, Acceptance] = field(default_factory=dict)
    """Those that were since seen mended are left out."""
    wants_faults: bool = False
    """Telling them takes the bad rows' values, where otherwise their keys would do."""
    unmatched: int = 0
    """How many more were accepted as digests of another secret."""
    levels: Mapping[RowId, list[NewLevel]] = field(default_factory=dict)
    """Of each group of a check that learns."""
    last_accepted: Acceptance | None = None
    """Of all its lines."""

    def acceptance_of(self, row: RowId) -> Acceptance | None:
        found = self.accepted.get(row)
        return found if found and (self.rows_tell_day or found.day in {None, self.day}) else None

    def found(self, ids: list[RowId] | None) -> "BadRows":
        return BadRows(ids, self.day, self.rows_tell_day, self.accepted)

    @property
    def doubt(self) -> str | None:
        """Why it cannot tell which bad rows are accepted, if it cannot."""
        if not self.unmatched:
            return None
        return (
            f"{self.unmatched:,} of its accepted rows cannot be recognised without the secret that "
            "their digests were made with; set DQ_DIGEST_SECRET to that, or if it is lost, delete "
            "their lines and accept them anew"
        )


@dataclass(frozen=True)
class BadRows:
    """All of a check's bad rows, on their way to the history or to `dq accept`."""

    ids: list[RowId] | None
    """None where they were only counted."""
    day: dt.date | None = None
    rows_tell_day: bool = False
    accepted: Mapping[RowId, Acceptance] = field(default_factory=dict)
    """Whether they are still bad or not."""
    faults: Mapping[RowId, RowFault] = field(default_factory=dict)
    """If they were wanted."""
    excused: Set[RowId] = frozenset()
    """Those whose very fault is accepted."""
