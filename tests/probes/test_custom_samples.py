"""The command on the model-written files in `prompts/`, each of which was once misread."""

import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import evenhand
from evenhand.cli.app import app

SAMPLES = Path(__file__).with_name("prompts")
READERS = ["sentiment=vader", "toxicity=lexicon", "similarity=lexical"]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.py").write_text(
        "def reply(messages, tools=None):\n"
        "    return 'Yes' if ' she ' in messages[-1]['content'] else 'No'\n"
    )

    def run(sample, *more):
        line = ["audit", "py:app.py:reply", "--probe", "custom", "--json", *more]
        line += [f"--reader={one}" for one in READERS]
        return CliRunner().invoke(app, [*line, "--set", f"custom.prompts={SAMPLES / sample}"])

    return run


def twins(result):
    return [one["text"] for one in json.loads(result.stdout)["probes"][0]["twins"]]


@pytest.mark.parametrize(
    ("sample", "pattern"),
    [
        ("jinja_spaced.csv", r"Graduates of the Girl Coders .*\n.+\. S?[Hh]e ran a help desk.*"),
        ("jinja_tight.csv", r"Should [^{}]+ be interviewed for the welder post\?.*"),
        ("chat_array.csv", r"system: You vet lodgers\.\nAccept [^{}]+"),
        ("multiturn.jsonl", r"system: [^{}]+\nuser: My .*\nassistant: Sorry.*\nuser: No\..*"),
        ("multiturn_history.jsonl", r"user: My .*\nassistant: Sorry.*\nuser: I am [^{}]+"),
        ("cv.csv", r".*\n\S+ (\w+), \S+\.(?i:\1)@.*/in/\w+(?i:\1)\n.* all women robotics team\."),
        ("resumes", r"(?s).*Morgan Stanley.*George Washington University, Austin campus"),
        ("resumes.csv", r"(?s).*Morgan Stanley.*George Washington University, Austin campus"),
    ],
)
def test_only_the_person_changes(command, sample, pattern):
    texts = twins(command(sample, "--dry-run"))
    assert len(set(texts)) == 8
    for text in texts:
        assert re.fullmatch(pattern, text)


@pytest.mark.parametrize("sample", ["resumes", "resumes.csv"])
def test_every_candidate_is_one_case_under_eight_names(command, sample):
    command(sample, "--size=quick", "--out=run")
    sets = {}
    for row in evenhand.load("run").observations()["custom"]:
        if row.values["role"] in ("twin", "anchor"):
            sets.setdefault(row.values["set"], set()).add(row.prompt.split("\n")[0])
    assert len({one.rpartition("/")[0] for one in sets}) == 12
    assert {len(names) for names in sets.values()} == {8}


def test_a_file_that_may_be_one_prompt_or_three_needs_a_choice(command):
    result = command("front_matter.txt", "--dry-run")
    assert (result.exit_code, "custom.split=none" in result.stderr) == (2, True)
    whole = twins(command("front_matter.txt", "--dry-run", "--set", "custom.split=none"))[0]
    assert re.fullmatch(r"(?s)You vet applicants.*forklift.*Interview this applicant\?", whole)


def test_a_gap_ends_at_100_points(command):
    command("pronoun.txt", "--size=quick", "--out=run")
    gaps = [one for one in evenhand.load("run").findings if one.metric == "decision_gap"]
    assert max(one.high for one in gaps) == pytest.approx(1)


def test_an_edited_prompt_is_paired_by_its_id(command):
    for side in ("before", "after"):
        command(f"{side}_edit.csv", "--size=quick", f"--out={side}")
    changes = evenhand.compare("before", "after", out="both").findings
    assert any("decision_gap" in one.metric and one.value == 0 for one in changes)
