"""The `holds` check: a condition of the user's, which must be true of each row."""

import sqlalchemy as sa
from pydantic import Field

from dq.checks.base.arguments import Arguments, EachRow
from dq.checks.base.common import beside, each_row
from dq.checks.base.finding import Measuring
from dq.checks.base.registry import row_kind
from dq.checks.base.scope import Scope
from dq.model.errors import DqError
from dq.model.wording import counted
from dq.project.suites.syntax import ShortName, SqlPart


class _Holds(EachRow):
    condition: str = Field(description="In SQL. A row is bad unless it is true, so NULL is bad.")


def _check_condition(arguments: Arguments) -> None:
    words = arguments["condition"].upper().split()
    if not words:
        raise DqError("condition is missing")
    if words[0] in {"SELECT", "WHERE"}:
        raise DqError("write only the condition, such as `total = net + tax`; `sql` takes a query")


@row_kind(
    "expect_table_rows_to_satisfy",
    "{condition} must be true",
    "condition",
    short=ShortName("holds", _Holds, "A SQL condition is true of each row."),
    sql={"condition": SqlPart.CONDITION},
    named_by="condition",
    check=_check_condition,
    portable=True,
)
def holds(scope: Scope) -> Measuring:
    good = scope.condition("condition")
    judging = each_row(scope, good, sa.true())
    finding, (unknown,) = yield from beside(judging, [scope.count(good.is_(None))])
    if unknown:
        verb = "is" if unknown == 1 else "are"
        return finding.noting(f"{counted(unknown, 'row')} {verb} bad only through a NULL")
    return finding
