"""Profiles a test's database, and checks it with the suites that this wrote."""

from dq.checks import KINDS
from dq.model.results import Run, Status, now
from dq.profile import profile
from dq.project.folder import Project
from dq.project.suites import read_suite
from tests.support.running import check_table


def run_profile(db, table=None, source="db", **options):
    outcomes = profile(db.runner(None), source, table, **options)
    return {each.table: each for each in outcomes}


def broken(db):
    """The titles of the checks that do not pass."""
    project = Project.read(db.root)
    assert db.lint() == []
    titles = []
    for suite in project.suites:
        result = check_table(db.settings, suite, Run.by_hand())
        assert result.error is None
        assert [check.error for check in result.checks if check.status is Status.ERROR] == []
        titles += [check.title for check in result.broken]
    return titles


class Written:
    """A table's new suite, which is known to pass."""

    def __init__(self, db, table="t", **options):
        (self.outcome,) = run_profile(db, table, **options).values()
        assert not hasattr(self.outcome, "error"), self.outcome
        self.text = self.outcome.path.read_text("utf-8")
        (file,) = [f for f in Project.read(db.root).suites if f.path == self.outcome.path]
        self.suite = read_suite(file, now().date(), KINDS)
        assert broken(db) == []

    def of(self, *columns):
        """The checks on just these columns, by their short names."""
        return {
            check.kind.title or (check.kind.short or [check.expectation])[0]: check
            for check in self.suite.checks
            if check.columns == list(columns)
        }

    def arguments(self, column, kind):
        return {k: v for k, v in self.of(column)[kind].arguments.items() if k != "column"}
