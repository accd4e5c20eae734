"""Draws tables and checks, and compares each database with a plain statement of the rules."""

import json
import math
import re
import statistics
from collections import Counter
from decimal import Decimal
from fractions import Fraction

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

WORDS = [
    *(
        "a",
        "A",
        "a ",
        " a",
        "á",
        "ab",
        "😀",
        "😃",
        "",
        " ",
        "\t",
        "a\r",
        "a\n",
        "ß",
        "ss",
        "%",
        "\\",
    ),
    *("0", "1", "1.0", "01", "-1", "1e1", ".5", "1x", "1\n", "null", "9007199254740993"),
]
INTEGERS = [-1, 0, 1, 2, 10, 2**53, 2**53 + 1]
DECIMALS = [Decimal(text) for text in ("-1.00", "0.00", "0.10", "0.20", "0.30", "0.50", "1.00")]
DOUBLES = [-1.0, 0.0, 0.1, 0.2, 0.3, 1.0]
COLUMNS = {
    "word": ("VARCHAR(30)", WORDS),
    "prose": ("TEXT", WORDS),
    "whole": ("BIGINT", INTEGERS),
    "exact": ("DECIMAL(6,2)", DECIMALS),
    "single": ("FLOAT", DOUBLES),
    "doc.field": ("JSON", [*WORDS, *INTEGERS]),
}
TEXT = {"word", "prose", "doc.field"}
PATTERNS = [r"^[a-z]+$", r"^.$", r"^\d+\Z", r"(?i)^A", r"\s", r"^[^a]*$", r"\\", "%", r"\u00e1"]
NUMBERS = [*INTEGERS, *DECIMALS]


def number(value):
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", str(value)):
        return Fraction(Decimal(str(value)))
    return None


def equal(a, b, as_text):
    if a is None or b is None:
        return False
    return str(a) == str(b) if as_text else number(a) is not None and number(a) == number(b)


def within(value, low, high):
    return value is not None and Fraction(low) <= value <= Fraction(high)


def bad_values(values, is_good):
    return sum(not is_good(value) for value in values if value is not None)


def repeats(keys):
    return sum(count for count in Counter(keys).values() if count > 1)


def key(value):
    return None if value is None else str(value)


def nearest_rank(numbers):
    return sorted(numbers)[math.ceil(Fraction(3, 4) * len(numbers)) - 1]


