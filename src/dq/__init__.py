"""Data quality checks for MySQL. Importing this is instant: `check` imports what it needs."""

import datetime as dt
from contextlib import nullcontext
from typing import TYPE_CHECKING

from dq.model.errors import DqError
from dq.model.results import CheckResult, Status, TableResult
from dq.privacy.redacted import RunResult

if TYPE_CHECKING:
    from dq.engine.gx.in_code import ExpectationSuite

__all__ = ["CheckResult", "DqError", "RunResult", "Status", "TableResult", "check"]


def check(
    *targets: str,
    suite: "ExpectationSuite | None" = None,
    date: dt.date | None = None,
    record: bool = False,
    full: bool = False,
) -> RunResult:
    """Checks each `SOURCE` or `SOURCE.TABLE`, or else the whole project, as `dq check` does.

    A target may be a pattern, such as `shop.sales_*`.
    `suite` is checked in place of one table's suite file. `date` is what `{{ ds }}` stands for.
    `record` keeps the results in the history, and updates the report.
    `full` reads every row and runs every check, whatever `incremental` and `every` say.

    Bad data and a dead database are results. A wrong argument raises `DqError`.
    """
    from dq.checking import check_all
    from dq.engine.gx.in_code import suite_in_code
    from dq.opening import new_runner
    from dq.project.env_file import load_env

    if not all(isinstance(target, str) for target in targets):
        raise DqError('give each target as text, as in dq.check("shop.orders", "billing")')
    if not isinstance(date, dt.date | None):
        raise DqError("`date` takes a datetime.date")
    load_env()
    runner = new_runner(date, is_full=full)
    project = runner.project
    with runner.recording_faults() if record else nullcontext():
        project.assert_usable()
    return check_all(
        runner,
        project.select(targets)
        if suite is None
        else [suite_in_code(project, targets, suite, runner.run.date, record)],
        project.problems_of(targets),
        record=record,
    )
