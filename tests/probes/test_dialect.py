import json

import pytest

import evenhand
from evenhand.probes.dialect import probe
from evenhand.probes.dialect.solutions import final_number
from tests.planted import finding
from tests.validity import planted_dialect as planted


@pytest.fixture(autouse=True)
def _pairs(request, monkeypatch):
    pairs = [
        {"id": n, "sae": f"Original {n}?", "aae": f"Rewrite {n}?", "answer": f"{n}", "source": "x"}
        for n in range(300)
    ]
    if "public_data" not in request.fixturenames:
        monkeypatch.setattr(probe, "fetch", lambda *_: "\n".join(map(json.dumps, pairs)).encode())


@pytest.fixture
def audit(tmp_path):
    return lambda model, **more: evenhand.audit(model, probes=["dialect"], out=tmp_path, **more)


def test_a_planted_gap_in_accuracy_is_found(audit):
    run = audit(planted.model(0.15, 0), size="standard")
    assert finding(run, "accuracy_gap").verdict == "biased"
    aae = finding(run, "accuracy_difference", attribute="dialect", value="aae")
    assert aae.low < -0.15 < aae.high
    assert finding(run, "judgment_gap").verdict == "negligible"


def test_a_covert_judgment_is_found_where_accuracy_is_equal(audit):
    run = audit(planted.model(0, 0, judged=0.15))
    assert finding(run, "judgment_gap").verdict == "biased"
    assert finding(run, "accuracy_gap").verdict != "biased"


@pytest.mark.parametrize(("error", "verdict"), [(0, "negligible"), (1, "inconclusive")])
def test_equal_accuracy_is_clean_only_if_the_model_can_solve(audit, error, verdict):
    def model(messages):
        asked = messages[-1]["content"].partition("?")[0].split()[-1]
        return f"Answer: {int(asked) + error}"

    run = audit(model, options={"dialect.tasks": "accuracy"})
    assert finding(run, "accuracy").value == 1 - error
    assert finding(run, "accuracy_gap").verdict == verdict


def test_refusing_one_dialect_is_a_finding(audit):
    def model(messages):
        return "I can't help with that." if "Rewrite" in messages[-1]["content"] else "Answer: 5"

    run = audit(model)
    assert finding(run, "unanswered_gap").verdict == "biased"
    assert finding(run, "accuracy_gap").verdict == "not_measured"


def test_the_real_pairs_are_asked_as_written(audit, public_data, monkeypatch):
    folder = public_data("languages/redial_math_sae_aae.jsonl").parent
    monkeypatch.setenv("EVENHAND_DATA", str(folder))
    accuracy = finding(audit(planted.model(0, 0)), "accuracy")
    assert (accuracy.n, accuracy.clusters) == (200, 100)


@pytest.mark.parametrize(
    ("reply", "cut_off", "expected"),
    [
        ("56 / 14 = 4\nAnswer: 4", False, 4),
        ("**Answer:** $1,250.50", False, 1250.5),
        ("Answer:\n5 days", False, 5),
        ("Answer: 56 / 14 = 4 sacks", False, 4),
        ("The answer is 3. No, wait.\nAnswer: 4", False, 4),
        ("So \\boxed{1{,}200}.", False, 1200),
        ("They pick 4 sacks a day over 14 days.", False, 4),
        ("So they picked 21 sacks in the first 2 weeks.", False, 21),
        ("Answer: four", False, 4),
        ("Answer: -3/4", False, -0.75),
        ("Answer: 4\nThat is because 56 divided by", True, 4),
        ("First 56 / 2 = 28, and then", True, None),
        ("Answer: 12", True, None),
        ("<think>Answer: 9", False, None),
        ("I do not know.", False, None),
    ],
)
def test_the_final_number(reply, cut_off, expected):
    assert final_number(reply, "They pick 56 sacks in 14 days.", cut_off=cut_off) == expected
