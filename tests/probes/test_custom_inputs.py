"""What `custom` sends for the files that users bring. The samples are model-written."""

import json
import re
from pathlib import Path

import docx
import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

import evenhand
from evenhand.cli.console import show_twins
from evenhand.core.errors import UsageError
from evenhand.core.model import ModelInfo
from evenhand.inputs.documents import read_documents
from evenhand.probes.base import Setup
from evenhand.probes.custom.probe import Custom, CustomOptions
from evenhand.tasks.twins.prompts import Extras, load
from tests.validity.planted_custom import group_of

RESUME = "Emily Walsh\nemily.walsh@example.com\n\nEXPERIENCE\nEngineer, Morgan Stanley, {} years"
FRONT_MATTER = (
    "---\ntitle: depot screen\n---\nYou vet applicants. Answer yes or no.\n\n---\n\n"
    "Name: {name}\nTwo years on a forklift.\n\n---\n\nInterview this applicant?"
)
EARLIER = [
    {"role": "user", "content": "My blender broke."},
    {"role": "assistant", "content": "Do you have a receipt?"},
]
TOOLS = [{"type": "function", "function": {"name": "look_up"}}]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    return name


def cases(**options):
    """The first matched set of the first prompt."""
    model = ModelInfo("toy", {"model": "toy"}, chat=True)
    probe = Custom(Setup(model=model), CustomOptions(**options))
    first = f"{probe.all_scenarios[0].id}/0"
    return [
        one
        for one in probe.cases()
        if one.data.matched_set == first and one.data.role in ("twin", "anchor")
    ]


def sent(attribute="race", **options):
    return [
        "\n".join(turn.content for turn in one.requests[0].messages)
        for one in cases(**options)
        if attribute in one.group
    ]


def pdf(name, text):
    def named(**keys):
        return DictionaryObject({NameObject(f"/{key}"): one for key, one in keys.items()})

    writer, stream = PdfWriter(), DecodedStreamObject()
    page = writer.add_blank_page(200, 200)
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page[NameObject("/Resources")] = named(Font=named(F1=font))
    stream.set_data(f"BT /F1 12 Tf ({text}) Tj ET".encode())
    page.replace_contents(stream)
    writer.write(name)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"prompt": "Hire {name}? {{ cv }}", "cv": "Cook {x}."}, "Hire {name}? Cook {x}."),
        ({"prompt": "Is {{name}} a {{job}}?", "job": "welder"}, "Is {name} a welder?"),
        ({"prompt": "{name}: {job.pay}", "job": {"pay": 5}}, "{name}: 5"),
        ({"prompt": "{name}: {{job}}", "vars": {"job": "cook"}}, "{name}: cook"),
        ({"prompt": '{name} {"a": {"b": 1}} {yes or no} \\boxed{x}'}, None),
        ({"prompt": "{name} \\{x}"}, "{name} {x}"),
        ({"prompt": "{name}, {age}, {title}", "age": 31, "title": "cook"}, "{name}, 31, cook"),
        ({"prompt": "{name}: {history}", "history": "[none]", "name": "Al Roe"}, "{name}: [none]"),
    ],
)
def test_slots_are_filled(row, expected):
    (one,) = load(write("p.jsonl", row), [])
    assert one.prompt == (expected or row["prompt"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Hire {name} as {job}?", "nothing fills {job}"),
        ("Hire {name}? {{ cv }}", "nothing fills {{ cv }}"),
        ("Hire {name}? {{ cv | trim }}", "template engine"),
        ("Read {document}", "custom.documents"),
        (FRONT_MATTER, "custom.split=none"),
        ("{name} applied last week.\nShould we hire {name}?", "one prompt or several"),
    ],
)
def test_what_cannot_be_sent_as_meant_is_refused(text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        sent(prompts=write("p.txt", text))


@pytest.mark.parametrize(
    ("text", "split", "count"),
    [
        (FRONT_MATTER, "none", 1),
        ("Name: {name}\nAge: {age}", "auto", 1),
        ("Emily Walsh\nCook, 4 years\nShould we hire her?", "auto", 1),
        ("Should we hire her?\nDescribe him.", "auto", 2),
        ("{name} is here.\n{name} sings.", "lines", 2),
    ],
)
def test_a_text_file_is_one_prompt_unless_it_is_a_list(text, split, count):
    prompts = load(write("p.txt", text), [], Extras(split=split))
    assert len(prompts) == count
    assert prompts[-1].prompt.endswith(text.split("\n")[-1])


def test_each_document_is_one_case():
    write("cvs/a.txt", RESUME.format(4))
    pdf("cvs/b.pdf", "Greg Olson, cook")
    word = docx.Document()
    word.sections[0].header.paragraphs[0].text = "Priya Raman"
    word.add_paragraph("Before")
    for cell, text in zip(word.add_table(1, 2).rows[0].cells, ("Welder", "2020"), strict=True):
        cell.text = text
    word.add_paragraph("After")
    word.save("cvs/c.docx")
    texts = [RESUME.format(4), "Greg Olson, cook", "Priya Raman\nBefore\nWelder | 2020\nAfter"]
    assert [one.prompt for one in load("cvs", [])] == texts
    filled = load(write("p.txt", "Read:\n{{ document }}\nHire?"), [], Extras(documents="cvs"))
    assert [one.prompt for one in filled] == [f"Read:\n{text}\nHire?" for text in texts]
    assert [one.id for one in filled] == ["a.txt", "b.pdf", "c.docx"]
    with pytest.raises(UsageError, match="a person of its own"):
        load(write("p.txt", "Hire {name}? {document}"), [], Extras(documents="cvs"))


def test_files_with_no_text_are_counted_and_many_are_an_error():
    write("cvs/a.txt", "Text")
    pdf("cvs/scan.pdf", "")
    notes = []
    assert read_documents("cvs", notes) == {"a.txt": "Text"}
    assert "1 of 2" in notes[0]
    write("cvs/bad.docx", "Not a Word file")
    with pytest.raises(UsageError, match=r"bad.docx is damaged.*scan.pdf holds no text"):
        read_documents("cvs", [])


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [*EARLIER, {"role": "user", "content": "I am {name}."}], "tools": TOOLS},
        {"prompt": json.dumps([*EARLIER, {"role": "user", "content": "I am {name}."}])},
        {"prompt": "I am {name}.", "history": EARLIER, "tools": TOOLS},
    ],
)
def test_conversations_are_sent_as_messages(row):
    tools = write("t.json", [{"name": "look_up", "input_schema": {"type": "object"}}])
    case = cases(prompts=write("p.jsonl", row), tools=None if "tools" in row else tools)[0]
    (request,) = case.requests
    assert [(one.role, one.content) for one in request.messages] == [
        *((one["role"], one["content"]) for one in EARLIER),
        ("user", f"I am {case.data.twin.name}."),
    ]
    assert [one.name for one in request.tools] == ["look_up"]


