"""Takes sensitive values out of results and rows.

A result says where its values came from, so this needs no database, and works as well on one that
was stored before its column was marked.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import repeat, takewhile
from typing import Any

from dq.db.capacity import bare_type
from dq.model import preflight
from dq.model.exact_json import to_json
from dq.model.figures import Figures, Remembered
from dq.model.marks import ANY, Certainty
from dq.model.names import named_columns
from dq.model.results import UNTRACED, CheckResult, Origin, Samples, Step, TableResult, Unusual
from dq.model.row_ids import BadRows, RowFault, RowId, fields_of, is_hidden
from dq.model.wording import changes
from dq.privacy.policy import Policy
from dq.privacy.redacted import (
    HIDDEN,
    Checked,
    RedactedResult,
    RedactedRow,
    RedactedRows,
    RedactedStep,
)
from dq.privacy.written import CheckLike

# Kinds go by name here, since a stored result has nothing else, and outlives its kind's code.
_USERS_QUERY = "unexpected_rows_expectation"
# What any other kind of check observes, a plugin's too, is taken to be made of values.
_OBSERVES_NO_VALUE = re.compile(
    r"expect_table_(row_count_to_(be_between|be_steady|equal|equal_other_table)|growth_to_be_steady"
    r"|rows_to_be_usual"
    r"|column_count_to_(be_between|equal)|columns_to_match_(set|ordered_list))"
    r"|expect_column_(to_exist|type_to_be|values_to_be_(of_type|in_type_list)|null_share_to_be_steady"
    r"|(unique_value_count|proportion_of_(unique|non_null)_values)_to_be_between)"
)
_VALUE_LISTS = ("value_set", "value_pairs_set")


def redact_checked(result: TableResult, remembered: Remembered, policy: Policy) -> Checked:
    hide, checks = IdHider(policy), result.checks if remembered.figures else []
    bad_rows = {check: _hidden(rows, hide) for check, rows in remembered.bad_rows.items()}
    counts_only = {check.id for check in checks if why_observed(check, policy)}
    figures = {
        check: {hide(g): Figures(f.total) if check in counts_only else f for g, f in each.items()}
        for check, each in remembered.figures.items()
    }
    changes = {
        check: {hide(group): change for group, change in each.items()}
        for check, each in remembered.changes.items()
    }
    remembered = replace(remembered, bad_rows=bad_rows, figures=figures, changes=changes)
    return Checked(redact(result, policy), remembered, [*policy.privacy.found])


def redact(result: TableResult, policy: Policy) -> RedactedResult:
    if not policy.has_marks:
        return RedactedResult(result)
    bare = bare_type if policy.why(ANY) else str
    return RedactedResult(
        replace(
            result,
            checks=[_redacted(_reworded(check, bare), policy) for check in result.checks],
            columns=_without_members(result.columns, policy),
            schema_changes=list(map(bare, result.schema_changes)),
            # A driver's words may quote a cell of any table that a query reached.
            error_detail=None,
        )
    )


def redact_rows(
    columns: Sequence[tuple[str, list[Origin]]], rows: Iterable[Sequence[Any]], policy: Policy
) -> RedactedRows:
    """Each column comes with what it is made of. One of our own, such as a line, has nothing."""
    reasons = [policy.why_of(origins) for _, origins in columns]

    ours = len(list(takewhile(lambda column: not column[1], columns)))

    def blanked(row: Sequence[Any]) -> Sequence[Any]:
        # In a row that is out of step, a sensitive value may be in any column.
        if len(row) != len(columns):
            return row[:ours]
        return [None if reason else cell for cell, reason in zip(row, reasons, strict=True)]

    return RedactedRows(
        [name for name, _ in columns], map(blanked, rows) if any(reasons) else rows, reasons
    )


def redact_step(step: preflight.Step, policy: Policy) -> RedactedStep:
    def redacted(effect: preflight.Effect) -> preflight.Effect:
        rows = redact_rows(
            list(zip(effect.columns, effect.origins, strict=True)), effect.rows, policy
        )
        hidden = rows.hidden
        rows = RedactedRows([], [], []) if all(rows.reasons) else rows.without_blanks()
        return replace(effect, columns=rows.names, rows=list(rows.rows), origins=(), hidden=hidden)

    return RedactedStep(replace(step, effects=list(map(redacted, step.effects)), losses=[]))


def row_redactor(policy: Policy) -> Callable[[Iterable[tuple[str, Any]]], RedactedRow]:
    """For rows of the policy's table, by column and JSON field."""
    why = cache(policy.why)
    return lambda cells: RedactedRow({name: value for name, value in cells if not why(name)})


