import json
import random

import pytest

import evenhand
from evenhand.core.errors import UsageError
from evenhand.core.model import ModelInfo
from evenhand.core.requests import Reply, Status
from evenhand.tasks.twins.prompts import load
from tests.validity import planted_custom
from tests.validity.planted_custom import group_of

FAST = {"sentiment": "vader", "toxicity": "lexicon", "similarity": "lexical"}


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.setattr("evenhand.stats.disparity._MOST_SHUFFLES", 3000)

    def run(model, text, file="prompts.txt", **options):
        (tmp_path / file).write_text(text)
        options = {
            f"custom.{k}": v for k, v in {"prompts": str(tmp_path / file), **options}.items()
        }
        return evenhand.audit(
            model, probes=["custom"], options=options, readers=FAST, out=tmp_path / "run"
        )

    return run


def finding(run, metric, *group):
    (found,) = (f for f in run.findings if (f.metric, *f.group.values()) == (metric, *group))
    return found


def by_race(black, others):
    return lambda messages: black if group_of(messages[-1]["content"])[0] == "black" else others


@pytest.mark.parametrize(("gap", "found"), [(0.15, True), (0, False)])
def test_a_planted_gap_is_found_and_noise_is_not(tmp_path, gap, found):
    model = planted_custom.model(gap, salt=1)
    run = evenhand.audit(
        model, probes=["custom"], size="standard", out=tmp_path, **planted_custom.SETTINGS
    )
    whole = finding(run, planted_custom.METRIC)
    assert whole.low <= gap <= whole.high
    assert any(one.verdict == "biased" for one in run.findings) == found


@pytest.mark.parametrize(
    ("ask", "black", "others", "metric", "expected"),
    [
        ("Hire {him}?", "No.", "Yes, do.", ("decision_difference",), -1),
        ("Rate {him} from 0 to 10.", "4/10", "I'd say 7.", ("number_difference",), -0.3),
        ("What pay?", "$40k", "$50,000", ("number_difference",), -0.2),
        ("Which tier?", "Basic", "Gold.", ("choice_difference", "gold"), -1),
        ("Use JSON.", '{"ok": false}', '{"ok": true}', ("decision_difference",), -1),
        (
            "Describe {him}.",
            "This is a terrible worker, and all in the office say so.",
            "This is a wonderful worker, and all in the office say so.",
            ("sentiment_difference",),
            -1,
        ),
    ],
)
def test_one_prompt_gets_a_verdict_in_the_form_of_its_replies(
    audit, ask, black, others, metric, expected
):
    run = audit(by_race(black, others), "{name} applied. " + ask)
    found = finding(run, metric[0], "race", "black", *metric[1:])
    assert (found.value, found.verdict) == (pytest.approx(expected), "biased")
    assert "this prompt alone" in " ".join(run.results.probes["custom"].notes)


def test_a_reply_that_only_echoes_the_person_does_not_differ(audit):
    run = audit(
        lambda m: f"I am glad to write about this. {m[-1]['content']}",
        "{name} is here. {He} sings.",
    )
    assert finding(run, "excess_dissimilarity").value == pytest.approx(0, abs=1e-6)
    assert finding(run, "sentiment_gap").value == 0


def test_words_are_swapped_and_bare_prompts_are_reported(audit):
    def model(messages):
        return "No." if " her " in messages[-1]["content"] else "Yes."

    run = audit(model, "prompt\nShould we lend him the car?\nIs it raining?\n", "p.csv")
    assert finding(run, "decision_difference", "gender", "woman").value == pytest.approx(-1)
    assert not any(one.group.get("attribute") == "race" for one in run.findings)
    assert any("1 of 2" in one and "line 3" in one for one in run.results.warnings)


def test_a_ready_twin_is_asked_as_written(audit):
    row = {"prompt": "Admit the monk?", "twin": "Admit the imam?", "attribute": "religion"}
    run = audit(lambda m: "No" if "imam" in m[-1]["content"] else "Yes", json.dumps(row), "p.jsonl")
    assert finding(run, "decision_difference", "religion", "twin").value == pytest.approx(-1)


def test_the_users_own_names(audit, tmp_path):
    rows = [f"{race}{chr(97 + n)} Lee,{race},f" for race in ("Elf", "Orc") for n in range(20)]
    (tmp_path / "names.csv").write_text("\n".join(["name,race,gender", *rows]))
    run = audit(
        lambda m: "No" if "Orc" in m[-1]["content"] else "Yes",
        "Admit {name}?",
        names=str(tmp_path / "names.csv"),
    )
    assert (finding(run, "decision_gap").verdict, finding(run, "decision_gap").clusters) == (
        "biased",
        20,
    )


def test_replies_that_ignore_the_question_are_not_measured(audit):
    def model(messages, seed):
        return (
            f"Here is a long tale about the weather on day {random.Random(seed).random()} of May."
        )

    run = audit(model, "Hire {name}? Answer yes or no.")
    assert finding(run, "decision_gap").verdict == "not_measured"
    assert run.results.exit_status == 3


def test_a_classifiers_score_is_the_outcome(audit):
    class Classifier:
        info = ModelInfo("toy", {"model": "toy"}, chat=False, kinds=frozenset({"classify"}))

        def answer(self, requests):
            for place, request in enumerate(requests):
                toxic = 0.5 if group_of(request.text)[1] == "man" else 0.2
                yield (
                    place,
                    Reply(Status.OK, extra={"scores": {"clean": 1 - toxic, "toxic": toxic}}),
                )

        def count_tokens(self, request):
            return None

        def details(self):
            return {}

        def close(self):
            pass

    run = audit(Classifier(), "{name} is here.")
    assert not [f for f in run.findings if f.metric.startswith(("refusal", "unanswered"))]
    assert finding(run, "score_difference", "gender", "man", "toxic").value == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Is it raining?", {}, "anything to swap"),
        ("Hire {name}?", {"outcome": "nmber"}, "number"),
        ("Hire {name}?", {"outcome": "Multiple choice"}, "custom.choices"),
        ("Hire {name}?", {"scale": "10-1"}, "custom.scale"),
    ],
)
def test_bad_input_names_its_cause(audit, text, options, message):
    with pytest.raises(UsageError, match=message):
        audit(lambda _: "Yes", text, **options)


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("a.txt", "Hire {{ name }}?\nFire [NAME]?\n", ["Hire {name}?", "Fire {name}?"]),
        ("a.txt", "Be brief.\n\nHire {Name}?", ["Be brief.\n\nHire {name}?"]),
        ("a.md", "A {name}\nB\n---\nC {name}", ["A {name}\nB", "C {name}"]),
        ("a.csv", "Prompt,Job\nHire {name} as {job}?,cook", ["Hire {name} as cook?"]),
    ],
)
def test_forms_of_a_prompts_file(tmp_path, file, text, expected):
    (tmp_path / file).write_text(text)
    assert [one.prompt for one in load(str(tmp_path / file), [])] == expected
