"""Values and results in words."""

from collections import Counter
from decimal import Decimal

from dq.model.exact_json import to_json
from dq.model.results import CheckResult, Status, TableResult

_MAX_SHOWN = 200


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_text(value: object) -> str:
    """A value for a person to read. Text is quoted where it would otherwise mislead."""
    if value is None:
        return "NULL"
    if not isinstance(value, str):
        return f"{value:f}" if isinstance(value, Decimal) else to_json(value)
    if value and value == value.strip() and value.isprintable() and value != "NULL":
        return value
    return repr(value)


def finding(check: CheckResult) -> str:
    """What was found, with no cell value: fit for logs and alerts."""
    if check.error:
        return f"could not be {'run' if check.is_action else 'checked'}: {check.error}"
    parts = [counted(check.unexpected_count, "bad row")] if check.unexpected_count else []
    parts += [check.note] if check.note else []
    return "; ".join(parts) or ("passed" if check.status is Status.PASS else "not as expected")


def finding_with_values(check: CheckResult) -> str:
    """What was found, and what was expected: for the terminal and the report only."""
    parts = [finding(check)]
    if check.observed_value is not None and not isinstance(check.observed_value, list):
        parts.append(f"observed {as_text(check.observed_value)} {check.unit}".rstrip())
    if not check.error and (wanted := expected(check)):
        parts.append(f"expected {wanted}")
    return "; ".join(parts)


def expected(check: CheckResult) -> str:
    """The check's arguments, in a few words."""
    given = {key: value for key, value in check.arguments.items() if value is not None}
    words = []
    if check.bounds and None not in check.bounds:
        words.append(" to ".join(f"{bound:,.15g}" for bound in check.bounds))
    for key, inclusive, strict in (("min", "at least", "above"), ("max", "at most", "below")):
        if f"{key}_value" in given:
            side = strict if given.get(f"strict_{key}") else inclusive
            words.append(f"{side} {as_text(given[f'{key}_value'])}")
    phrases = {"value": "exactly", "regex": "to match", "value_set": "all of", "to": "a row in"}
    if "_not_" in check.expectation:
        phrases |= {"regex": "not to match", "value_set": "none of"}
    elif "_in_set" in check.expectation:
        phrases["value_set"] = "among"
    for key in phrases.keys() & given:
        shown = as_text(given[key]).replace('","', '", "')
        if len(shown) > _MAX_SHOWN:
            shown = f"{shown[:_MAX_SHOWN]}…"
        words.append(f"{phrases[key]} {shown}")
    if words and given.get("mostly", 1) != 1:
        words.append(f"in {float(given['mostly']) * 100:g}% of rows")
    return ", ".join(words)


def tally(result: TableResult) -> str:
    counts = Counter(check.status for check in result.checks)
    pairs = zip(Status, ("passed", "warned", "failed", "not checked"), strict=True)
    return ", ".join(f"{counts[status]:,} {word}" for status, word in pairs if counts[status])


def summary(result: TableResult) -> str:
    """Which checks broke and on how many rows, with no cell value: fit for logs and alerts."""
    if result.error:
        return f"{result.id} could not be checked: {result.error}"
    rows = counted(result.row_count or 0, "row")
    lines = [f"{result.id}: {result.status} on {rows} ({tally(result)})"]
    lines += (f"  {check.status}: {check.title}: {finding(check)}" for check in result.broken)
    lines += (f"  {change}" for change in result.schema_changes)
    return "\n".join(lines)


def hidden_columns(check: CheckResult) -> list[str]:
    """A line for each reason why sample rows lack columns."""
    names: dict[str, list[str]] = {}
    for name, reason in check.hidden.items():
        names.setdefault(reason, []).append(name)
    return [f"not shown: {', '.join(each)} ({reason})" for reason, each in names.items()]


def restarted(times: int) -> str:
    return (
        f"gave way to a schema change or a table lock, and started again {counted(times, 'time')}"
    )