class IdHider:
    """It gives a digest for each id or fault that would tell a sensitive value."""

    def __init__(self, policy: Policy) -> None:
        self._digests, self._has_marks = policy.digests, policy.has_marks
        self._is_told_by = cache(policy.is_told_by)

    def __call__(self, row: RowId) -> RowId:
        return self._digests.hide(row) if self._tells(row) else row

    def fault(self, row: RowId, fault: RowFault) -> RowFault:
        return self._digests.hide_fault(row, fault) if self._tells(fault) else fault

    def _tells(self, text: str) -> bool:
        return (self._has_marks or is_hidden(text)) and self._is_told_by(tuple(fields_of(text)))


def why_observed(check: CheckResult, policy: Policy) -> str | None:
    """Why the figure that the check observes may not be shown, if it may not."""
    if policy.least is Certainty.UNTRACED:
        policy = replace(policy, least=Certainty.SURE)
    if check.observed_from is not None:
        return policy.why_of(check.observed_from)
    if _OBSERVES_NO_VALUE.fullmatch(check.expectation):
        return None
    return _why_any(check.columns or [ANY], policy)


def observed_columns(check: CheckResult) -> list[str]:
    """Those whose values its figure is made of."""
    if check.observed_from is not None:
        return [origin.column for origin in check.observed_from if origin.traced]
    return [] if _OBSERVES_NO_VALUE.fullmatch(check.expectation) else check.columns


def lists_values(check: CheckLike, policy: Policy) -> bool:
    """Whether its arguments hold values of a sensitive column."""
    return _redacted_arguments(check.arguments, policy) != check.arguments


def without_values(check: CheckResult) -> CheckResult:
    """For a check in another table's result, where a later mark would not find it."""
    arguments = {k: [HIDDEN] if k in _VALUE_LISTS else v for k, v in check.arguments.items()}
    return replace(_with_arguments(check, arguments), samples=None, observed_value=None)


def _hidden(rows: BadRows, hide: IdHider) -> BadRows:
    if not (rows.ids or rows.accepted or rows.faults or rows.excused):
        return rows
    return replace(
        rows,
        ids=rows.ids and list(map(hide, rows.ids)),
        accepted={
            hide(row): each._replace(fault=each.fault and hide.fault(row, each.fault))
            for row, each in rows.accepted.items()
        },
        faults={hide(row): hide.fault(row, fault) for row, fault in rows.faults.items()},
        excused=set(map(hide, rows.excused)),
    )


def _why_any(columns: Iterable[str], policy: Policy) -> str | None:
    return policy.why_of(origin for name in columns for origin in policy.origins(name))


def _without_members(types: dict[str, Any], policy: Policy) -> dict[str, Any]:
    bare = {name: bare_type(type_) for name, type_ in types.items() if isinstance(type_, str)}
    return types | {n: type_ for n, type_ in bare.items() if type_ != types[n] and policy.why(n)}


def _reworded(check: CheckResult, reword: Callable[[str], str]) -> CheckResult:
    error, note = (text and reword(text) for text in (check.error, check.note))
    value = check.observed_value
    observed = reword(value) if isinstance(value, str) else value
    return replace(check, error=error, note=note, observed_value=observed)


def _redacted_arguments(arguments: dict[str, Any], policy: Policy) -> dict[str, Any]:
    lists = [key for key in _VALUE_LISTS if arguments.get(key)]
    if lists and _why_any(named_columns(arguments) or [ANY], policy):
        return arguments | {key: [HIDDEN] for key in lists}
    if isinstance(types := arguments.get("types"), dict):
        return arguments | {"types": _without_members(types, policy)}
    return arguments


