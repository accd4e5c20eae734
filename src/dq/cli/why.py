from dataclasses import replace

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
    from dq.engine.kinds import KINDS
    from dq.project.suites import read_suite
    from dq.run import memories
    from dq.surroundings import Surroundings

    settings, run = Settings.from_env(), Run.by_hand(date.date() if date else None)
    source, file = open_suite(settings, target)
    around, suite = Surroundings(settings, run.date), read_suite(file, run.date, KINDS)
    suite = replace(suite, memories=memories(around, suite, run))
    for line in explained(read_bad_rows(around, source, suite, check, run, sample_of)):
        print(safe(line))
