"""Which checks name what a migration takes away."""

from collections.abc import Iterator, Sequence

from dq.model.marks import table_key
from dq.model.names import has_word
from dq.model.preflight import Loss
from dq.model.wording import counted
from dq.project.suites import Check, Suite

_OF_VALUES = {"value_set", "value_pairs_set", "regex", "regex_list", "min_value", "max_value"}


def broken_by(losses: Sequence[Loss], suites: Sequence[Suite]) -> list[str]:
    found = (each for loss in losses for suite in suites for each in _broken(loss, suite))
    return list(dict.fromkeys(found))


def _broken(loss: Loss, suite: Suite) -> Iterator[str]:
    is_own = table_key(suite.table) == table_key(loss.table)
    is_whole = loss.column is None or (not loss.arguments and _names(suite.where, loss.column))
    if is_own and is_whole:
        yield f"the suite {suite.id}, with its {counted(len(suite.checks), 'check')}"
        return
    if is_own and not loss.arguments and _names(suite.sensitive, loss.column):
        yield f"the sensitive mark of {loss.column} in {suite.id}"
    for check in suite.checks:
        parts = _parts(check, loss)
        names_table = is_own or (not loss.arguments and _names(parts, loss.table))
        if names_table and (loss.column is None or _names(parts, loss.column)):
            rule = f", from {check.rule.name}" if check.rule else ""
            yield f"the check {check.title!r} of {suite.id}{rule}"


def _parts(check: Check, loss: Loss) -> list[object]:
    """Those in which it may name what is lost."""
    if loss.arguments:
        return [check.arguments.get(key) for key in loss.arguments]
    given = (value for key, value in check.arguments.items() if key not in _OF_VALUES)
    return [*given, check.where, check.by]


def _names(written: object, name: str | None) -> bool:
    """Whether it has the name as a word, at any depth."""
    if isinstance(written, dict):
        return _names(list(written.items()), name)
    if isinstance(written, list | tuple):
        return any(_names(each, name) for each in written)
    return isinstance(written, str) and has_word(written, name or "")
