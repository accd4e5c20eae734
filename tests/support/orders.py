"""A made-up table of orders that has come in day by day."""

import datetime as dt
import json
import random

from dq.model.results import now

COLUMNS = (
    "id INT PRIMARY KEY, email VARCHAR(60), name VARCHAR(40), channel VARCHAR(10), "
    "net DECIMAL(12, 2), tax DECIMAL(12, 2), total DECIMAL(12, 2), doc JSON, "
    "created_at DATETIME, paid_at DATETIME, status VARCHAR(10), shipped_at DATETIME"
)
NAMES = ["Ann Adler", "Zoë Brown", "Jörg Costa", "Omar Diaz", "Kim Evans", "Ravi Okafor", "Eva Fox"]


def orders(days=24, daily=120, end=None, change=lambda row, age: None, seed=1):
    """`change` gets each row and its age in days. It edits it, or returns True to drop it."""
    draw, rows = random.Random(seed), []
    end = end or now().replace(tzinfo=None, microsecond=0) - dt.timedelta(minutes=1)
    for age in reversed(range(days)):
        day = end - dt.timedelta(days=age)
        count = round(daily * draw.gauss(1, 0.05) * (0.6 if day.weekday() == 6 else 1))
        for ago in sorted((draw.randrange(1, 86_000) for _ in range(count)), reverse=True):
            at, net = day - dt.timedelta(seconds=ago), round(draw.lognormvariate(3, 0.6), 2)
            shipped = at + dt.timedelta(hours=draw.uniform(6, 40) // 1)
            row = {
                "id": len(rows) + 1,
                "email": None if draw.random() < 0.08 else f"c{draw.randrange(9999)}@example.com",
                "name": f"{draw.choice(NAMES)}{'son' * draw.randrange(3)}",
                "channel": draw.choices(["web", "app", "kiosk"], [5, 3, 2])[0],
                "net": net,
                "tax": (tax := round(net * draw.choice([0.07, 0.19]), 2)),
                "total": round(net + tax, 2),
                "doc": {"box": {"kg": draw.randint(1, 30)}, "build": "1.0"},
                "created_at": at,
                "paid_at": at + dt.timedelta(seconds=draw.randrange(5, 50)),
                "status": "shipped" if shipped < end else "open",
                "shipped_at": shipped if shipped < end else None,
            }
            if change(row, age) is not True:
                rows.append(tuple(map(_cell, row.values())))
    return rows


def _cell(value):
    if isinstance(value, dict):
        return json.dumps(value)
    return str(value) if isinstance(value, dt.datetime) else value
