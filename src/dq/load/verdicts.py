"""A load's own findings, as checks that stand before the audit's in its result."""

import time
from dataclasses import replace
from typing import Any

from dq.files.errors import BadFile
from dq.load.job import Job
from dq.load.outcome import Refused, TooManyRejects
from dq.load.rejects import Rejects
from dq.model.exact_json import to_json
from dq.model.results import CheckResult, Status, TableResult, now

_LOADABLE = "the file can be loaded"
_COLUMNS = "the file has the table's columns"
_AUDITED = "the load is audited"


class Verdicts:
    def __init__(self, job: Job) -> None:
        self._job, self._started = job, time.monotonic()
        self._own: dict[str, CheckResult] = {}
        self._audit = replace(job.blank_result(), row_count=0)
        self._add(_LOADABLE, Status.PASS)

    def add_columns(self, doubts: list[str]) -> None:
        advice = "if that is meant, list them in `ignore_columns` under `file` in the suite"
        if doubts:
            self._add(_COLUMNS, Status.WARN, note="; ".join([*doubts, advice]))
        else:
            self._add(_COLUMNS, Status.PASS)

    def add_rows(self, rejects: Rejects) -> None:
        if rejects:
            self._add_rejects(Status.WARN, f"left out: {rejects.describe()}", rejects)
        else:
            self._add(_LOADABLE, Status.PASS, unexpected_count=0, checked_count=rejects.rows_read)
        self._audit = replace(self._audit, row_count=rejects.rows_read)

    def add_audit(self, audit: TableResult | None) -> bool:
        """Returns whether the rows may be published."""
        if audit is None:
            self._add(
                _AUDITED,
                Status.WARN,
                note="the table has no suite, so only its own types and keys were checked",
            )
        else:
            self._audit = audit
        return not self._audit.status.exit_code

    def refuse(self, refusal: BadFile | Refused, rejects: Rejects | None) -> None:
        if rejects is not None and not self._audit.checks:
            self._audit = replace(self._audit, row_count=rejects.rows_read)
        if rejects and isinstance(refusal, TooManyRejects):
            self._add_rejects(Status.FAIL, str(refusal), rejects)
        else:
            detail = refusal.detail if isinstance(refusal, Refused) else None
            self._add(_LOADABLE, Status.FAIL, note=str(refusal), error_detail=detail)

    def result(self) -> TableResult:
        checks = [*self._own.values(), *self._audit.checks]
        return replace(
            self._audit,
            status=Status.worst([self._audit.status, *(check.status for check in checks)]),
            checks=checks,
            checked_at=now(),
            seconds=round(time.monotonic() - self._started, 3),
        )

    def _add_rejects(self, status: Status, note: str, rejects: Rejects) -> None:
        self._add(
            _LOADABLE,
            status,
            note=note,
            unexpected_count=len(rejects),
            checked_count=rejects.rows_read,
            samples=rejects.samples(),
        )

    def _add(self, title: str, status: Status, **found: Any) -> None:
        self._own[title] = CheckResult(
            id=to_json(["load", [], title]),
            title=title,
            name=title,
            expectation="load",
            status=status,
            severity="critical" if title == _LOADABLE else "warning",
            statement=[f"{title.capitalize()}."],
            **found,
        )
