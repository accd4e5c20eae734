"""Runs checks' rules on one connection, with their evidence, and counts the table's rows."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import sqlalchemy as sa

from dq.engine.audit import Audit
from dq.engine.evidence import add_evidence
from dq.engine.grouping import grouped
from dq.engine.measuring import measuring
from dq.engine.passes import measure
from dq.engine.scope import Finding, Measuring, Scope
from dq.engine.serving import served
from dq.model.errors import DqError
from dq.project.suites import Check

Outcomes: TypeAlias = dict[Scope, Finding | DqError]
ById: TypeAlias = dict[str, Finding | DqError]


class Counts(NamedTuple):
    has_rows: bool
    whole: int | None
    changed: int | None = None


def read_checks(
    whole: Scope, scopes: Mapping[str, Scope], checks: Mapping[str, Check], audit: Audit | None
) -> tuple[ById, Counts]:
    """`whole` is the check that the table has rows."""
    rules = {s: served(s, _rule(s, checks[key], audit)) for key, s in scopes.items()}
    outcomes, counts = _in_audit(audit, whole, rules) if audit else _in_check(whole, rules)
    return {key: outcomes[scope] for key, scope in scopes.items()}, counts


def together(parts: list[Counts]) -> Counts:
    """If one snapshot found the table empty, its checks have judged nothing."""
    has_rows = all(part.has_rows for part in parts)
    whole = next((part.whole for part in parts if part.whole is not None), None)
    return Counts(has_rows, whole if has_rows else 0, parts[0].changed)


def _in_check(whole: Scope, rules: dict[Scope, Measuring]) -> tuple[Outcomes, Counts]:
    """It counts the table's rows only if some check reads them all."""
    tallies = [replace(whole, batch=batch) for batch in dict.fromkeys(s.batch for s in rules)]
    outcomes = _measured({scope: measuring(scope) for scope in tallies} | rules, tallies)
    counts = {scope.batch.only is None: _count(outcomes[scope]) for scope in tallies}
    has_rows = any(counts.values()) or (True not in counts and whole.has_row(sa.true()))
    return outcomes, Counts(has_rows, counts.get(True) if has_rows else 0, counts.get(False))


def _in_audit(audit: Audit, whole: Scope, rules: dict[Scope, Measuring]) -> tuple[Outcomes, Counts]:
    incoming, whole = audit.on_incoming(whole), audit.on_whole(whole)
    is_read = not audit.sees_part(incoming) or any(s.batch is whole.batch for s in rules)
    tallies = [incoming, whole] if is_read else [incoming]
    outcomes = _measured({scope: measuring(scope) for scope in tallies} | rules, tallies)
    if whole not in outcomes and not _count(outcomes[incoming]):
        outcomes |= _measured({whole: measuring(whole)}, [whole])
        tallies.append(whole)
    has_rows = any(_count(outcomes[scope]) for scope in tallies)
    return outcomes, Counts(has_rows, _count(outcomes[whole]) if whole in outcomes else None)


def _rule(scope: Scope, check: Check, audit: Audit | None) -> Measuring:
    if check.by:
        return grouped(scope, check.by, check.allow_empty)
    # A few new rows need not match each `where`, nor have each JSON field.
    return measuring(scope, check.allow_empty or bool(audit and audit.sees_part(scope)))


def _measured(rules: dict[Scope, Measuring], vital: list[Scope]) -> Outcomes:
    """An error in a `vital` one is the table's own."""
    outcomes: Outcomes = {}
    for batch in dict.fromkeys(scope.batch for scope in rules):
        found = measure(batch, {s: rule for s, rule in rules.items() if s.batch is batch})
        for scope in vital:
            if isinstance(error := found.get(scope), DqError):
                raise error
        add_evidence(batch, {s: o for s, o in found.items() if isinstance(o, Finding)})
        outcomes |= found
    return outcomes


def _count(outcome: Finding | DqError) -> int:
    assert isinstance(outcome, Finding)
    return int(outcome.observed_value)
