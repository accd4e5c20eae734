"""A project as someone on call meets it: its alerts, its pages and its metrics."""

import datetime as dt
import html
import re

from prometheus_client.parser import text_string_to_metric_families

from dq.alerts.command import alert
from dq.checking import check_all
from dq.history import HistoryStore
from dq.model.names import SuiteId
from dq.project.folder import Project
from dq.report import addresses
from dq.report.metrics import metrics
from dq.report.table_state import table_states

T = SuiteId("db", "t")


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page.partition("<main>")[2])).split())


def samples(exposition, name):
    families = text_string_to_metric_families(exposition)
    return [each for family in families for each in family.samples if each.name == name]


class OnCall:
    """It reads the channel #a."""

    def __init__(self, db, monkeypatch):
        self.db, self.message, self.down = db, None, None
        monkeypatch.setenv("DQ_ALERT_SLACK", "#a")

    def run(self, day=None, *targets):
        """`dq check --alert`. Returns the label of each line that was sent."""
        runner = self.db.runner(dt.date(2026, 3, day) if isinstance(day, int) else day)
        found = check_all(runner, runner.project.select(targets), [], record=True)
        self.message, self.heard = None, {}
        self.faults = alert(runner, found, targets, self._deliver)
        self.message = self.heard.get("#a")
        return [line.label for line in self.message.lines] if self.message else []

    def accept(self, *options):
        done = self.db.dq("accept", "db.t", "--reason", "it may stay", *options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def page(self, address=addresses.FRONT):
        return words((self.db.settings.site_dir / address).read_text())

    def table_page(self):
        return self.page(addresses.table(T))

    def open(self):
        with HistoryStore(self.db.settings).open() as history:
            return history.incidents.open()

    def metrics(self):
        with HistoryStore(self.db.settings).open() as history:
            return metrics(table_states(history, Project.read(self.db.root)), [])

    def _deliver(self, recipient, message):
        if recipient.address == self.down:
            raise ConnectionError("it is down")
        self.heard[recipient.address] = message
