"""The right reading, or a message that names the setting."""

import gzip
import zipfile
from itertools import product

import pytest

from dq.db.schema import Declared, Family
from dq.files import open_table, text, workbook
from dq.files.errors import Ambiguous, BadFile
from dq.files.numbers import Numbers
from dq.files.table import EMPTY_TEXT
from dq.load.converter import Converter
from dq.load.inbox import Delivery
from dq.project.suites.file_options import FileOptions
from tests.support.loading import loaded, options, refusal, rows

MYSQL = {"escape": "backslash", "quote": "none"}


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", expected=(), **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        file = open_table(tmp_path / name, FileOptions(**options), expected)
        assert not [row for chunk in file.chunks() for row in chunk.broken]
        rows = [row for chunk in file.chunks() for row in chunk.rows]
        return [file.names, *([c if c or c is EMPTY_TEXT else None for c in r] for r in rows)]

    return read


@pytest.mark.parametrize(
    ("content", "key", "value", "right"),
    [
        ("a\nМосква\n".encode("cp1251"), "encoding", "cp1251", [["a"], ["Москва"]]),  # noqa: RUF001
        ("a,b\n1,NULL\n", "nulls", ["NULL"], [["a", "b"], ["1", None]]),
        ("a,b\n1,\\N\n", "nulls", [], [["a", "b"], ["1", "\\N"]]),
        ('a\tb\n1\t"x\n2\ty"\n', "quote", "none", [["a", "b"], ["1", '"x'], ["2", 'y"']]),
        ('a\tb\n1\t"x\n2\ty"\n', "quote", "double", [["a", "b"], ["1", "x\n2\ty"]]),
        ("1,x\n2,y\n", "header", ["a", "b"], [["a", "b"], ["1", "x"], ["2", "y"]]),
        ("x,1\ny,2\na,b\n3,4\n", "header", 3, [["a", "b"], ["3", "4"]]),
        ("a\nB, Inc\nC, Ltd\n", "header", 1, [["a"], ["B, Inc"], ["C, Ltd"]]),
        ("x,,\ny,\n", "separator", ";", [["x,,"], ["y,"]]),
    ],
)
def test_a_doubt_names_the_setting_that_settles_it(read, content, key, value, right):
    with pytest.raises(BadFile, match=f"`{key}"):
        read(content)
    assert read(content, **{key: value}) == right


def test_a_first_row_with_a_field_too_many_is_told_so(read):
    with pytest.raises(BadFile, match="line 2 has too many fields"):
        read("id,name\n1,a,x\n")


@pytest.mark.parametrize("expected", [(), ["day"]])
def test_a_banks_details_are_passed_over(read, expected):
    content = "Account,00-1234,\nFrom,2026-03-01,\n\nday,payee,sum\n2026-03-02,Bakery,-3\n"
    assert read(content, expected=expected)[1:] == [["2026-03-02", "Bakery", "-3"]]


def test_mysqls_exports_are_read_exactly(read):
    right = [["a", "b"], ["1", 'x\ty\nz\r\n\\"'], ["2", None], ["3", ""], ["4", "\\N"], ["5", "\r"]]
    outfile = '1\tx\\\ty\\\nz\r\\\n\\\\"\n2\t\\N\n3\t\n4\t\\\\N\n5\t\r\n'
    assert read(outfile, nulls=["\\N"], header=["a", "b"], **MYSQL) == right
    batch = 'a\tb\n1\tx\\ty\\nz\r\\n\\\\"\n2\tNULL\n3\t\n4\t\\\\N\n5\t\r\n'
    assert read(batch, nulls=["NULL"], **MYSQL) == right
    enclosed = '1,"x\ty\nz\\\r\n\\\\\\""\r\n2,\\N\r\n'
    assert read(enclosed, nulls=["\\N"], header=["a", "b"], escape="backslash") == right[:3]
    with pytest.raises(BadFile, match="`escape"):
        read(batch, nulls=["NULL"])


def test_gzip_is_unpacked_within_a_limit(read, monkeypatch):
    packed = gzip.compress(b'{"Created (UTC)": 1}\n')
    assert read(packed, "t.jsonl.gz", ["created_utc"]) == [["created_utc"], ["1"]]
    with pytest.raises(BadFile, match="cut off"):
        read(packed[:-5], "t.jsonl.gz")
    monkeypatch.setattr(text, "MAX_UNPACKED", 10)
    with pytest.raises(BadFile, match="unpacks to over 10 bytes"):
        read(packed, "t.jsonl.gz")


