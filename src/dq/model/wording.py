"""Values and results in words."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

from msgspec import UNSET

from dq.model.exact_json import to_json
from dq.model.incidents import Ending, Incident, Trouble
from dq.model.results import CheckResult, Status, Step, TableResult, Unusual

_MAX_LISTED = 10
_MAX_DIGITS, _MAX_DECIMALS = 30, 8
_WHY_ENDED: dict[Ending | None, str] = {
    Ending.OUT_OF_SCOPE: "the rows that were bad are no longer among those that it judges",
    Ending.CHECK_CHANGED: "it passes as it is now written, and the data may be as it was",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_text(value: object) -> str:
    """A value for a person to read. Text is quoted where it would otherwise mislead."""
    if value is None:
        return "NULL"
    if value is UNSET:
        return ""
    if not isinstance(value, str):
        return f"{value:f}" if isinstance(value, Decimal) else to_json(value)
    if value and value == value.strip() and value.isprintable() and value != "NULL":
        return value
    return repr(value)


def figure(value: object) -> str:
    """A measured value, with its thousands marked, and no more decimals than a reader can use."""
    if isinstance(value, float) and math.isfinite(value):
        value = Decimal(f"{value:.15g}")
    if not isinstance(value, Decimal):
        return f"{value:,}" if type(value) in {int, float} else as_text(value)
    if value and not -_MAX_DIGITS < value.adjusted() < _MAX_DIGITS:
        return f"{value.normalize():.6g}"
    decimals = f"{value:f}".partition(".")[2]
    if len(decimals) <= _MAX_DECIMALS:
        return f"{value:,f}"
    # A run of zeros or nines stays, so that a figure is not rounded to the bound that it missed.
    run = len(decimals) - len(decimals.lstrip(decimals[0])) if decimals[0] in "09" else 0
    return f"{value:,.{run + 4}f}".rstrip("0").removesuffix(".")


@lru_cache(maxsize=1024)  # A page names each run in every chart.
def moment(at: dt.datetime, dated: bool | None = False) -> str:
    """For a dated suite, only the day counts."""
    return (
        f"{at.astimezone(dt.UTC):%Y-%m-%d}" if dated else f"{at.astimezone(dt.UTC):%Y-%m-%d %H:%M}"
    )


def span(time: dt.timedelta) -> str:
    hours = time / dt.timedelta(hours=1)
    if hours >= 48:
        return counted(round(hours / 24), "day")
    return counted(round(hours), "hour") if hours >= 1 else counted(round(hours * 60), "minute")


def when(result: TableResult) -> str:
    """Where the result stands among its suite's."""
    return str(result.data_day or moment(result.checked_at))


def since(at: dt.datetime, dated: bool | None) -> str:
    return f"since {moment(at, dated)}{'' if dated else ' UTC'}"


def why_ended(incident: Incident) -> str:
    """What its ending's own word leaves unsaid."""
    assert incident.ended_at
    if incident.ending is Ending.RECOVERED and incident.trouble is Trouble.LOAD:
        return "another file was loaded"
    if incident.ending is Ending.RECOVERED and incident.dated:
        good, bad = (moment(at, True) for at in (incident.ended_at, incident.seen_at))
        return f"it passed for {good}, and last broke for {bad}" if good != bad else ""
    return incident.reason or _WHY_ENDED.get(incident.ending, "")


def of_load(result: TableResult, checks: Sequence[CheckResult]) -> str:
    """What became of the file, and why. A load's own checks are named for what should hold."""
    if result.error:
        return f"the file was not loaded: {result.error}"
    fate = {Status.FAIL: "the file was refused", Status.ERROR: "the file was not loaded"}
    findings = [
        finding(c) if c.expectation == Step.LOAD else f"{c.title}: {finding(c)}" for c in checks
    ]
    return "; ".join([fate.get(result.status, "the file was loaded"), *findings])


def arrivals(check: CheckResult) -> str:
    """Such as "3 at 2026-03-02 02:00, 297 since 2026-03-01 02:00"."""
    return ", ".join(
        f"{each.rows:,} {'since' if each.or_later else 'at'} {moment(each.at)}"
        for each in check.arrivals or ()
    )


def row_changes(check: CheckResult) -> str:
    """Such as "3 new, 3 fixed, 297 known". Empty where there was nothing to compare with."""
    if check.new_count is None:
        return ""
    known = check.unaccepted_count - check.new_count
    counts = {"new": check.new_count, "fixed": check.fixed_count, "known": known}
    return ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)


def bad_rows(check: CheckResult) -> str:
    """Such as "5 bad rows (3 new, 2 known), and 300 accepted"."""
    if not (check.unexpected_count or check.fixed_count):
        return ""
    words = counted(check.unaccepted_count, f"bad {check.noun}")
    words += f" ({changes})" if (changes := row_changes(check)) else ""
    return f"{words}, and {check.accepted_count:,} accepted" if check.accepted_count else words


