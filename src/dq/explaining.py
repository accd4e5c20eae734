"""What a check would ask of its database, found without reading a row or recording a thing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from dq.engine.kinds import KINDS
from dq.engine.rehearsal import Rehearsal
from dq.engine.results import NOT_COMPARED
from dq.engine.table import check_suite
from dq.model.errors import DqError
from dq.model.explanation import Explanation
from dq.model.past import Past
from dq.model.results import CheckResult, Run, now
from dq.model.wording import moment
from dq.privacy.redacted import HIDDEN
from dq.project.folder import SuiteFile
from dq.project.settings import Settings
from dq.project.sources import Source
from dq.project.suites import read_suite
from dq.run import with_what_is_known
from dq.surroundings import Surroundings


def explain(
    settings: Settings, files: Iterable[SuiteFile], open_source: Callable[[str], Source], run: Run
) -> Iterator[Explanation]:
    around = Surroundings(settings, run.date)
    # Servers lock an account that keeps failing.
    refusals: dict[str, str] = {}
    for file in files:
        blank = Explanation(file.id.source, file.id.name, file.id.name)
        try:
            if refusal := refusals.get(file.id.source):
                raise DqError(refusal)
            source, suite = open_source(file.id.source), read_suite(file, run.date, KINDS)
            suite = with_what_is_known(around, suite, run)
        except DqError as error:
            yield replace(blank, errors=[str(error)])
            continue
        if source.path:
            yield replace(blank, notes=["its checks run on a copy of the file, and on no server"])
            continue
        # No query depends on a check's past figures.
        pasts, rehearsal = {check.id: Past(now()) for check in suite.checks}, Rehearsal()
        result = check_suite(source, suite, run, around.privacy, pasts, ledger=rehearsal)
        listing = {c.id: c.title for c in result.checks if [HIDDEN] in c.arguments.values()}
        if listing:
            others = replace(suite, checks=[c for c in suite.checks if c.id not in listing])
            rehearsal = Rehearsal()
            if others.checks:
                check_suite(source, others, run, around.privacy, pasts, ledger=rehearsal)
        unshown = [
            f"{title}: it is left out, as it lists sensitive values" for title in listing.values()
        ]
        refusals |= result.refusals
        failed = (c for c in result.checks if c.error and c.error != NOT_COMPARED)
        yield replace(
            blank,
            table=result.table,
            queries=rehearsal.queries,
            notes=[
                *result.notes,
                *unshown,
                *(note for check in result.checks for note in _notes(check)),
            ],
            errors=[result.error] if result.error else [f"{c.title}: {c.error}" for c in failed],
        )


def _notes(check: CheckResult) -> Iterator[str]:
    if check.carried:
        yield f"{check.title}: it is not due, and last ran at {moment(check.carried.at)} UTC"
    elif check.error == NOT_COMPARED:
        yield (
            f"{check.title}: it scans both tables on connections of its own, and then reads the "
            "parts that differ; those queries are not shown"
        )
