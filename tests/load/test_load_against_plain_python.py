"""Random loads, beside a model of them in plain Python."""

import csv
import io
import random
from decimal import Decimal

from tests.support.loading import loaded, options, rows

TEXTS = [
    "",
    "a",
    "A",
    "a ",
    "\\",
    "\\N",
    "NULL",
    "'",
    '"',
    "\t",
    "x\ny",
    "x\r\ny",
    "é😀",
    "\\\t\\n",
]


def test_the_table_ends_as_the_model_does(db):
    db.table("id INT PRIMARY KEY, u INT UNIQUE, c VARCHAR(9), d DECIMAL(7, 3)", [])
    options(db, max_rejects=0.99, max_shrink=1, nulls=[], quote="double")
    chance, model = random.Random(5), {}
    for mode in ["replace", "upsert", "upsert"] * 4:
        # Distinct keys and unique values, in another pairing each time, and then some bad rows.
        ids = chance.sample(range(40), 25)
        staying = {} if mode == "replace" else {k: v for k, v in model.items() if k not in ids}
        free = sorted(set(range(45)) - {row[1] for row in staying.values()})
        new = [
            (
                key,
                u,
                chance.choice(TEXTS),
                Decimal(chance.randint(-9999, 9999)).scaleb(-chance.randint(0, 3)),
            )
            for key, u in zip(ids, chance.sample(free, 25), strict=True)
        ]
        bad = [(ids[0], "", "a", 1), (99, new[0][1], "a", 1), (98, "", "a" * 10, 1)]
        separator, mark = chance.choice([",.", ";,", "\t."])
        stream = io.StringIO()
        cells = ([*row[:3], str(row[3]).replace(".", mark)] for row in new + bad)
        csv.writer(stream, delimiter=separator).writerows([["id", "u", "c", "d"], *cells])
        outcome = loaded(db, stream.getvalue(), mode)
        model = staying | {key: (key, u, c or None, d) for key, u, c, d in new}
        assert (outcome.rows_loaded, outcome.rows_rejected) == (25, 3)
        assert [(*row[:3], Decimal(str(row[3]))) for row in rows(db)] == sorted(model.values())