@st.composite
def checks(draw, table):
    """A check, and its right count of bad rows or its right verdict."""
    name, other = draw(
        st.lists(st.sampled_from(list(COLUMNS)), min_size=2, max_size=2, unique=True)
    )
    text = draw(st.sampled_from(sorted(TEXT)))
    skip = draw(st.sampled_from([0, 0, 1]))
    rows = table[skip:]
    values, texts = [row[name] for row in rows], [row[text] for row in rows]
    pairs = [(row[name], row[other]) for row in rows if (row[name], row[other]) != (None, None)]
    low, high = sorted(draw(st.lists(st.sampled_from(NUMBERS), min_size=2, max_size=2)))
    members = draw(st.lists(st.sampled_from([*WORDS, *NUMBERS]), min_size=1, max_size=6))
    pattern = draw(st.sampled_from(PATTERNS))
    both_text = {name, other} <= TEXT
    numbers = [number(value) for value in values if value is not None]

    def is_member(value):
        return any(equal(value, m, name in TEXT and isinstance(m, str)) for m in members)

    def adds_up(a, b):
        return None not in (number(a), number(b)) and number(a) + number(b) == Fraction(high)

    def figure_fits(figure):
        return bool(numbers) and None not in numbers and within(figure(numbers), low, high)

    column, bounds = {"column": name}, {"min_value": low, "max_value": high}
    both = {"column_list": [name, other]}
    figures = {"min": min, "max": max, "sum": sum, "mean": statistics.mean}
    # A forbidden member that a column of numbers cannot hold is an error.
    is_text = column["column"] in {"word", "prose", "doc.field"}
    forbidden = [77, *(m for m in members if is_text or number(m) is not None)]
    options = [
        ("not_null", column, values.count(None)),
        ("not_blank", {"column": text}, sum(v is None or not str(v).strip() for v in texts)),
        ("unique", column, repeats(key(v) for v in values if v is not None)),
        ("between", column | bounds, bad_values(values, lambda v: within(number(v), low, high))),
        ("in_set", column | {"value_set": members}, bad_values(values, is_member)),
        (
            "expect_column_values_to_not_be_in_set",
            column | {"value_set": forbidden},
            bad_values(values, lambda v: not is_member(v)),
        ),
        (
            "matches",
            {"column": text, "regex": pattern},
            bad_values(texts, lambda v: re.search(pattern, str(v))),
        ),
        (
            "length",
            {"column": text, "min_value": 1, "max_value": 1},
            bad_values(texts, lambda v: len(str(v)) == 1),
        ),
        (
            "references",
            column | {"to": f"t.{other}"},
            bad_values(values, lambda v: any(equal(v, row[other], both_text) for row in table)),
        ),
        (
            "expect_column_pair_values_to_be_equal",
            {"column_A": name, "column_B": other},
            sum(not equal(a, b, both_text) for a, b in pairs),
        ),
        ("expect_compound_columns_to_be_unique", both, repeats((key(a), key(b)) for a, b in pairs)),
        (
            "expect_multicolumn_sum_to_equal",
            both | {"sum_total": high},
            sum(not adds_up(a, b) for a, b in pairs),
        ),
        *(
            (f"expect_column_{word}_to_be_between", column | bounds, figure_fits(figure))
            for word, figure in (figures | {"median": statistics.median}).items()
        ),
        (
            "expect_column_quantile_values_to_be_between",
            column | {"quantile_ranges": {"quantiles": [0.75], "value_ranges": [[low, high]]}},
            figure_fits(nearest_rank),
        ),
        (
            "expect_column_unique_value_count_to_be_between",
            column | {"min_value": 2, "max_value": 3},
            len({key(v) for v in values} - {None}) in {2, 3},
        ),
    ]
    kind, arguments, right = draw(st.sampled_from(options))
    return kind, arguments | ({"where": "id > 0"} if skip else {}), right


@st.composite
def cases(draw):
    row = st.fixed_dictionaries(
        {name: st.sampled_from([*values, None]) for name, (_, values) in COLUMNS.items()}
    )
    table = draw(st.lists(row, min_size=2, max_size=8))
    return table, draw(st.lists(checks(table), min_size=25, max_size=25))


def stored(name, value):
    if name == "doc.field":
        return json.dumps({"field": value})
    return str(value) if isinstance(value, Decimal) else value


@settings(
    max_examples=30,
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    # Shrinking takes minutes, and a failure names its check anyway.
    phases=[Phase.generate],
)
@given(case=cases())
def test_each_database_agrees_with_the_rules(any_db, case):
    table, drawn = case
    columns = ", ".join(f"{name.split('.')[0]} {type_}" for name, (type_, _) in COLUMNS.items())
    rows = [(n, *(stored(name, row[name]) for name in COLUMNS)) for n, row in enumerate(table)]
    any_db.table(f"id INT PRIMARY KEY, {columns}", rows)
    any_db.sql("CREATE INDEX by_word ON t (word)")

    suite = [{kind: {"name": str(n), **arguments}} for n, (kind, arguments, _) in enumerate(drawn)]
    result = any_db.check({"checks": suite})

    for (kind, arguments, right), check in zip(drawn, result.checks, strict=True):
        assert check.error is None, (kind, arguments, check.error_detail)
        got = check.status == "pass" if isinstance(right, bool) else check.unexpected_count
        assert got == right, (kind, arguments)
        if check.unexpected_count:
            assert len(check.samples.rows) == check.unexpected_count, (kind, arguments)
            assert len(any_db.sql(check.query)) == check.unexpected_count, check.query
