"""`dq check --explain` as a person reads it: SQL, with all else in comments."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from dq.model.explanation import ExplainedQuery, Explanation, Read
from dq.model.wording import counted
from dq.report.terminal import safe

_DEPENDS = (
    "A query marked * comes after an answer, which may spare it. A figure that it takes from that "
    "answer, such as a median's OFFSET, is made up here. Its own answer may lead to more queries."
)
_ON_FAILURE = (
    "A check that finds bad rows also fetches them, which can take further scans. "
    "Those queries are not shown."
)


def explained(tables: Sequence[Explanation]) -> Iterator[str]:
    for table in tables:
        yield from _comment(f"{table.source}.{table.suite}")
        for note in table.notes:
            yield from _comment(f"Note: {note}")
        for number, query in enumerate(table.queries, 1):
            yield ""
            yield from _query(number, query)
        yield ""
    queries = [query for table in tables for query in table.queries]
    if any(query.depends_on_answers for query in queries):
        yield from _comment(_DEPENDS)
    if queries:
        yield from _comment(_ON_FAILURE)


def _query(number: int, query: ExplainedQuery) -> Iterator[str]:
    mark = "*" if query.depends_on_answers else ""
    yield from _comment(f"Query {number}{mark}, for {'; '.join(query.checks) or 'the table'}")
    parts = [*map(_read, dict.fromkeys(query.estimate.reads)), *filter(None, [query.estimate.note])]
    yield from _comment(f"Estimate: {'; '.join(parts)}")
    end = "\n;" if any(sign in query.sql.rpartition("\n")[2] for sign in ("--", "#")) else ";"
    yield from map(safe, (query.sql + end).expandtabs().split("\n"))


def _read(read: Read) -> str:
    rows = "" if read.rows is None else f"about {counted(read.rows, 'row')} of "
    return f"{rows}{read.table} {read.how}"


def _comment(text: str) -> list[str]:
    return wrap(safe(text), 100, initial_indent="-- ", subsequent_indent="--   ")
