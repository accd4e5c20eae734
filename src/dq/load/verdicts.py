"""A load's own findings, as checks that stand before the audit's in its result."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dq.db.preview import StandIn
from dq.db.table import Table
from dq.files.errors import BadFile
from dq.load.auditing import audit
from dq.load.job import Job
from dq.load.outcome import Refused, TooManyRejects
from dq.load.rejects import Fault, Rejects, some_lines
from dq.model.exact_json import to_json
from dq.model.figures import Remembered
from dq.model.results import CheckResult, Status, Step, now
from dq.privacy.redacted import Checked

_LOADABLE = "the file can be loaded"
_COLUMNS = "the file has the table's columns"
_AUDITED = "the load is audited"


class Verdicts:
    def __init__(self, job: Job, target: Table, file_name: str) -> None:
        self._file_name = file_name
        self._failed: list[tuple[Sequence[int], Fault]] = []
        self._is_audited = False
        self._job, self._started = job, time.monotonic()
        self._columns = target.types
        self._own: dict[str, CheckResult] = {}
        self._audit = replace(job.blank_result(), row_count=0)
        self._remembered = Remembered()
        self._add(_LOADABLE, Status.PASS)

    def add_columns(self, doubts: list[str]) -> None:
        advice = "if that is meant, list them in `ignore_columns` under `file` in the suite"
        if doubts:
            self._add(_COLUMNS, Status.WARN, note="; ".join([*doubts, advice]))
        else:
            self._add(_COLUMNS, Status.PASS)

    def add_rows(self, rejects: Rejects, more: str) -> None:
        if rejects:
            note = f"left out of {self._file_name}: {rejects.describe()}{more}"
            self._add_rejects(Status.WARN, note, rejects)
        else:
            self._add(_LOADABLE, Status.PASS, unexpected_count=0, checked_count=rejects.rows_read)
        self._audit = replace(self._audit, row_count=rejects.rows_read)

    def audit(self, stand_in: StandIn | None) -> bool:
        """Returns whether the rows may be published."""
        result, self._remembered, doubts = audit(self._job, stand_in)
        self._is_audited = True
        if not self._job.suite:
            result = replace(result, row_count=self._audit.row_count)
            doubts.insert(0, "the table has no suite, so only its own types and keys were checked")
        if doubts:
            self._add(_AUDITED, Status.WARN, note="; ".join(dict.fromkeys(doubts)))
        lines = {
            check if suite == result.suite else f"{suite}:{check}": found
            for (suite, check), found in (stand_in.bad_lines if stand_in else {}).items()
        }
        checks = [self._located(check, lines.get(check.id, ())) for check in result.checks]
        self._audit = replace(result, checks=checks)
        return not (result.error or any(check.status.exit_code for check in checks))

    def add_failed_rows(self, rejects: Rejects) -> None:
        for lines, fault in self._failed:
            rejects.add_failed(lines, fault)

    def refuse(self, refusal: BadFile | Refused, rejects: Rejects | None) -> None:
        if rejects is not None and not self._audit.checks:
            self._audit = replace(self._audit, row_count=rejects.rows_read)
        note = str(refusal)
        if self._file_name not in note:
            note = f"{self._file_name}: {note}"
        if self._job.suite and not self._is_audited:
            note += "; the suite did not get to run"
        if rejects and isinstance(refusal, TooManyRejects):
            self._add_rejects(Status.FAIL, note, rejects)
        else:
            detail = refusal.detail if isinstance(refusal, Refused) else None
            self._add(_LOADABLE, Status.FAIL, note=note, error_detail=detail)

    def checked(self) -> Checked:
        checks = [*self._own.values(), *self._audit.checks]
        result = replace(
            self._audit,
            checks=checks,
            columns=self._audit.columns or self._columns,
            checked_at=now(),
            seconds=round(time.monotonic() - self._started, 3),
        )
        return self._job.redacted(result, self._remembered)

    def _located(self, check: CheckResult, lines: Sequence[int]) -> CheckResult:
        if not lines or check.status is Status.PASS:
            return check
        if check.status is Status.FAIL:
            self._failed.append((lines, Fault(tuple(check.columns), f"fails {check.title}")))
        place = f"{self._file_name}, {some_lines(lines)}"
        return replace(check, note=f"{check.note}; {place}" if check.note else place)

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
            id=to_json([Step.LOAD, [], title]),
            title=title,
            name=title,
            expectation=Step.LOAD,
            status=status,
            severity="critical" if title == _LOADABLE else "warning",
            statement=[f"{title.capitalize()}."],
            **found,
        )
