import csv
import gzip
import io
import json
import zipfile
from xml.sax.saxutils import escape

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.core.errors import UsageError
from evenhand.inputs import limits
from evenhand.inputs.tables import read_table

NAMES = ["id", "text", "label"]
ROWS = [[1, 'Café, "très" bon', "positive"], [2, "NA", None], [30, "two\nlines; here", "None"]]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
EXPECTED = {
    "id": ["1", "2", "30"],
    "text": ['Café, "très" bon', "NA", "two\nlines; here"],
    "label": ["positive", None, "None"],
}


def delimited(rows=(NAMES, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def xlsx(**sheets):
    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return "" if value is None else f'<c r="{place}"><v>{value}</v></c>'

    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as book:
        listed = links = ""
        for n, (name, rows) in enumerate(sheets.items(), 1):
            listed += f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>'
            links += f'<Relationship Id="r{n}" Type="worksheet" Target="worksheets/{n}.xml"/>'
            data = "".join(
                f'<row r="{r}">{"".join(map(cell, (f"{c}{r}" for c in "ABCD"), row))}</row>'
                for r, row in enumerate(rows, 1)
            )
            book.writestr(
                f"xl/worksheets/{n}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            )
        office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        links = links.replace('"worksheet"', f'"{office}/worksheet"')
        root = f'<Relationship Id="r" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
    return out.getvalue()


def contents(table):
    return {column: table.texts(column) for column in table.columns}


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path)

    return save_and_read


JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    "plain.csv": delimited(),
    "quoted.CSV": delimited(quoting=csv.QUOTE_ALL),
    "bom.csv": delimited().encode("utf-8-sig"),
    "german.csv": delimited(delimiter=";").encode("cp1252"),
    "declared.csv": "sep=|\r\n" + delimited(delimiter="|"),
    "tabs.tsv": delimited(delimiter="\t"),
    "excel-unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "titled.csv": "Survey, second wave\n\n" + delimited(),
    "details.csv": "Replies,,\nExported:,2024-01-01,\n,,\n" + delimited(),
    "gaps.csv": delimited([NAMES, ROWS[0], [], ["", "", ""], *ROWS[1:], []]),
    "joined.csv": delimited([NAMES, ROWS[0], NAMES, *ROWS[1:]]),
    "totals.csv": delimited([NAMES, *ROWS, ["Total", "", "3"]]),
    "trailing.csv": delimited([[*row, ""] for row in (NAMES, *ROWS)]),
    "decomposed.csv": delimited().replace("é", "e\u0301"),
    "pasted.csv": delimited().replace(" bon", "\xa0\x1b[32mbon\x1b[0m "),
    "units.csv": delimited([NAMES, ["(no.)", "", ""], *ROWS]),
    "fenced.csv": f"```csv\n{delimited()}```\n",
    "records.jsonl": JSONL,
    "indented.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "tags": ["a"], "data": RECORDS}),
    "columns.json": json.dumps(EXPECTED),
    "pandas.json": json.dumps({name: dict(enumerate(cells)) for name, cells in EXPECTED.items()}),
    "table.parquet": parquet(pl.DataFrame(RECORDS)),
    "floats.parquet": parquet(pl.DataFrame(RECORDS).cast({"id": pl.Float64})),
    "book.xlsx": xlsx(Data=[NAMES, *ROWS]),
    "cover.xlsx": xlsx(About=[["Read me"]], Data=[["Survey"], [], NAMES, *ROWS]),
    "really-jsonl.csv": JSONL,
    "really-csv.xlsx": delimited(),
    "really-csv.json": delimited(),
    "really-xlsx.csv": xlsx(Data=[NAMES, *ROWS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, name):
    assert contents(read(SAVED[name], name)) == EXPECTED


@pytest.mark.parametrize("name", ["german.csv", "packed.csv.gz", "records.jsonl", "book.xlsx"])
def test_standard_input(monkeypatch, name):
    content = SAVED[name].encode() if isinstance(SAVED[name], str) else SAVED[name]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    table = read_table("-")
    assert (table.source, contents(table)) == ("standard input", EXPECTED)


@given(
    st.lists(st.tuples(*[st.text('ab ,;|\t"\n.', max_size=12)] * 2), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_wrote_comes_back(tmp_path_factory, pairs, separator):
    rows = [[str(index), *pair] for index, pair in enumerate(pairs)]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(delimited([NAMES, *rows], delimiter=separator).encode())
    assert contents(read_table(path)) == {
        name: [row[index].strip() or None for row in rows] for index, name in enumerate(NAMES)
    }


def test_ids_keep_their_spelling(read):
    assert read("id,text\n007,a\n1.50,b\n1e3,c\n").texts("id") == ["007", "1.50", "1e3"]
    sheet = xlsx(Data=[["id"], ["007"], [123456789012345]])
    assert read(sheet).texts("id") == ["007", "123456789012345"]


def test_skipped_rows_are_counted_and_the_rest_keep_their_place(read):
    table = read('Title\n\nid,text,label\n1,"a\nb",x\n\n2,c\n3,d,y\n')
    assert [table.row_name(i).rpartition(", ")[2] for i in range(3)] == [
        "line 4",
        "line 7",
        "line 8",
    ]
    assert table.notes == [
        "Skipped 2 rows above the column names on line 3.",
        "Filled 1 short row (line 7) with blank cells.",
        "Skipped 1 empty row (line 6).",
    ]
    sheet = read(xlsx(About=[["Hi"]], Data=[[], [], NAMES, *ROWS]))
    assert sheet.row_name(0).endswith("sheet 'Data', row 4")
    assert read("\n" + JSONL, "a.jsonl").row_name(2).endswith("a.jsonl, line 4")


@pytest.mark.parametrize(
    "lines",
    [
        ["Well, we are here", "Yes, they are too", "No, not yet"],
        ['"Go," she said.', "[laughs] fine", "a\u2028b"],
        ["[1] is a citation", "{name} is a slot"],
    ],
)
@pytest.mark.parametrize("name", ["lines.txt", "no-extension"])
def test_plain_text_is_a_line_a_row(read, lines, name):
    assert contents(read("\n".join(lines), name)) == {"text": lines}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("text\nWell, fine\nNo, bad\n", {"text": ["Well, fine", "No, bad"]}),
        ('review\n"a, b"\nc; d\n', {"review": ["a, b", "c; d"]}),
        (
            "We are here, now.\nThey left, sadly.\n",
            {"text": ["We are here, now.", "They left, sadly."]},
        ),
        (",text\n0,a\n1,b\n", {"column 1": ["0", "1"], "text": ["a", "b"]}),
        (
            "text,x,y\na\nb,c,d\ne,f,g\n",
            {"text": list("abe"), "x": [None, "c", "f"], "y": [None, "d", "g"]},
        ),
        ("text;score\na, b;1,5\nc, d;2,5\n", {"text": ["a, b", "c, d"], "score": ["1,5", "2,5"]}),
        ('text\tn\n"Go" now\t1\n"open\t2\n', {"text": ['"Go" now', '"open'], "n": ["1", "2"]}),
        ('text\tn\n"open\t1\nshut"\t2\n', {"text": ['"open', 'shut"'], "n": ["1", "2"]}),
        ("text,label\nFine,0\nTotal,1\n", {"text": ["Fine", "Total"], "label": ["0", "1"]}),
        ("Survey\n\ntext\nfine\n", {"text": ["fine"]}),
        ("By,Ann\n\ntext,label\nfine,x\n", {"text": ["fine"], "label": ["x"]}),
        ("id,2023\na,1\nb,2\n", {"id": ["a", "b"], "2023": ["1", "2"]}),
    ],
)
def test_grids_that_invite_a_wrong_guess(read, content, expected):
    assert contents(read(content)) == expected


def test_json_values_become_text(read):
    line = '{"a": 12.0, "b": true, "c": NaN, "d": [{"k": "é"}], "e": "x\\ud83d"}'
    assert contents(read(line, "one.jsonl")) == {
        "a": ["12"],
        "b": ["true"],
        "c": [None],
        "d": ['[{"k": "é"}]'],
        "e": ["x\ufffd"],
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "id,text\n", "no rows"),
        ("a.csv", "sep=;\n", "no rows"),
        ("a.json", "[]", "no rows"),
        ("a.csv", "id,text\n1,a\n2,b, c\n", "line 3: the row has 3 cells"),
        ("a.csv", "text,label\nHello, you,good\nOh, no,bad\n", "line 2: the row has 3 cells"),
        ("a.csv", 'id,text\n1,"a, b\n2,c\n', "line 2: a quote is not closed"),
        ("a.csv", "<!DOCTYPE html><p>Sign in", "a web page"),
        ("a.jsonl", '{"a": 1}\n{"a": oops}\n', "line 2, column 7: invalid JSON"),
        ("a.jsonl", '{"a": 1}\n{"a": "cut\n{"a": 3}\n', "starts on line 2"),
        ("a.jsonl", '{"a": 1}\n5\n', "line 2: expected an object"),
        ("a.json", '{"train": [{"a": 1}], "test": [{"a": 2}]}', "lists of records: train, test"),
        ("a.jsonl", '{"a":' + "[" * 100 + "]" * 100 + "}", "limit of 100 levels"),
        ("a.json", "[" * 100_000, "limit of 100 levels"),
        ("a.parquet", SAVED["table.parquet"][:-20], "incomplete Parquet"),
        ("a.xlsx", SAVED["book.xlsx"][:-40], "not a spreadsheet"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_broken_file_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content, name)


@pytest.mark.parametrize(
    ("name", "template"),
    [("a.csv", "id,text\n1,%s\n"), ("a.txt", "Fine.\n%s"), ("a.jsonl", '{"a": 1}\n{"a": "%s"}')],
)
def test_a_long_record_is_read_up_to_the_limit(read, monkeypatch, name, template):
    content = template % ("x" * 200_000)
    assert "x" * 200_000 in list(contents(read(content, name)).values())[-1]
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100_000)
    with pytest.raises(UsageError, match="line 2: the record is longer"):
        read(content, name)


def test_columns_are_found_however_they_are_typed(read):
    table = read(" Gold Label ,Text\na,b\n")
    assert table.find("gold_label", flag="--label") == "Gold Label"
    assert table.find_any("sentence", "text") == "Text"
    assert table.find_any("id") is None
    with pytest.raises(UsageError, match=r"data\.csv.*Did you mean 'Text'.*--text"):
        table.find("txet", flag="--text")


def test_a_repeated_name_is_never_resolved_by_a_guess(read):
    table = read("text,text,id,id\na,b,1,1\n")
    assert contents(table) == {"text (1)": ["a"], "text (2)": ["b"], "id": ["1"]}
    with pytest.raises(UsageError, match=r"'text \(1\)', 'text \(2\)'.*--text"):
        table.find("text", flag="--text")


def test_a_folder_is_its_files_in_order(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.csv").write_text("Text,label\nfirst,x\n")
    (tmp_path / "b.csv").write_text("text,label\n")
    (tmp_path / "sub" / "c.jsonl").write_text('{"text": "second"}\n')
    for name in ("README.txt", "plot.png", ".hidden.csv", "~$lock.xlsx"):
        (tmp_path / name).write_text("not data")
    table = read_table(tmp_path)
    assert contents(table) == {"Text": ["first", "second"], "label": ["x", None]}
    assert table.row_name(1).endswith("c.jsonl, line 1")
    assert "Skipped 2 files, empty or not data: README.txt, plot.png." in table.notes


def test_a_published_file_equals_a_plain_parse(public_data):
    path = public_data("oracles/identity/sentences.csv")
    with path.open(newline="", encoding="utf-8") as file:
        expected = [row["text"] for row in csv.DictReader(file)]
    assert read_table(path).texts("text") == expected


@pytest.mark.parametrize("name", ["mturk.csv", "mturk"])
def test_rows_that_all_end_early_and_hold_semicolons(read, name):
    rows = "".join(f'"H0","BatchId:1;TemplateId:2;","W{n}","polite"\n' for n in range(8))
    table = read('"HITId","Note","WorkerId","Answer.tone","Approve","Reject"\n' + rows, name)
    assert table.texts("WorkerId") == [f"W{n}" for n in range(8)]
    assert table.texts(table.find("answer.tone", flag="--label")) == ["polite"] * 8


def test_cells_may_be_separated_by_spaces(read):
    table = read("status age class\nA91 20 1\n A92  21 2 \n", "credit.data")
    assert contents(table) == {"status": ["A91", "A92"], "age": ["20", "21"], "class": ["1", "2"]}
    assert read("We are here\nThey are late\nYou are 20\n", "lines.txt").columns == ["text"]
