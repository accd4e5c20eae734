"""Each pair of databases finds the differences that Python's own == does."""

import datetime as dt
import json
import math
import random
from collections import Counter
from decimal import Decimal

import pytest

from tests.support.comparing import counts

MOMENT = dt.datetime(2026, 3, 29, 2, 30)
TEXTS = ["Ann", "ann", "Ann ", "", "é", "e", "<null>", "1.0", "1", "a|b", "ÿ", "x" * 150]
DOUBLES = [
    0.1,
    1e22,
    -1.2345678901234567e-300,
    1 / 3,
    100.0,
    1234567890123456.8,
    -1.2345678901234567e-5,
]
VALUES = {
    "whole": [0, -1, 1, 2**53, 2**53 + 1, -(2**62)],
    "total": [*map(Decimal, ["0", "1.5", "1.51", "-0.01", "100", "10", "999999.99"])],
    "share": [*DOUBLES, *(math.nextafter(each, 0) for each in DOUBLES)],
    "name": TEXTS,
    "essay": [*TEXTS, "😀", "y" * 9000, "y" * 8999 + "z", 'two\n"lines"'],
    "day": [dt.date(2026, 3, 2), dt.date(2026, 2, 3), dt.date(1900, 1, 1)],
    "at": [MOMENT + dt.timedelta(microseconds=n) for n in (0, 1, 10, 500_000, 10**7)],
    "raw": [b"\xff", b"\xfe", b"\x00", b"\x00\x00", b"a", b"A"],
    "doc": [
        {"a": 2, "bb": [2.5]},
        {"a": "2", "bb": [2.5]},
        {"a": 2, "bb": None},
        {"a": 2},
        [],
        ["é"],
    ],
}
# The original takes the first of a column's types, and the copy the last.
ON_MYSQL = {
    "whole": ["BIGINT", "DECIMAL(30,2)"],
    "total": ["DECIMAL(8,2)", "DECIMAL(14,4)"],
    "share": ["DOUBLE"],
    "name": ["VARCHAR(200) CHARSET latin1", "VARCHAR(300) CHARSET utf16"],
    "essay": ["TEXT", "LONGTEXT COLLATE utf8mb4_bin"],
    "day": ["DATE", "DATETIME(3)"],
    "at": ["DATETIME(6)"],
    "raw": ["VARBINARY(9)", "BLOB"],
    "doc": ["JSON"],
}
TYPES = {
    "postgres": ON_MYSQL
    | {"name": ["VARCHAR(200)"], "essay": ["TEXT"], "raw": ["BYTEA"], "doc": ["JSON", "JSONB"]},
    "sqlite": {name: types[:1] for name, types in ON_MYSQL.items()}
    | {"name": ["TEXT"], "total": ["REAL", "TEXT"], "at": ["TEXT", "DATETIME"]},
}
KEYS = {
    "integers": (["id BIGINT"], [(n,) for n in range(-150, 150)]),
    "far apart": (["id BIGINT"], [(n**9 * (-1) ** n,) for n in range(120)]),
    "text and date": (
        ["code VARCHAR(20)", "opened DATE"],
        [(f"é{n % 40}", dt.date(2026, 1, 1 + n // 40)) for n in range(160)],
    ),
}


def stored(value, chance):
    if isinstance(value, dict):
        value = dict(chance.sample(list(value.items()), len(value)))
    if isinstance(value, dict | list):
        return json.dumps(value, separators=chance.choice([(",", ":"), (", ", ": ")]))
    return str(value) if isinstance(value, Decimal | dt.date) else value


@pytest.mark.parametrize("keys", KEYS)
def test_the_differences_are_those_of_plain_python(pair, keys, tmp_path):
    chance = random.Random(f"{pair.original.kind} {pair.copy.kind} {keys}")
    key_columns, every_key = KEYS[keys]
    key = [column.split()[0] for column in key_columns]
    # Two files cannot know that their text is JSON, or that 1.0 is text.
    are_files = pair.original.kind == pair.copy.kind == "file"
    values = {n: v for n, v in VALUES.items() if not (are_files and n in {"doc", "name", "essay"})}

    def drawn(name):
        return chance.choice([None, *values[name]])

    ours = {k: {name: drawn(name) for name in values} for k in every_key if chance.random() < 0.97}
    theirs = {k: dict(ours.get(k) or dict.fromkeys(values)) for k in every_key}
    for each in chance.sample(every_key, 3):
        del theirs[each]
    for row in chance.sample(list(theirs.values()), 40):
        row |= {name: drawn(name) for name in chance.sample(list(values), chance.randint(1, 2))}
    for db, rows, choice in ((pair.original, ours, 0), (pair.copy, theirs, -1)):
        types = TYPES.get(db.kind, ON_MYSQL)
        columns = [*key_columns, *(f"{name} {types[name][choice]}" for name in values)]
        cells = [tuple(stored(v, chance) for v in (*k, *row.values())) for k, row in rows.items()]
        db.table(", ".join([*columns, f"PRIMARY KEY ({','.join(key)})"]), cells)

    check = pair.diff(tmp_path / "found.jsonl", key=key)

    changes = {
        k: [name for name in values if ours[k][name] != theirs[k][name]]
        for k in ours.keys() & theirs
    }
    expected = {k: ("changed", set(names)) for k, names in changes.items() if names}
    expected |= dict.fromkeys(ours.keys() - theirs, ("missing", set()))
    expected |= dict.fromkeys(theirs.keys() - ours, ("extra", set()))
    kinds = Counter(kind for kind, _ in expected.values())
    assert check.error is None
    found = {
        tuple(str(line[name]) for name in key): (
            line["difference"],
            set(filter(None, (line["changed columns"] or "").split(", "))),
        )
        for line in map(json.loads, (tmp_path / "found.jsonl").read_text().splitlines())
    }
    assert found == {tuple(map(str, k)): what for k, what in expected.items()}
    assert counts(check) == (kinds["missing"], kinds["extra"], kinds["changed"])
    assert check.changed_columns == Counter(name for names in changes.values() for name in names)
    assert (check.row_count, check.unexpected_count) == (len(ours), len(expected))
