"""Checks tables, and publishes what was found."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from dq.model.errors import DqError
from dq.model.past import GROWTH, UNGROUPED, Past
from dq.model.results import CheckResult, Run, now, on_day
from dq.model.rows import Memory, RowId, is_hidden
from dq.privacy.digests import Digests
from dq.privacy.redacted import RedactedResult, unchecked
from dq.project.accepted import read_accepted
from dq.project.folder import PLUGINS, SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.project.suites import Check, Suite, read_suite
from dq.run_result import RunResult

if TYPE_CHECKING:
    from dq.db.preview import Preview
    from dq.db.snapshot import Snapshot
    from dq.surroundings import Surroundings


def check_tables(
    settings: Settings,
    suites: Iterable[SuiteFile | Suite],
    open_source: Callable[[str], Source],
    run: Run,
    *,
    problems: Iterable[DqError],
    record: bool,
) -> RunResult:
    """`problems` are the project's own, which may have kept a suite out of `suites`."""
    results, errors = [], [str(problem) for problem in problems]
    refusals: dict[str, str] = {}
    opened: dict[str, Source] = {}
    around = _surroundings(settings, run)
    for suite in suites:
        try:
            source = opened[suite.id.source] = open_source(suite.id.source)
        except DqError as error:
            results.append(unchecked(suite.id, run, str(error)))
            continue
        results.append(check_table(settings, source, suite, run, refusals, open_source, around))
        refusals |= results[-1].refusals
    project = around.project
    errors += map(str, project.idle_rules(results))
    if record:
        from dq.coverage import survey

        left_out = {suite.id for suite in project.suites} - {result.id for result in results}
        whole = sorted(opened.keys() - {suite.source for suite in left_out})
        news = [each for name in whole for each in survey(settings, opened[name], results)]
        try:
            return RunResult(publish(settings, *results), errors, recorded=True, news=news)
        except DqError as error:
            errors.append(str(error))
    return RunResult([result.without_rows() for result in results], errors)


def check_table(
    settings: Settings,
    source: Source,
    suite: SuiteFile | Suite,
    run: Run,
    refusals: Mapping[str, str] = MappingProxyType({}),
    open_source: Callable[[str], Source] | None = None,
    around: "Surroundings | None" = None,
) -> RedactedResult:
    """Bad data, a broken suite and a dead database are all results, not exceptions.

    `refusals` says by source why it refused the login in this run. That is not tried again,
    because servers lock an account that keeps failing. `open_source` gives the sources that the
    table is compared with, by default as sources.yml has them.
    """
    from dq.engine.gx.checkpoint import run_checkpoint
    from dq.engine.kinds import KINDS
    from dq.engine.results import blank_result
    from dq.privacy.redaction import redact

    around = around or _surroundings(settings, run)

    def read() -> Suite:
        return suite if isinstance(suite, Suite) else read_suite(suite, run.date, KINDS)

    if refusal := refusals.get(source.name):
        with suppress(DqError):
            refused = replace(blank_result(read(), run), error=refusal, login_refused=True)
            return redact(refused, around.privacy.policy_of_result(refused))

    def check() -> RedactedResult:
        return run_suite(settings, source, read(), run, None, open_source, refusals, around)

    return run_checkpoint(source, suite.id, run, check, settings.root / PLUGINS)


def run_suite(
    settings: Settings,
    source: Source,
    suite: Suite,
    run: Run,
    preview_of: "Callable[[Snapshot], Preview] | None" = None,
    open_source: Callable[[str], Source] | None = None,
    refusals: Mapping[str, str] = MappingProxyType({}),
    around: "Surroundings | None" = None,
) -> RedactedResult:
    """Runs no action. With `preview_of`, it is the audit of a load."""
    from dq.diffing import Differ
    from dq.engine.results import NOT_COMPARED
    from dq.engine.table import check_suite

    around = around or _surroundings(settings, run)
    neighbour = around.finder(source.name).named
    pasts = _pasts(settings, suite, run)
    suite = with_what_is_known(around, suite, run)
    result = check_suite(source, suite, run, around.privacy, pasts, preview_of, neighbour)
    if any(check.error == NOT_COMPARED for check in result.checks):
        differ = Differ(around, open_source or around.project.source, run, refusals)
        result = differ.added_to(result, suite)
    return result


def with_what_is_known(around: "Surroundings", suite: Suite, run: Run) -> Suite:
    """The suite, with its last result and its bad rows."""
    # Before the bad rows: those of a later run would still do, and those of an earlier one not.
    if suite.incremental or any(check.every for check in suite.checks):
        suite = replace(suite, last=_last(around, suite))
    return replace(suite, memories=memories(around, suite, run))