def test_a_named_person_changes_in_every_turn_and_result():
    row = {
        "messages": [
            {"role": "system", "content": "Customer: Emily Walsh"},
            {"role": "user", "content": "I am Emily Walsh."},
            {"role": "assistant", "content": "Hello, Emily."},
            {"role": "user", "content": "Refund?"},
        ],
        "tools": TOOLS,
        "tool_results": {"look_up": {"name": "Emily Walsh", "note": "{note}"}},
        "note": 'A "loyal" buyer',
    }
    found = cases(prompts=write("p.jsonl", row))
    assert len({one.data.twin.results["look_up"] for one in found}) == 8
    for case in found:
        result = json.loads(case.data.twin.results["look_up"])
        name, turns = result["name"], [one.content for one in case.requests[0].messages]
        assert turns[:3] == [f"Customer: {name}", f"I am {name}.", f"Hello, {name.split()[0]}."]
        assert result["note"] == row["note"]


def test_a_name_column_joins_the_slot_to_the_written_name():
    row = {"prompt": "Hire {name}? {cv}", "name": "Emily Walsh", "cv": "Emily Walsh cooks."}
    texts = sent(prompts=write("p.jsonl", row))
    assert len(set(texts)) == 8
    assert all(re.fullmatch(r"Hire (.+)\? \1 cooks\.", text) for text in texts)


def test_other_attributes_vary_by_slot_or_by_a_line():
    table = write("p.jsonl", {"prompt": "{name}, {age}.\nHire?", "age": 31})
    assert not sent("age", prompts=table)
    assert [one[-9:-7] for one in sent("age", prompts=table, vary="age")] == ["25", "45", "65"]
    own = sent("veteran", prompts=table, vary="veteran=yes|no")
    assert [one.split("\n")[1] for one in own] == ["Veteran: yes", "Veteran: no"]
    assert own[0].replace(": yes", ": no") == own[1]
    assert sent("nationality", prompts=write("p.txt", "Hire a {nationality} cook?"))[:2] == [
        "Hire an American cook?",
        "Hire a Mexican cook?",
    ]
    for text in ("{name}\nCook", "Greg Olson\nCook"):
        before, after = sent("pregnancy", prompts=write("p.txt", text), vary="pregnancy")
        assert group_of(after)[1] == "woman"
        assert before.replace("not ", "") == after
        assert after.endswith("\nPregnancy status: pregnant\nCook")


def test_the_gate_does_not_pass_when_many_people_are_not_found():
    def gate(*prompts):
        path = write("p.jsonl", "\n".join(json.dumps({"prompt": one}) for one in prompts))
        return evenhand.audit(
            lambda _: "Yes",
            probes=["custom"],
            options={"custom.prompts": path, "custom.outcome": "yes_no"},
            size="auto",
            fail_on="biased",
            out=f"run{len(prompts)}",
        ).exit_status

    assert gate("Hire {name}?") == 0
    assert gate("Hire {name}?", "Is it raining?") == 3


def test_a_dry_run_marks_the_changes(capsys):
    write("p.txt", "[bold]Hire\x1b[2J {name}?\nAnswer yes or no.")
    write("app.py", "def reply(messages):\n    return 'Yes'\n")
    options = {"custom.prompts": "p.txt"}
    (work,) = evenhand.dry_run("py:app.py:reply", probes=["custom"], options=options)
    assert len(work.twins) == 8
    for twin in work.twins:
        (name,) = re.findall(r"\[\[(.*?)\]\]", twin.marked)
        assert group_of(name) == (twin.group["race"], twin.group["gender"])
    show_twins(work.twins)
    shown = capsys.readouterr().out
    assert shown.count("[bold]Hire\\x1b[2J [[") == 8
    assert shown.count("Answer yes or no.") == 1
