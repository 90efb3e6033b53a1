"""`records` must agree with `read_table`, whichever way a file is cut into blocks."""

import csv
import gzip
import io
import json
import random

import polars as pl
import pytest

from evenhand.core.errors import UsageError
from evenhand.inputs import limits, source
from evenhand.inputs.fields import unpacked
from evenhand.inputs.stream import records
from evenhand.inputs.tables import delimited as grids
from evenhand.inputs.tables import formats, read_table

ROWS = [
    {"id": f"r{n}", "text": f'Caf\u00e9 {n}, "so"\nthey said ' + "x" * (n % 7), "n": n}
    for n in range(300)
]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def delimited(separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([ROWS[0], *(row.values() for row in ROWS)])
    return text.getvalue()


def parquet():
    data = io.BytesIO()
    pl.DataFrame(ROWS).write_parquet(data, row_group_size=64)
    return data.getvalue()


FILES = {
    "plain.jsonl": JSONL,
    "gaps.jsonl": "\n// a comment, with {braces}\n" + JSONL.replace("}\n", "},\n\n", 200) + "\n",
    "wide.jsonl": JSONL.replace("\n", "\r\n").encode("utf-16"),
    "western.jsonl": JSONL.encode("cp1252"),
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "indented.json": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "list.json": json.dumps(ROWS),
    "spread.json": json.dumps(ROWS, indent=2),
    "under.json": json.dumps({"version": [1], "data": ROWS, "more": {"a": 1}}),
    "columns.json": json.dumps({key: {r["n"]: r[key] for r in ROWS} for key in ROWS[0]}),
    "strings.json": json.dumps([row["text"] for row in ROWS]),
    "plain.csv": delimited(),
    "saved.csv": "\ufeffReport\r\n\r\n" + delimited(";") + ";;\r\nid;text;n\r\nr; a \r\nTotal;;9",
    "regular.csv": "Title\n\nid,text\n" + '1,"a, ""b"""\n\n2,\n3,c \n' * 200,
    "declared.csv": "sep=;\n" + delimited(";"),
    "wide.tsv": delimited("\t").encode("utf-16"),
    "quotes.tsv": "id\ttext\n" + "a\tplain\n" * 9 + 'b\t"open\n' + "c\tplain\n" * 400,
    "twice.csv": "text,text,\n" + "a,b,\n" * 600,
    "lines.txt": "We are here.\n\n  They are there. \n" * 200,
    "rows.parquet": parquet(),
    "rows.parquet.gz": gzip.compress(parquet()),
}


@pytest.fixture(params=["streamed", "held"])
def write(request, tmp_path, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(formats, "HEAD_BYTES", 1500)
        monkeypatch.setattr(grids, "_PART_CHARACTERS", 500)
        monkeypatch.setattr(grids, "_ROWS", 50)
        monkeypatch.setattr(source, "_BLOCK", 101)
        monkeypatch.setattr(limits, "RECORD_CHARACTERS", 2000)

    def to_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return to_file


@pytest.mark.parametrize("name", FILES)
def test_records_are_the_rows_of_the_table(write, name):
    path, notes = write(name, FILES[name]), []
    reading = records(path, notes)
    found = list(reading)
    table = read_table(path)
    assert [record.place for record in found] == list(map(table.row_name, range(len(table))))
    assert list(found[0].fields) == table.columns
    for column in table.columns:
        assert [record.text(column) for record in found] == table.texts(column)
    # The values of JSON and Parquet are only normalised on request.
    lazy = found[0].layout.format in ("json", "jsonl", "parquet")
    assert sorted(notes) == sorted(n for n in table.notes if not (lazy and "Normalised" in n))
    assert reading.bytes_read == reading.total_bytes == path.stat().st_size


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("packed.jsonl.gz", ("jsonl", None, (), True, None)),
        ("under.json", ("json", None, (), False, "data")),
        ("saved.csv", ("csv", ";", ("id", "text", "n"), False, None)),
        ("lines.txt", ("text", None, ("text",), False, None)),
        ("rows.parquet", ("parquet", None, ("id", "text", "n"), False, None)),
    ],
)
def test_the_layout_is_told_for_a_file_and_a_pipe(write, monkeypatch, name, expected):
    path = write(name, FILES[name])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    for given in (path, "-"):
        (found,) = {id(record.layout): record.layout for record in records(given, [])}.values()
        assert (found.format, found.delimiter, found.columns, found.gzip, found.under) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cut.jsonl", JSONL + '{"id": "a", "text": "cut'),
        ("broken.jsonl", JSONL + '{"id": "a"\n' + JSONL),
        ("number.jsonl", JSONL + "7\n"),
        ("deep.jsonl", JSONL + '{"a":' * 101 + "1" + "}" * 101),
        ("cut.json", json.dumps(ROWS)[:-1]),
        ("broken.json", json.dumps(ROWS).replace('"r250"', "oops")),
        ("two.json", json.dumps({"train": ROWS, "test": ROWS})),
        ("ragged.csv", delimited() + "a,b,c,d\n"),
        ("quote.csv", delimited() + 'a,"b,c\n'),
        ("cut.gz", gzip.compress(JSONL.encode())[:-20]),
        ("empty.json", "[]"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_broken_file_is_refused_in_the_same_words(write, name, content):
    path = write(name, content)
    with pytest.raises(UsageError) as whole:
        read_table(path)
    with pytest.raises(UsageError) as streamed:
        list(records(path, []))
    assert str(streamed.value).split(" (")[0] == str(whole.value).split(" (")[0]


@pytest.mark.parametrize("start", ['{"text": "a"}\n{"text": "', '[{"text": "', "id,text\n1,", ""])
def test_an_endless_record_is_refused_without_reading_it(tmp_path, monkeypatch, start):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100_000)
    path = tmp_path / "long"
    path.write_text(start + "word " * 2_000_000)
    reading = records(path, [])
    with pytest.raises(UsageError, match="longer than the limit"):
        list(reading)
    assert reading.bytes_read < 2_000_000


