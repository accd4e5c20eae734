from typing import Annotated

import typer

from dq.cli.common import Day, open_project, open_source, say
from dq.model.errors import DqError, did_you_mean
from dq.model.results import CheckResult, Run, TableResult
from dq.model.wording import counted, finding, summary
from dq.project.settings import Settings
from dq.report.terminal import safe


def accept(
    target: Annotated[str, typer.Argument(metavar="SOURCE.TABLE")],
    reason: Annotated[str, typer.Option(help="Why these rows may stay as they are.")],
    check: Annotated[
        str | None, typer.Option(help="Its name or title. Default: each check that is broken.")
    ] = None,
    date: Day = None,
) -> None:
    """Accept today's bad rows, so that a check passes until any other row is bad."""
    from dq import accepting
    from dq.engine.kinds import KINDS
    from dq.project.suites import read_suite
    from dq.run import run_suite

    settings, run = Settings.from_env(), Run.by_hand(date.date() if date else None)
    project = open_project(settings)
    if target in project.sources:
        raise DqError(f"name one table, as in {target}.TABLE")
    (file,) = project.select([target])
    suite = read_suite(file, run.date, KINDS)
    result = run_suite(settings, open_source(project, file.source), suite, run)
    if result.error:
        raise DqError(summary(result))
    chosen = [_named(result, check)] if check else result.broken
    listed = {key for key, found in (result.bad_rows or {}).items() if found.ids}
    possible = [each for each in chosen if each.id in listed]
    path = accepting.accept(settings.root, result, possible, reason)
    for each in possible:
        print(safe(f"{each.title}: accepted {counted(each.unaccepted_count, 'row')}"))
    left = [each for each in chosen if each in result.broken and each not in possible]
    for each in left:
        say(safe(f"error: {each.title} has no rows that can be accepted: {finding(each)}"))
    if possible:
        say(f"Wrote {path}. Commit it with the suite.")
    elif not left:
        say("There are no bad rows to accept.")
    raise typer.Exit(2 if left else 0)


def _named(result: TableResult, name: str) -> CheckResult:
    found = [check for check in result.checks if name in {check.name, check.title}]
    if len(found) == 1:
        return found[0]
    if found:
        titles = ", ".join(repr(check.title) for check in found)
        raise DqError(f"{name!r} names several checks; choose from {titles}")
    hint = did_you_mean(name, (check.name or check.title for check in result.checks))
    raise DqError(f"{result.id} has no check {name!r}{hint}")