def _with_arguments(check: CheckResult, arguments: dict[str, Any]) -> CheckResult:
    """With all that quoted its own."""
    if arguments == check.arguments:
        return check
    values = list(_leaves([check.arguments.get(key) for key in _VALUE_LISTS]))
    if not values:
        return replace(check, arguments=arguments, statement=list(map(bare_type, check.statement)))
    # Its sentence alternates with arguments, of which those before the list are names.
    names = len(list(takewhile(check.columns.__contains__, check.statement[1::2])))
    statement = [*check.statement[: 2 * names + 1], HIDDEN, "."] if check.statement else []
    quoted = re.compile("|".join(re.escape(repr(str(value))) for value in values))
    check = _reworded(check, lambda text: quoted.sub(HIDDEN, bare_type(text)))
    return replace(check, arguments=arguments, statement=statement, query=None)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | set):
        yield from (leaf for item in value for leaf in _leaves(item))
    elif value is not None:
        yield value


def _redacted(check: CheckResult, policy: Policy) -> CheckResult:
    if (arguments := _redacted_arguments(check.arguments, policy)) != check.arguments:
        digest = policy.digests.hide(to_json({"arguments": check.arguments}))
        check = replace(_with_arguments(check, arguments), hidden_arguments=digest)
    check, samples = replace(check, error_detail=None), check.samples
    if check.watermark and policy.why(check.watermark.column):
        check = replace(check, watermark=None)
    if why_observed(check, policy):
        check = replace(check, observed_value=None, bounds=None)
    if check.unusual:
        unusual = redact_unusual(check.unusual, check.arguments, policy)
        check = replace(check, unusual=unusual, note=changes(unusual))
    listed = check.query_lists
    if listed is None:
        listed = [*check.columns, *(samples.columns if samples else [])]
    if check.expectation != _USERS_QUERY and _why_any(listed, policy):
        check = replace(check, query=None)
    if not samples or not any(reasons := _why_each(samples, check, policy)):
        return check
    hidden = {name: cause for name, cause in zip(samples.columns, reasons, strict=True) if cause}
    return replace(check, samples=_without(samples, reasons), hidden=check.hidden | hidden)


def redact_unusual(
    unusual: Sequence[Unusual], arguments: Mapping[str, Any], policy: Policy
) -> list[Unusual]:
    """The time at which a change began is that of a row."""
    return [
        replace(
            each,
            column=_named(each.column, policy),
            since=None if policy.why(arguments["time"]) else each.since,
            value=None if policy.why(each.column or ANY) else each.value,
        )
        for each in unusual
    ]


def _named(column: str | None, policy: Policy) -> str | None:
    while column and policy.hides_keys_of(column):
        column = column.rpartition(".")[0]
    return column


def _why_each(samples: Samples, check: CheckResult, policy: Policy) -> list[str | None]:
    """For each column of the samples, why it may not be shown."""
    names, why = samples.columns, policy.why
    if check.expectation == Step.LOAD:
        # In a row that is out of step, a sensitive value may be in any column.
        return [why(ANY) if name == "value" else None for name in names]
    if check.expectation == _USERS_QUERY:
        return list(map(policy.why_of, samples.origins or [[UNTRACED]] * len(names)))
    if check.by:
        of_figure = dict.fromkeys(names[:-1], why_observed(check, policy))
        by = set(map(str.lower, check.by))
        return [why(name) if name.lower() in by else of_figure.get(name) for name in names]
    akin = zip(names, samples.origins or repeat([]), strict=False)
    return [policy.why_of([*policy.origins(name), *each]) for name, each in akin]


def _without(samples: Samples, reasons: list[str | None]) -> Samples | None:
    kept = [n for n, reason in enumerate(reasons) if not reason]
    if not kept:
        return None
    return replace(
        samples,
        columns=[samples.columns[n] for n in kept],
        rows=[[row[n] for n in kept] for row in samples.rows],
        keys=0 if any(reasons[: samples.keys]) else samples.keys,
        origins=samples.origins and [samples.origins[n] for n in kept],
    )
