"""Writes and reads the rows of `results`."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from dq.history.order import day_of
from dq.history.packing import PackedFigures, labels_of, pack, pack_figures, unpack
from dq.history.schema import results, templates
from dq.model.exact_json import from_json, to_json
from dq.model.results import CheckResult, Status, TableResult
from dq.model.scales import as_number
from dq.model.wording import tally
from dq.privacy.redacted import RedactedResult, as_stored

# Characters of one result's checks: those of some fifty.
_MOST_CACHED = 2**16


class Summary(NamedTuple):
    """A result without its checks, which is cheap to list."""

    result: RedactedResult
    tally: str
    number: int
    """Counts the results of one suite from 0."""
    revision: int
    """Counts all that was ever recorded."""
    is_ahead: bool


class Point(NamedTuple):
    """A check's bad rows or observed value in one run, and its bounds then."""

    revision: int
    status: Status
    figure: float | None
    low: float | None
    high: float | None


def insert(
    connection: sa.Connection, result: RedactedResult, number: int, revision: int, is_ahead: bool
) -> None:
    template, row = rows_of(result, number, revision)
    if connection.scalar(_HAS_TEMPLATE, {"id": template["id"]}) is None:
        connection.execute(templates.insert(), template | {"labels": labels_of(template)})
    connection.execute(_INSERT, row | {"is_ahead": is_ahead})


def rows_of(
    result: TableResult, number: int, revision: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """For `templates` and for `results`."""
    template, packed = pack(
        to_json(replace(result, checks=[])),
        [to_json(check) for check in result.checks],
        [check.id for check in result.checks],
    )
    return template, packed | {
        "revision": revision,
        "source": result.source,
        "suite": result.suite,
        "number": number,
        "run_id": result.run.id,
        "dag_id": result.run.dag_id or "",
        "attempt": result.attempt,
        "day": day_of(result),
        "data_day": result.data_day,
        "run_date": result.run.date,
        "checked_at": result.checked_at,
        "status": result.status.value,
        "of_refused_load": result.of_refused_load,
        "is_partial": result.is_partial,
        "tally": tally(result),
        "figures": pack_figures(map(figures_of, result.checks)),
    }


def delete(connection: sa.Connection, revision: int) -> None:
    deletion = results.delete().filter_by(revision=revision).returning(results.c.template_id)
    template_id = connection.scalar(deletion)
    # In the index's order, or Postgres would search the table for a template that many have.
    next_used = sa.select(sa.func.min(results.c.template_id))
    if connection.scalar(next_used.where(results.c.template_id >= template_id)) != template_id:
        connection.execute(templates.delete().filter_by(id=template_id))


def summaries(
    connection: sa.Connection,
    *where: sa.ColumnElement[bool],
    by: Iterable[sa.ColumnElement[Any]] = (),
    limit: int | None = None,
    **values: object,
) -> list[Summary]:
    """`values` are those of the conditions' parameters."""
    rows = connection.execute(_of_summaries(where, tuple(by), limit), values)
    return [Summary(_bare(bytes(packed), template), *others) for template, packed, *others in rows]


@lru_cache(maxsize=1024)
def _bare(packed: bytes, template: str) -> RedactedResult:
    """Recording a result and writing its pages read the same few again and again."""
    return as_stored(from_json(unpack(packed, template), TableResult))


@lru_cache(maxsize=64)
def _of_summaries(
    where: tuple[sa.ColumnElement[bool], ...],
    by: tuple[sa.ColumnElement[Any], ...],
    limit: int | None,
) -> sa.Select[*tuple[Any, ...]]:
    """Building a query takes longer than running it, so most callers keep their conditions."""
    columns = results.c["packed_result", "tally", "number", "revision", "is_ahead"]
    return _select("result", *columns).where(*where).order_by(*by).limit(limit)


def checks(connection: sa.Connection, revisions: Collection[int]) -> dict[int, list[CheckResult]]:
    found = {}
    for template, packed, revision in connection.execute(_CHECKS, {"among": sorted(revisions)}):
        text = unpack(packed, template)
        found[revision] = list(_checks(text) if len(text) > _MOST_CACHED else _cached_checks(text))
    return found


def _checks(text: str) -> list[CheckResult]:
    return from_json(text, list[CheckResult])


# Recording a result and writing its pages read the same ones several times, and change none.
_cached_checks = lru_cache(maxsize=256)(_checks)


def points(connection: sa.Connection, revisions: Collection[int]) -> dict[str, list[Point]]:
    found = defaultdict(list)
    for ids, figures, revision in connection.execute(_FIGURES, {"among": sorted(revisions)}):
        each_check = msgspec.json.decode(figures, type=list[PackedFigures])
        for check_id, its in zip(msgspec.json.decode(ids), each_check, strict=True):
            found[check_id].append(Point(revision, its.status, its.figure, its.low, its.high))
    return found


def figures_of(check: CheckResult) -> tuple[Status, float | None, float | None, float | None]:
    """Its status, its figure, and the bounds of that."""
    if check.carried or (check.of_file and check.counts_rows):
        return check.status, None, None, None
    if check.counts_rows:
        figure, bounds = check.unaccepted_count, (None, None)
    else:
        exactly, given = check.arguments.get("value"), check.arguments.get
        figure = check.observed_value
        bounds = given("min_value", exactly), given("max_value", exactly)
    low, high = check.bounds or bounds
    return check.status, _float(figure), _float(low), _float(high)


def _float(value: object) -> float | None:
    number = as_number(value)
    return None if number is None else float(number)


def _select(of_template: str, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
    """With no join, which could keep an index from serving the order."""
    its = sa.select(templates.c[of_template]).where(templates.c.id == results.c.template_id)
    return sa.select(its.scalar_subquery(), *columns).select_from(results)


# Written into the query, because there may be more than a driver takes parameters.
AMONG = results.c.revision.in_(
    sa.bindparam("among", type_=sa.Integer, expanding=True, literal_execute=True)
)
_CHECKS = _select("checks", *results.c["packed_checks", "revision"]).where(AMONG)
_FIGURES = _select("check_ids", *results.c["figures", "revision"]).where(AMONG).order_by("revision")
_HAS_TEMPLATE = sa.select(templates.c.id).filter_by(id=sa.bindparam("id"))
_INSERT = results.insert()
