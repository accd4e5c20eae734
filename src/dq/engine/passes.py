"""Runs many rules at once, so that one pass over the table serves them all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import sqlalchemy as sa

from dq.checks.base.finding import Finding, Measuring
from dq.checks.base.scope import Batch, KeysUnless, Scope
from dq.db.column import Sql
from dq.db.errors import ConnectionLost, QueryError, QueryTimeout, crashed
from dq.model.errors import DqError

# SQLite returns at most 2,000 columns.
_MAX_AGGREGATES = 1900
# A figure with which any rule goes on to its next query.
_TYPICAL = 2

Asked: TypeAlias = dict[Scope, Sequence[Sql]]
Answers: TypeAlias = dict[Scope, Sequence[Any] | DqError]


def measure(batch: Batch, rules: dict[Scope, Measuring]) -> dict[Scope, Finding | DqError]:
    outcomes: dict[Scope, Finding | DqError] = {}
    answers: dict[Scope, Any] = dict.fromkeys(rules)
    while answers:
        asked: Asked = {}
        for scope, answer in answers.items():
            try:
                if isinstance(answer, DqError):
                    raise answer
                asked[scope] = rules[scope].send(answer)
            except StopIteration as done:
                outcomes[scope] = done.value
            except DqError as error:
                outcomes[scope] = error
            except ConnectionLost:
                raise
            except Exception as error:
                outcomes[scope] = crashed(error)
        answers = dict.fromkeys(asked, ()) | _answer(batch, asked)
    return outcomes


def _answer(batch: Batch, asked: Asked, may_retry: bool = True) -> Answers:
    """Where the shared query fails, narrows down whose fault it is, so that the rest are spared."""
    asked = {scope: aggregates for scope, aggregates in asked.items() if aggregates}
    names = _names(batch, asked)
    if not (distinct := {name: aggregate for aggregate, name in names.items()}):
        return {}
    if len(distinct) > _MAX_AGGREGATES and len(asked) > 1:
        return _answer_apart(batch, _halves(asked))
    try:
        with batch.serving(asked):
            values = _fetch(batch, distinct)
    except QueryTimeout as error:
        return _after_timeout(batch, asked, error) if may_retry else dict.fromkeys(asked, error)
    except QueryError as error:
        if len(asked) == 1:
            return dict.fromkeys(asked, error)
        if refused := _refused_on_sight(batch, asked):
            return refused | _answer(batch, {s: asked[s] for s in asked if s not in refused})
        return _answer_apart(batch, _halves(asked))
    return {scope: [values[names[each]] for each in asked[scope]] for scope in asked}


def _names(batch: Batch, asked: Asked) -> dict[Sql, object]:
    """The same for aggregates that are spelled alike. Spelling is slow, and listings seldom are."""
    every = dict.fromkeys(each for aggregates in asked.values() for each in aggregates)
    return {e: id(e) if isinstance(e, KeysUnless) else batch.db.as_typed(e) for e in every}


def _fetch(batch: Batch, wanted: dict[Any, Sql], *where: Sql) -> dict[Any, Any]:
    listed = {name: each for name, each in wanted.items() if isinstance(each, KeysUnless)}
    plain = {name: each for name, each in wanted.items() if name not in listed}
    aggregates = list(plain.values())
    if listed:
        assert batch.listable_key is not None
        aggregates.append(batch.db.listing(batch.listable_key, list(listed.values())))
    hints = {"is_trial": bool(where), "typical": [[_TYPICAL] * len(plain) + [""] * bool(listed)]}
    (row,) = batch.db.rows(batch.select(*aggregates).where(*where).execution_options(**hints))
    values = dict.fromkeys(listed) | dict(zip(plain, row, strict=False))
    if listed and (keys := batch.db.listed(row[-1], len(listed))):
        values |= zip(listed, keys, strict=True)
    return values


def _after_timeout(batch: Batch, asked: Asked, error: QueryTimeout) -> Answers:
    """Looks for one slow `where`. Looking for more would cost a whole time limit for each."""
    by_where: dict[str | None, Asked] = defaultdict(dict)
    for scope in sorted(asked, key=lambda scope: bool(scope.where)):
        by_where[scope.where][scope] = asked[scope]
    if len(by_where) == 1:
        return dict.fromkeys(asked, error)
    answers: Answers = {}
    for where, group in by_where.items():
        answers |= _answer(batch, group, may_retry=False)
        if any(isinstance(answers.get(scope), QueryTimeout) for scope in group):
            rest = {scope: asked[scope] for scope in asked if scope not in answers}
            # With no `where` to blame, it is the table that is too large.
            if not where:
                return answers | dict.fromkeys(rest, error)
            return answers | _answer(batch, rest, may_retry=False)
    return answers


def _answer_apart(batch: Batch, groups: Iterable[Asked]) -> Answers:
    return {scope: answer for group in groups for scope, answer in _answer(batch, group).items()}


def _halves(asked: Asked) -> list[Asked]:
    items = list(asked.items())
    return [dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])]


def _refused_on_sight(batch: Batch, asked: Asked) -> Answers:
    """The checks whose SQL is wrong in itself, found without reading a row."""
    refused: Answers = {}
    for scope, aggregates in asked.items():
        try:
            _fetch(batch, dict(enumerate(aggregates)), sa.false())
        except QueryError as error:
            refused[scope] = error
    return refused