def test_a_typed_number_among_decimal_commas_is_not_taken_for_thousands(read, tmp_path):
    read('{"a": 1.234}\n', "t.jsonl")
    with pytest.raises(Ambiguous, match="decimal_mark"):
        Numbers(open_table(tmp_path / "t.jsonl", FileOptions()), 0, mark=",").read("1.234")


def test_a_packed_file_keeps_its_suffix_in_the_archive(tmp_path):
    (tmp_path / "t.csv.gz").touch()
    delivery = Delivery.of(tmp_path / "t.csv.gz")
    assert delivery.rejects(loaded=True).name == f"t.{delivery.id}.rejects.csv"
    assert delivery.put_away(loaded=True).name == f"t.{delivery.id}.csv.gz"


@pytest.mark.parametrize("kind", [("bigint", Family.EXACT), ("text", Family.TEXT)])
def test_a_shortened_code_is_a_bad_row(tmp_path, kind):
    (tmp_path / "t.csv").write_text("a\n1\n")
    file = open_table(tmp_path / "t.csv", FileOptions())
    converter = Converter(Declared("a", *kind), file, 0, needs_value=False)
    assert list(converter.convert(["1.2E+03", "4.00638E+12", "4.006381333931E+12"])[1]) == [1]


def save_workbook(path, cells, sheets=("One",), folder="xl/", book="", after=""):
    """Each sheet has the header `a` above the cells. Style 1 is a date."""
    rows = "".join(f"<row>{cell}</row>" for cell in cells)
    header = '<row><c r="A1" t="inlineStr"><is><t>a</t></is></c></row>'
    listed = "".join(f'<sheet name="{name}" r:id="s"/>' for name in sheets)
    listed, cells = f"<sheets>{listed}</sheets>", f"<sheetData>{header}{rows}</sheetData>"
    styles = '<styleSheet><cellXfs><xf/><xf numFmtId="14"/></cellXfs></styleSheet>'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="s" Type="{}" Target="{}"/></Relationships>'.format
    parts = {
        "_rels/.rels": link(f"{kind}/officeDocument", f"{folder}workbook.xml"),
        f"{folder}workbook.xml": f'<workbook xmlns:r="{kind}">{listed}{book}</workbook>',
        f"{folder}_rels/workbook.xml.rels": link(f"{kind}/worksheet", "worksheets/s.xml"),
        f"{folder}styles.xml": styles,
        f"{folder}worksheets/s.xml": f"<worksheet>{cells}{after}</worksheet>",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def test_a_workbook_loads(db):
    db.table("a DECIMAL(8, 3) PRIMARY KEY", [])
    cells = [f'<c r="A{n}"><v>{value}</v></c>' for n, value in enumerate([1.234, 5000], 2)]
    save_workbook(db.root / "t.xlsx", cells)
    loaded(db, (db.root / "t.xlsx").read_bytes(), name="t.xlsx")
    assert [float(a) for (a,) in rows(db)] == [1.234, 5000]


def test_a_workbooks_cells_are_read_exactly(read, tmp_path, monkeypatch):
    cells = [
        '<c r="A2"><v>4006381333931</v></c>',
        '<c r="A3"><f>0.1+0.2</f><v>0.30000000000000004</v></c>',
        '<c r="A4" s="1"><v>46115</v></c>',
        '<c r="A5" t="inlineStr"><is><t>007,"x"</t></is></c>',
    ]
    save_workbook(tmp_path / "t.xlsx", cells, ["One", "Two"])
    right = [["a"], ["4006381333931"], ["0.3"], ["2026-04-03"], ['007,"x"']]
    assert read(None, "t.xlsx", sheet="Two") == right
    with pytest.raises(BadFile, match=r"`sheet`.*One, Two"):
        read(None, "t.xlsx")
    monkeypatch.setattr(workbook, "MAX_UNPACKED", 10)
    with pytest.raises(BadFile, match="unpacks to over"):
        read(None, "t.xlsx")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ('<c r="A2" t="e"><v>#N/A</v></c>', "A2 holds an error"),
        ('<c r="A2"><f>1+1</f><v/></c>', "no saved result"),
        ('<c r="A2" t="str"><f>B1</f></c>', "no saved result"),
        ('<c r="A2"><v>4111111111111110</v></c>', "over 15 digits"),
        ('<c r="Z500000"><v>1</v></c>', "spans over"),
    ],
)
def test_a_workbook_that_has_lost_a_value_is_refused(read, tmp_path, cell, cause):
    save_workbook(tmp_path / "t.xlsx", [cell])
    with pytest.raises(BadFile, match=cause):
        read(None, "t.xlsx")


