"""Months of hourly results, written straight into a history."""

import datetime as dt
import random
from dataclasses import replace

from dq.checks import KINDS
from dq.history import HistoryStore, documents, schema
from dq.model.results import Run, now
from dq.project.folder import Project
from tests.support.running import check_table, publish

_NUMBERS = 100_000
SUITE = """
    table: t
    owner: shop-team
    columns:
      id: [not_null, unique]
      ref: [not_null, unique, matches: '^ORD-[0-9]+$']
      customer_id: [not_null]
      email: [matches: '^[^@]+@[^@]+$']
      status: [not_null, in_set: [pending, paid, shipped, cancelled]]
      amount: [not_null, between: {min_value: 0}, steady: mean]
      ordered_at: [not_null]
    checks:
      - steady
      - holds: amount < 100000
"""


def orders(database):
    """A table on which three of SUITE's fifteen checks fail."""
    rows = [
        (
            n,
            f"ORD-{n:010}",
            None if n % 20 == 1 else n,
            f"user{n}{'.' if n % 20 == 2 else '@'}example.com",
            "paid",
            -n if n % 20 == 3 else n,
            "2026-01-01 12:00:00",
        )
        for n in range(1, 601)
    ]
    texts = "email TEXT, status TEXT, amount REAL, ordered_at DATETIME"
    database.table(f"id INT PRIMARY KEY, ref TEXT, customer_id INT, {texts}", rows)


def check(database, name="t"):
    """Today's run of SUITE."""
    database.suite(SUITE, name)
    project = Project.read(database.root)
    suite = next(each for each in project.suites if each.id.name == name)
    return check_table(database.settings, suite, Run.by_hand())


def _learns(check):
    return KINDS[check.expectation].learns


def hourly(seeds, hours):
    """The oldest first. Every count, time and sample changes from run to run."""
    chance, end = random.Random(1), now()

    def cell(value):
        if isinstance(value, str):
            return f"user{chance.randrange(10**6)}.example.{chance.choice(['com', 'org', 'net'])}"
        return value and chance.randrange(10**6) * (1 if value > 0 else -1)

    def varied(check, rows):
        changes = {key: rows for key in ("row_count", "checked_count") if getattr(check, key)}
        if check.counts_rows:
            changes |= {"new_count": 0, "fixed_count": 0}
        if _learns(check):
            figure = round(chance.gauss(rows, 1000), 2)
            bounds = round(rows * 0.9, -3), round(rows * 1.1, -3)
            changes |= {"observed_value": figure, "bounds": bounds, "note": None}
        if check.samples:
            samples = [[cell(value) for value in row] for row in check.samples.rows]
            changes |= {"samples": replace(check.samples, rows=samples)}
            counts = ("unexpected_count", "new_count", "fixed_count")
            changes |= {key: chance.randrange(20, 999) for key in counts}
        return replace(check, **changes)

    for hour in range(hours, 0, -1):
        start = end - dt.timedelta(hours=hour)
        run = Run(f"scheduled__{start:%Y-%m-%dT%H}:00:00+00:00", start.date(), "dq_shop")
        for seed in seeds:
            rows = chance.randrange(900_000, 1_000_000)
            yield replace(
                seed,
                run=run,
                checked_at=start + dt.timedelta(seconds=chance.uniform(0, 60)),
                row_count=rows,
                seconds=round(chance.uniform(1, 9), 3),
                checks=[varied(check, rows) for check in seed.checks],
                queries=[
                    replace(each, ms=[chance.randrange(2000) for _ in each.ms])
                    for each in seed.queries
                ],
            )


def fill(settings, checked, hours):
    """Publishes these results, and puts `hours` of others before each, which have no pages."""
    with HistoryStore(settings).open() as history:
        history.connection.execute(schema.state.update().values(revision=hours * len(checked)))
        so_far = [(*result.id, _NUMBERS) for result in checked]
        history.connection.execute(schema.suites.insert().values(so_far))
    seeds = publish(settings, *checked)
    with HistoryStore(settings).open() as history, history.locked():
        execute = history.connection.execute
        ids = {(s.suite, s.check_id): s.id for s in execute(schema.steady_checks.select())}
        rows, readings = [], []
        for index, result in enumerate(hourly(seeds, hours)):
            number = _NUMBERS - hours + index // len(seeds)
            rows.append(documents.rows_of(result, number, index + 1)[1])
            for check in (check for check in result.checks if _learns(check)):
                place = ids[result.suite, check.id], result.run.date, result.checked_at.time()
                reading = *place, number, *documents.figures_of(check)[1:]
                readings.append(dict(zip(schema.readings.c.keys(), reading, strict=True)))
            if len(rows) == 1000 or index + 1 == hours * len(seeds):
                execute(schema.results.insert(), rows)
                execute(schema.readings.insert(), readings)
                rows, readings = [], []
