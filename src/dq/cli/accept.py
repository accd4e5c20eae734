from functools import partial
from typing import Annotated

import typer

from dq.cli.common import Day, say, say_secret
from dq.model.errors import DqError
from dq.model.results import Run
from dq.model.wording import counted, finding, summary
from dq.opening import open_source, open_suite
from dq.project.settings import Settings
from dq.report.terminal import safe


def accept(
    target: Annotated[str, typer.Argument(metavar="SOURCE.TABLE")],
    reason: Annotated[str, typer.Option(help="Why these rows may stay as they are.")] = "",
    check: Annotated[
        str | None, typer.Option(help="Its name or title. Default: each check that is broken.")
    ] = None,
    tidy: Annotated[
        bool, typer.Option("--tidy", help="Accept nothing: drop mended rows, hide sensitive keys.")
    ] = False,
    date: Day = None,
) -> None:
    """Accept today's bad rows, so that a check passes until any other row is bad."""
    from dq import accepting
    from dq.engine.kinds import KINDS
    from dq.project.suites import read_suite
    from dq.run import run_suite
    from dq.surroundings import Surroundings

    if not (tidy or reason.strip()):
        raise DqError("give a --reason, for whoever finds these rows later")
    settings, run = Settings.from_env(), Run.by_hand(date.date() if date else None, is_full=True)
    source, file = open_suite(settings, target)
    suite = read_suite(file, run.date, KINDS)
    named = suite.check_called(check).id if check else None
    around = Surroundings(settings, run.date)
    opener = partial(open_source, around.project)
    result = run_suite(settings, source, suite, run, open_source=opener, around=around)
    if result.error:
        raise DqError(summary(result))
    if tidy:
        path = accepting.accept(around.privacy, result, [], reason)
        say(f"Tidied {path}.")
        say_secret(settings, path)
        return
    chosen = [each for each in result.checks if each.id == named] or result.broken
    listed = {key for key, found in (result.bad_rows or {}).items() if found.ids}
    possible = [each for each in chosen if each.id in listed and not each.error]
    path = accepting.accept(around.privacy, result, possible, reason)
    for each in possible:
        print(safe(f"{each.title}: accepted {counted(each.unaccepted_count, each.noun)}"))
    left = [each for each in chosen if each in result.broken and each not in possible]
    for each in left:
        say(safe(f"error: {each.title} has no rows that can be accepted: {finding(each)}"))
    if possible:
        say(f"Wrote {path}. Commit it with the suite.")
        say_secret(settings, path)
    elif not left:
        say("There are no bad rows to accept.")
    raise typer.Exit(2 if left else 0)