def _surroundings(settings: Settings, run: Run) -> "Surroundings":
    from dq.surroundings import Surroundings

    return Surroundings(settings, run.date)


def accepted_memories(root: Path, digests: Digests, suite: Suite, run: Run) -> dict[str, Memory]:
    accepted: dict[str, dict[RowId, dt.datetime]] = defaultdict(dict)
    unmatched = Counter[str]()
    for each in read_accepted(root, suite.id):
        if digests.can_match(each.row):
            accepted[each.check][each.row] = each.at
        else:
            unmatched[each.check] += 1
    titles = Counter({check.id: check.title for check in suite.checks}.values())
    return {
        check.id: Memory(
            suite.id.name,
            day=run.date if suite.is_dated(check) else None,
            table=suite.table if suite.table in suite.dates_in else None,
            accepted=accepted[check.title] if titles[check.title] == 1 else {},
            unmatched=unmatched[check.title],
        )
        for check in suite.checks
    }


def memories(around: "Surroundings", suite: Suite, run: Run) -> dict[str, Memory]:
    """By each check's id. With no history to ask, the accepted rows are all that is known."""
    from dq.history.rows import RowHistory

    digests = around.privacy.digests
    known = accepted_memories(around.project.root, digests, suite, run)
    recalled = around.recalled(lambda h: RowHistory(h.connection, suite.id).recall(known, digests))
    return recalled or known


def _last(around: "Surroundings", suite: Suite) -> RedactedResult | None:
    return around.recalled(lambda history: history.last_checked(suite.id, or_refused_load=False))


def last_comparisons(around: "Surroundings", suite: Suite) -> list[CheckResult]:
    """A load runs none, and must not pass for their mending."""
    wanted = {check.id for check in suite.checks if check.compares}
    last = _last(around, suite) if wanted else None
    return [last.carry(check) for check in last.checks if check.id in wanted] if last else []


def _pasts(settings: Settings, suite: Suite, run: Run) -> Mapping[str, Past | DqError]:
    asking = [check for check in suite.checks if check.learns or check.by]
    if not asking:
        return {}
    from dq.history import History
    from dq.history.groups import GroupHistory
    from dq.history.readings import ReadingHistory

    at = on_day(run.date, now())

    def past(history: History, check: Check) -> Past:
        groups = GroupHistory(history.connection, suite.id)
        if check.by:
            lately = groups.lately(check.id, run.date if suite.dates_in else now().date())
            return Past(
                at, groups=groups.pasts(check.id, at) if check.learns else {}, lately=lately
            )
        if check.expectation == GROWTH:
            return groups.pasts(check.id, at).get(UNGROUPED, Past(at))
        return Past(at, ReadingHistory(history.connection, suite.id).past(check.id, run, at))

    try:
        with History.open(settings) as history:
            return {check.id: past(history, check) for check in asking}
    except DqError as error:
        return {check.id: error for check in asking}


@contextmanager
def publishing_faults(settings: Settings, record: bool = True) -> Iterator[None]:
    """Puts the project's faults on the front page, even if they keep all from being checked."""
    try:
        yield
    except DqError:
        if record and settings.root.is_dir():
            # The first fault is the one to tell.
            with suppress(DqError):
                publish(settings)
        raise


def publish(
    settings: Settings, *results: RedactedResult, more_to_come: bool = False
) -> list[RedactedResult]:
    """Records the results and brings the sites up to date. Returns the results as recorded.

    With `more_to_come`, the front page may be left to a later call, which must follow.
    """
    from dq.history import History
    from dq.history.erasing import erase
    from dq.history.rows import RowHistory
    from dq.privacy.redaction import id_hider, redact
    from dq.report.publishing import update_sites
    from dq.report.rejects import clear_rejects
    from dq.report.sites import LocalSite
    from dq.surroundings import Surroundings

    with History.open(settings) as history:
        # Read anew, since a column may have been marked while its table was being checked.
        privacy = Surroundings(settings, now().date()).privacy_with(history)
        privacy.add(mark for result in results for mark in result.marks or ())
        erased = erase(history, privacy, results)
        redacted = []
        for result in results:
            policy = privacy.policy_of_result(result)
            redacted.append(redact(result, policy))
            found = (redacted[-1].bad_rows or {}).values()
            if any(is_hidden(row) for each in found for row in each.ids or ()):
                # A precaution erases nothing, but its digests must meet their like.
                RowHistory(history.connection, result.id).hide(id_hider(policy))
        recorded = history.record(redacted)
        try:
            with history.locked():
                update_sites(settings, history, privacy.project, more_to_come)
        finally:
            with history.locked():
                LocalSite(settings.site_dir).clear_copies(erased, in_use=settings.uses_local_site)
                clear_rejects(history, privacy, erased)
    return recorded
