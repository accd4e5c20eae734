"""Runs and records checks, for tests that look only at the results."""

from dq.bad_rows.accepting import accept
from dq.model.results import Run
from dq.privacy.redacted import Checked
from dq.runner import Runner

_checked = {}


def check_table(settings, suite, run):
    checked = Runner(settings, run).check(suite)
    _checked[run.id, suite.id] = checked
    return checked.result


def whole(result):
    """The result, with what its check left for the history."""
    return _checked.get((result.run.id, result.id), Checked(result))._replace(result=result)


def record(history, results):
    return history.record(list(map(whole, results)))


def publish(settings, *results, **options):
    return Runner(settings, Run.by_hand()).record(*map(whole, results), **options)


def accept_all(db, day, reason="legacy"):
    """The bad rows of the project's first suite. Returns its file."""
    runner = db.runner(day, is_full=True)
    found = runner.find_faults(runner.suite(runner.project.suites[0]))
    return accept(runner.privacy, found, found.result.checks, reason)
