"""Files as people save them."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import pytest

from dq.files import open_table
from dq.files.dates import Dates
from dq.files.errors import Ambiguous, BadFile, BadValue
from dq.files.numbers import Numbers
from dq.files.text import MAX_LINE_LENGTH
from dq.project.suites.file_options import FileOptions

CLEAN = 'id,unit_price,name\n1,2.5,"Café, €"\n2,3,b\n'
ROWS = [
    {"id": "1", "unit_price": "2.5", "name": "Café, €"},
    {"id": "2", "unit_price": "3", "name": "b"},
]
SPECTRUM = Path(__file__).parents[3] / "shared" / "data" / "csv" / "csv-spectrum"


@pytest.fixture
def table(tmp_path):
    def table(content, expected=(), name="t.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, FileOptions(**options), expected)

    return table


def records(file):
    return [dict(zip(file.names, row, strict=True)) for b in file.chunks() for row in b.rows]


def broken(file):
    return [(row.line, row.cause) for batch in file.chunks() for row in batch.broken]


SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32")},
    "utf-16-be": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": "id;unit_price;name\n1;2.5;Café, €\n2;3;b",
    "tabs": "id\tunit_price\tname\n1\t2.5\tCafé, €\n2\t3\tb\n",
    "told": "sep=:\nid:unit_price:name\n1:2.5:Café, €\n2:3:b\n",
    "spaced": 'id, unit_price, name\n1, 2.5, "Café, €"\n2, 3, b\n',
    "title": f"Prices, March\nExported: today\n\n{CLEAN}",
    "quoted title": f'"Prices; March"\n{CLEAN}',
    "padded title": f"Prices,,\n,,\n{CLEAN}",
    "empty rows": CLEAN.replace("\n2", "\n\n  \n,,\n2") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("expected", [(), ROWS[0]], ids=["unknown", "known"])
@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_reads_like_a_clean_one(table, form, expected):
    file = table(SAVED[form], expected)
    assert (records(file), broken(file)) == (ROWS, [])


def test_names_are_matched_in_any_case_and_spacing(table):
    file = table("Prices\nName ,Unit Price,ID,Other\n", ROWS[0])
    assert file.names == ["name", "unit_price", "id", "Other"]
    assert table("a b,a_b\n", ["a_b"]).names == ["a b", "a_b"]


@pytest.mark.parametrize("text", ["é", "\u22120.9", "½ ¾", "\x1b[31mé", "40 ℃", "charset=cp1252 é"])
def test_symbols_do_not_mislead_the_decoding(table, text):
    assert records(table("a\n" + f"{text}\n" * 30)) == [{"a": text}] * 30


def test_the_first_accent_may_come_late(table):
    file = table(("a\n" + "plain\n" * 100_000 + "é\n").encode("cp1252"), encoding="cp1252")
    assert records(file)[-1] == {"a": "é"}


def test_rows_that_do_not_fit_are_told_by_their_line(table):
    file = table('a,b,c\n"1\n1",2,3\n1,2\n1,2,3,4\na,b,c\n4,5,6\nTotal,,9\n', ["a"])
    assert [(line, cause[:16]) for line, cause in broken(file)] == [
        (4, "has too few fiel"),
        (5, "has too many fie"),
        (6, "repeats the head"),
        (8, "is a row of tota"),
    ]
    assert [line for batch in file.chunks() for line in batch.lines] == [2, 7]


UNREADABLE = {
    "it is empty": "\n,,\n",
    "line 2 has a quote that is not closed": 'a,b\n1,"x\n2,y\n',
    "column 1 of its header has the name of a later": "a,A\n",
    "no byte-order mark": "a,b\n".encode("utf-16-le"),
    "line 1 is not UTF-8.*`encoding: windows-1252`": b"PK\3\4\x81\x8d",
    "line 3 has a NUL byte": "a\n1\n2\0\0",
    "line 3 is not UTF-8": "a\né\n".encode() + b"\xe9\n",
    "line 2 has over 4,000,000 characters": "a\n" + "x" * (MAX_LINE_LENGTH + 1),
    "over 1,000 columns": ",".join(f"c{n}" for n in range(1001)),
}


@pytest.mark.parametrize("cause", UNREADABLE)
def test_an_unreadable_file_is_told_why(table, cause):
    with pytest.raises(BadFile, match=cause):
        records(table(UNREADABLE[cause]))


@pytest.mark.parametrize(
    "content",
    [
        "id,name\n1,a\n2,b\nid,name,amt\n4,d,5\n",
        "id,name\n1,a\n\nid,name,amt,x,y,z\n4,d,5,,,\n",
        "id;name\n1;a\nid,name,amt\n4,d,5\n",
        "id\n1\nid,name\n4,d\n",
        "1,a\n2,b\nid,name,amt\n4,d,5\n",
        "no,title,kind\n1,a,x\n2,b,name\n3,c,x\n",
        "title\na\nname\nb\n",
        "1,SECRET,name\n2,b,c\n",
        "a@b.org,name\nc@d.org,e\n",
    ],
)
def test_no_row_passes_for_a_title_or_for_the_header(table, content):
    with pytest.raises(BadFile, match=r"rows above it|it has no header"):
        table(content, ["id", "name", "amt"])


def test_an_exports_details_are_a_title_and_years_are_names(table):
    file = table("Author,Kim\nRows,1\n\nland,2024,2025,2026\nx,1,2,3\n", ["land"])
    assert records(file) == [{"land": "x", "2024": "1", "2025": "2", "2026": "3"}]


def test_a_quoted_nothing_under_one_name_is_a_row(table):
    assert records(table('a\nx\n\n""\n')) == [{"a": "x"}, {"a": ""}]


def test_json_lines_keep_every_digit(table):
    content = '{"a": 0.10000000000000000001}\n\n[1]\n{"b": {"c": "\\u00e9"}, "a": "\\u00e9"}\n'
    file = table(content, name="t.JSONL")
    assert records(file) == [
        {"a": "0.10000000000000000001", "b": ""},
        {"a": "é", "b": '{"c": "\\u00e9"}'},
    ]
    assert broken(file) == [(3, "is not a JSON object")]


@pytest.mark.skipif(not SPECTRUM.is_dir(), reason="needs csv-spectrum beside the repository")
def test_csv_spectrum():
    paths = list(SPECTRUM.glob("*.csv"))
    parsed = {path.name: records(open_table(path, FileOptions())) for path in paths}
    assert parsed == {p.name: json.loads(p.with_suffix(".json").read_bytes()) for p in paths}
    assert parsed


def column(table, separator, cells, **options):
    return table(
        f"a{separator}b\n" + "".join(f'"{cell}"{separator}\n' for cell in cells), **options
    )


@pytest.mark.parametrize(
    ("separator", "decimals", "cells", "right"),
    [
        (",", None, ["1.234"], "1.234"),
        (",", 0, ["1,234"], "1234"),
        (",", 2, ["1,234"], "1234"),
        (",", 3, ["1,234", "2.5"], "1234"),
        (",", 3, ["1.234", "2,5"], "1234"),
        (",", 3, ["1,234"], Ambiguous),
        (";", 0, ["1.234"], "1234"),
        ("\t", 0, ["5.000", "7.000"], Ambiguous),
        ("\t", 2, ["5,000", "7,250"], Ambiguous),
        ("\t", 0, ["5.000", "7.250"], "5000"),
        (";", 2, ["1.234"], Ambiguous),
        (";", 3, ["1,234", "0,500"], "1.234"),
        (";", 3, ["1,234", "0,5", "0.5"], Ambiguous),
        (";", 2, ["1\xa0234,5"], "1234.5"),
        (";", 2, ["1'234.5-"], "-1234.5"),
        (",", 2, ["12,34,567"], "1234567"),
        (",", 2, [" \u2212\uff11e3 "], "-1000"),
        *((",", 2, [cell], BadValue) for cell in ("1,2,3", "1_0", "NaN", "10²", "5%", "-", "1 2")),
    ],
)
def test_a_number_is_read_as_its_column_suggests(table, separator, decimals, cells, right):
    numbers = Numbers(column(table, separator, cells), 0, decimals)
    if isinstance(right, str):
        assert numbers.read(cells[0]) == Decimal(right)
    else:
        with pytest.raises(right):
            numbers.read(cells[0])


def test_other_columns_settle_the_decimal_mark_only_if_the_separator_agrees(table):
    assert Numbers(table("a;b\n1.200;2,5\n"), 0).read("1.200") == 1200
    with pytest.raises(Ambiguous):
        Numbers(table("a;b\n1,200;2.5\n"), 0).read("1,200")


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        *(([cell], {}) for cell in ("2026/4/3", "20260403", "3 Apr 2026", "03-APR-2026")),
        *(([cell], {}) for cell in ("Friday, April 3rd, 2026", "2026-04-03 12:00 AM")),
        (["03.04.2026", "13.04.2026"], {}),
        (["4/3/2026", "4/13/2026 1:00 PM"], {}),
        (["4/3/2026"], {"date_order": "month_first"}),
        (["3/4/26"], {"date_format": "%d/%m/%y"}),
    ],
)
def test_a_date_is_read_as_its_column_suggests(table, cells, options):
    assert Dates(column(table, ",", cells, **options), 0).read(cells[0]) == dt.datetime(2026, 4, 3)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["03/04/2026", "04/04/2026", "2026-04-13"], "may come first; set `date_order`"),
        (["03/04/2026", "13/04/2026", "04/13/2026"], "some the month"),
        (["3/4/26"], "set `date_format`"),
        (["46115"], "is a number, not a date"),
        (["31/04/2026"], "not a day in the calendar"),
        (["2026-04-03 24:00"], "an hour past 23"),
        (["April 2026"], "is not a date|two digits"),
    ],
)
def test_a_date_is_never_guessed(table, cells, cause):
    with pytest.raises((Ambiguous, BadValue), match=cause):
        Dates(column(table, ",", cells), 0).read(cells[0])
