from typing import Annotated

import typer

from dq.cli.common import Day, say, say_secret
from dq.model.errors import DqError
from dq.model.wording import counted, figure, finding, summary
from dq.opening import open_runner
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
    last_file: Annotated[
        bool,
        typer.Option("--last-file", help="Accept what became of the last load, and no rows."),
    ] = False,
    date: Day = None,
) -> None:
    """Accept today's bad rows, or a figure's new level. What breaks after that still counts."""
    from dq.bad_rows import accepting

    if not (tidy or reason.strip()):
        raise DqError("give a --reason, for whoever finds these rows later")
    runner = open_runner(date, is_full=True)
    file = runner.project.select_one(target)
    if last_file:
        if tidy or check:
            raise DqError("--last-file accepts no rows, so it takes no --tidy and no --check")
        with runner.history.open() as history:
            incident = history.accept_last_file(file.id, reason)
        runner.record()
        say(f"Ended the incident {incident.id} of {file.id} as accepted.")
        return
    suite = runner.suite(file)
    named = suite.check_called(check).id if check else None
    checked = runner.find_faults(suite)
    result = checked.result
    if result.error:
        raise DqError(summary(result))
    if tidy:
        path = accepting.accept(runner.privacy, checked, [], reason)
        say(f"Tidied {path}.")
        say_secret(runner.settings, path)
        unjudged = [each for each in result.checks if each.error]
        for each in unjudged:
            say(safe(f"error: the lines of {each.title} stay as they were: {finding(each)}"))
        raise typer.Exit(2 if unjudged else 0)
    chosen = [each for each in result.checks if each.id == named] if named else result.broken
    if named and not chosen:
        raise DqError(f"the check {check!r} is of a rule that does not fit {suite.id}")
    possible = list(filter(accepting.acceptable(checked).__contains__, chosen))
    path = accepting.accept(runner.privacy, checked, possible, reason)
    for each in possible:
        what = counted(each.unaccepted_count, each.noun)
        if each.unusual:
            what = f"as the new normal: {each.note}"
        elif each.id in checked.remembered.changes:
            what = f"{what if each.by else figure(each.observed_value)} as the new normal"
            if all(change.of_weekday for change in checked.remembered.changes[each.id].values()):
                what += f" of {result.run.date:%A}s"
        print(safe(f"{each.title}: accepted {what}"))
    left = [each for each in chosen if each in result.broken and each not in possible]
    for each in left:
        say(safe(f"error: {each.title} has no rows that can be accepted: {finding(each)}"))
    if possible:
        say(f"Wrote {path}. Commit it with the suite.")
        say_secret(runner.settings, path)
    elif not left:
        say("There are no bad rows to accept.")
    raise typer.Exit(2 if left else 0)