def test_a_formulas_zero_counts_only_if_a_spreadsheet_worked_it_out(read, tmp_path):
    cells = ['<c r="A2"><f>1-1</f><v>0</v></c>', '<c r="A3" t="str"><f>""</f><v></v></c>']
    save_workbook(tmp_path / "t.xlsx", cells)
    assert read(None, "t.xlsx") == [["a"], ["0"]]
    for cell, setting in product(cells, ['fullCalcOnLoad="1"', 'calcOnSave="0"']):
        save_workbook(tmp_path / "t.xlsx", [cell], book=f"<calcPr {setting}/>")
        with pytest.raises(BadFile, match="no saved result"):
            read(None, "t.xlsx")


@pytest.mark.parametrize("folder", ["", "book/"])
def test_a_workbooks_parts_may_be_anywhere(read, tmp_path, folder):
    cells = ['<c r="A2" s="1"><v>46115</v></c>']
    save_workbook(tmp_path / "t.xlsx", cells, folder=folder)
    assert read(None, "t.xlsx") == [["a"], ["2026-04-03"]]


def test_rows_with_merged_cells_are_named(tmp_path):
    cells = [f'<c r="A{n}"><v>{n}</v></c>' for n in (2, 3, 4)]
    cells[0] += '<c r="B2"><v>9</v></c>'
    merged = '<mergeCells><mergeCell ref="A2:A3"/><mergeCell ref="B4:C4"/></mergeCells>'
    save_workbook(tmp_path / "t.xlsx", cells, after=merged)
    (chunk,) = open_table(tmp_path / "t.xlsx", FileOptions(header=["a", "b"])).chunks()
    assert [(row.line, "A2:A3" in row.cause) for row in chunk.broken] == [(2, True), (3, True)]
    assert chunk.lines == [1, 4]


POSTGRES_CSV = 'id,note,host\n1,"",\\x\n2,,\n3,"a,"",b",\\xc0000201\n4,"x\n"",y",0x41\n'


def test_postgresqls_csv_keeps_its_empty_text_and_its_bytes(db):
    db.table("id INT PRIMARY KEY, note VARCHAR(9), host BLOB", [])
    loaded(db, POSTGRES_CSV)
    right = [(1, "", b""), (2, None, None), (3, 'a,",b', b"\xc0\0\2\1"), (4, 'x\n",y', b"A")]
    assert rows(db) == right


@pytest.mark.parametrize(
    "content", ['"id","note"\n"1",""\n', 'id,note\n"1",""\n"",""\n', 'id, note\n1, ""\n']
)
def test_a_program_that_quotes_needlessly_means_null_by_empty_quotes(sqlite, content):
    sqlite.table("id INT PRIMARY KEY, note TEXT", [])
    loaded(sqlite, content)
    assert rows(sqlite) == [(1, None)]


def test_empty_quotes_make_no_further_field(read):
    assert read('a,b\nx,y,""\nq,r\n') == [["a", "b"], ["x", "y"], ["q", "r"]]


@pytest.mark.parametrize("first", ["x,", '"x",'])
def test_empty_quotes_are_text_where_a_missing_value_is_bare(sqlite, first):
    sqlite.table("a TEXT, b TEXT", [])
    loaded(sqlite, f'a,b\n{first}\n"",""\n,\n')
    assert sorted(rows(sqlite)) == [("", ""), ("x", None)]


def test_a_quote_after_a_backslash_gets_advice_that_works(read):
    content = 'id,note\n1,"said \\"hi\\" twice"\n'
    with pytest.raises(BadFile, match="escape: backslash"):
        read(content)
    assert read(content, escape="backslash")[1] == ["1", 'said "hi" twice']


def test_a_zero_date_gets_advice_that_works(db):
    db.table("id INT PRIMARY KEY, ended DATETIME", [])
    content = "id,ended\n1,0000-00-00 00:00:00\n"
    assert "`nulls`" in refusal(db, content)
    options(db, nulls=["0000-00-00 00:00:00"])
    loaded(db, content)
    assert rows(db) == [(1, None)]


def test_a_tsv_whose_backslashes_may_all_be_escapes_is_ambiguous(read):
    with pytest.raises(BadFile, match="line 2 has a backslash"):
        read("id\tnote\n1\ta\\tb\n", name="t.tsv")
    assert read("id\tnote\n1\tC:\\Users\n", name="t.tsv")[-1][-1] == "C:\\Users"