def test_a_folder_is_read_with_each_files_own_spelling(tmp_path):
    (tmp_path / "a.csv").write_text("ID,Text\n1,one\n\n2,two\n")
    (tmp_path / "b.jsonl").write_text('{"text": "three"}\nnull\n')
    notes = []
    assert [record.text("text") for record in records(tmp_path, notes)] == ["one", "two", "three"]
    assert notes[1:] == [
        "a.csv: Skipped 1 empty row (line 3).",
        "b.jsonl: Skipped 1 null record (line 2).",
    ]


def test_a_nested_value_in_a_cell_is_parsed_on_request(tmp_path):
    turns = [{"role": "user", "content": "It's me"}, {"role": "assistant", "content": None}]
    cells = [json.dumps(turns), repr(turns), repr(turns).replace("}, {", "}\n {"), "[sic]"]
    pl.DataFrame({"id": range(4), "Messages": cells}).write_csv(tmp_path / "chats.csv")
    found = list(records(tmp_path / "chats.csv", []))
    assert [unpacked(record.get("messages")) for record in found] == [turns, turns, turns, "[sic]"]
    with pytest.raises(UsageError, match=r"line 2\. Did you mean 'Messages'.*--text"):
        found[0].find("message", flag="--text")


def test_no_damage_to_a_file_crashes_a_reader(write):
    rng = random.Random(0)
    pieces = [*(bytes([byte]) for byte in b'",;\t|\n\r{}[]:\\\0\xff\xe9\x1c '), b"\\ud83d", b"//"]
    texts = [(name, content) for name, content in FILES.items() if isinstance(content, str)]
    refused = 0
    for _ in range(150):
        name, content = rng.choice(texts)
        data = bytearray(content.encode()[: rng.choice([3, 30, 300, 3000])])
        for _ in range(rng.randrange(6)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.randrange(3)] = rng.choice(pieces) * rng.choice([1, 1, 2, 40])
        path = write(name, bytes(data))
        for read in (read_table, lambda path: list(records(path, []))):
            try:
                assert len(read(path))
            except UsageError:
                refused += 1
    assert 30 < refused < 270


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("line", ["{}", "1,{}", '{{"text": "{}"}}'])
def test_an_accent_long_after_the_start_is_read(tmp_path, encoding, line):
    texts = ["We are here and " + "so on " * 200 + "again."] * 1200 + ["We are José and Zoë."]
    header = "id,text\n" if "," in line else ""
    path = tmp_path / "late"
    path.write_text(header + "\n".join(map(line.format, texts)), encoding=encoding)
    assert path.stat().st_size > formats.HEAD_BYTES
    assert [record.text("text") for record in records(path, [])] == texts