def differences(check: CheckResult) -> str:
    """Such as "2 missing, 6 changed (name in 5, total in 1)"."""
    kinds = {"missing": check.missing_count, "extra": check.extra_count}
    kinds |= {"changed": check.changed_count}
    words = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    columns = [f"{name} in {count:,}" for name, count in (check.changed_columns or {}).items()]
    return f"{words} ({listed(columns)})" if columns else words


def change(unusual: Unusual) -> str:
    """Such as "email is NULL in all 612 rows since 02:14; usually 8%". It names no value."""
    since = unusual.since and f"since {unusual.since}"
    words = " ".join(filter(None, [unusual.column, unusual.trait, unusual.extent, since]))
    return f"{words}; usually {unusual.usually}" if unusual.usually else words


def told(unusual: Unusual) -> str:
    """With the value that it is about: for the terminal and the report only."""
    named = unusual.value is not None
    return change(replace(unusual, trait=f"is {unusual.value!r}") if named else unusual)


def changes(unusual: Sequence[Unusual]) -> str:
    rest = [f"and {counted(len(unusual) - 3, 'more change')}"] if unusual[3:] else []
    return ". ".join([*map(change, unusual[:3]), *rest])


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def finding(check: CheckResult) -> str:
    """What was found, with no cell value: fit for logs and alerts."""
    if check.error:
        return f"could not be {'run' if check.is_action else 'checked'}: {check.error}"
    words = f"{found(check)}; {check.snooze}" if check.snooze else found(check)
    return f"not run this time; {age}: {words}" if (age := carried(check)) else words


def found(check: CheckResult) -> str:
    parts = filter(None, (bad_rows(check), differences(check), check.note))
    return "; ".join(parts) or ("passed" if check.status is Status.PASS else "not as expected")


def carried(check: CheckResult) -> str:
    """When a check that was not run last was."""
    if not (earlier := check.carried):
        return ""
    age = span(dt.timedelta(seconds=earlier.age)) if earlier.age >= 60 else "moments"
    return f"{age} earlier, at {moment(earlier.at)} UTC"


def finding_with_values(check: CheckResult) -> str:
    """What was found, and what was expected: for the terminal and the report only."""
    parts = [finding(check)]
    if check.observed_value is not None and not isinstance(check.observed_value, list):
        parts.append(f"observed {figure(check.observed_value)} {check.unit}".rstrip())
    if not check.error and (wanted := expected(check)):
        parts.append(f"expected {wanted}")
    return "; ".join(parts)


def expected(check: CheckResult) -> str:
    """The bounds that a check worked out itself, which its sentence cannot state."""
    return band(check.bounds)


def band(bounds: tuple[float | None, float | None] | None) -> str:
    return " to ".join(map(figure, bounds)) if bounds and None not in bounds else ""


def sentence(check: CheckResult) -> list[str]:
    """What a check asks. Every second part is one of its arguments.

    A plugin's check has no sentence, and the first release stored some with gaps.
    """
    is_whole = "".join(check.statement).endswith(".") and "$" not in "".join(check.statement[::2])
    given = {key: value for key, value in check.arguments.items() if value is not None}
    if is_whole or not given:
        return check.statement
    parts = [part for key, value in given.items() for part in (f", {key} ", as_text(value))]
    return [f"{check.expectation.replace('_', ' ').capitalize()}:{parts[0][1:]}", *parts[1:], "."]


def tally(result: TableResult) -> str:
    counts = Counter(check.status for check in result.checks)
    earlier = sum(check.status is Status.PASS for check in result.checks if check.carried)
    counts[Status.PASS] -= earlier
    pairs = zip(Status, ("passed", "warned", "failed", "not checked"), strict=True)
    parts = [f"{counts[status]:,} {word}" for status, word in pairs if counts[status]]
    return ", ".join([*parts, f"{earlier:,} passed earlier"] if earlier else parts)


def summary(result: TableResult) -> str:
    """Which checks broke and on how many rows, with no cell value: fit for logs and alerts."""
    if result.error:
        return f"{result.id} could not be checked: {result.error}"
    broken = sorted(result.broken, key=lambda c: (c.status is not Status.FAIL, -c.status.rank))
    findings = [f"{check.status}: {check.title}: {finding(check)}" for check in broken]
    worst, *others = findings or [result.status.value]
    lines = [f"{result.id}: {worst}", *(f"  {each}" for each in others)]
    size = "" if result.row_count is None else f"; rows in all: {result.row_count:,}"
    lines.append(f"  checks: {tally(result)}{size}")
    lines += (f"  {note}" for note in (*result.schema_changes, *result.notes))
    return "\n".join(lines)


def hidden_columns(hidden: dict[str, str]) -> list[str]:
    """A line for each reason why sample rows lack columns."""
    names: dict[str, list[str]] = {}
    for name, reason in hidden.items():
        names.setdefault(reason, []).append(name)
    return [f"not shown: {', '.join(each)} ({reason})" for reason, each in names.items()]


def restarted(times: int) -> str:
    return (
        f"gave way to a schema change or a table lock, and started again {counted(times, 'time')}"
    )
