from dq.cli.common import CheckName, Day, Target
from dq.model.results import Run
from dq.opening import open_suite
from dq.project.settings import Settings
from dq.report.terminal import safe


def why(target: Target, check: CheckName, date: Day = None) -> None:
    """Say what sets a check's bad rows apart from the good ones."""
    from dq.cause.listing import read_bad_rows
    from dq.cause.sampling import sample_of
    from dq.cause.why import explained

    settings, run = Settings.from_env(), Run.by_hand(date.date() if date else None)
    source, suite = open_suite(settings, target)
    for line in explained(read_bad_rows(settings, source, suite, check, run, sample_of)):
        print(safe(line))
