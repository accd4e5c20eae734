from dq.cli.common import CheckName, Day, Target
from dq.opening import open_runner
from dq.report.terminal import safe


def why(target: Target, check: CheckName, date: Day = None) -> None:
    """Say what sets a check's bad rows apart from the good ones."""
    from dq.bad_rows.sampling import sample_of
    from dq.bad_rows.why import explained
    from dq.checks.base.identity import Wanted

    runner = open_runner(date)
    suite = runner.suite(runner.project.select_one(target))
    for line in explained(runner.list_bad_rows(suite, check, Wanted(), sample_of)):
        print(safe(line))
