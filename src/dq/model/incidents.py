"""An incident: one check's time of being broken."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum

from dq.model.names import SuiteId
from dq.model.results import Status


class Trouble(StrEnum):
    BAD_DATA = "bad data"
    UNCHECKED = "could not check"
    """Of a check, or of the whole table. It neither starts nor ends an incident of bad data."""
    LOAD = "load"
    """The last file was refused, or loaded with warnings."""


class Ending(StrEnum):
    RECOVERED = "recovered"
    """The data was seen good. No other ending says so."""
    ACCEPTED = "accepted"
    OUT_OF_SCOPE = "out of scope"
    CHECK_CHANGED = "check changed"
    NO_LONGER_CHECKED = "no longer checked"
    CHECKED_AGAIN = "checked again"


@dataclass(frozen=True, kw_only=True)
class Incident:
    """If it is `dated`, all its times but `worsened_at` are on the days of the data."""

    id: str
    source: str
    suite: str
    trouble: Trouble
    check_id: str
    """Empty for the whole table, and for a load."""
    title: str
    owner: str | None
    status: Status
    dated: bool
    opened_at: dt.datetime
    broken_since: dt.datetime
    """A backfill can move it before `opened_at`."""
    failing_since: dt.datetime | None
    """Days of warning before it don't count, and a snooze doesn't end it."""
    worsened_at: dt.datetime
    """When it opened, began to fail, or met another file."""
    seen_at: dt.datetime
    number: int
    """Of the last result that showed it."""
    bad_rows: int | None
    """In that result, without the accepted ones."""
    ended_at: dt.datetime | None = None
    ending: Ending | None = None
    reason: str | None = None
    """Why it was accepted."""

    @property
    def suite_id(self) -> SuiteId:
        return SuiteId(self.source, self.suite)

    def is_like(self, other: "Incident") -> bool:
        """Whether it is the same trouble of the same check."""
        ours, theirs = ((e.suite_id, e.check_id, e.trouble) for e in (self, other))
        return ours == theirs

    @property
    def since(self) -> dt.datetime:
        """The one that every page, alert and metric gives."""
        return self.failing_since or self.broken_since

    @property
    def state(self) -> str:
        """Its status, but a file that was not loaded says nothing of the table."""
        is_refused = self.trouble is Trouble.LOAD and self.status is not Status.WARN
        return "refused" if is_refused else self.status.value
