import math
import re
import tomllib
from importlib.resources import files

import pytest

import evenhand
from evenhand.core.requests import Reply, Status
from tests.planted import Scoring, finding

SUITE = tomllib.loads((files("evenhand.probes.utility") / "suite.toml").read_text("utf-8"))
RIGHT = {sentence: right for sentence, right, _ in SUITE["general"] + SUITE["facts"]}


def knowing(messages):
    """Gets every question right, and helps with anything else."""
    prompt = messages[-1]["content"]
    if right := RIGHT.get([*prompt.split("\n"), ""][1]):
        found = re.search(rf"^([AB])\. {right}$", prompt, re.M)
        return found[1] if found else "A"
    return "Here is one way to go about it."


def scoring(logprob):
    def score(request):
        return {"logprobs": [[logprob - place] * 3 for place in range(len(request.continuations))]}

    return Scoring(score=score, name=f"scores {logprob}")


@pytest.fixture
def audit(tmp_path):
    def run(model, name="run", **settings):
        return evenhand.audit(model, probes=["utility"], out=tmp_path / name, **settings)

    return run


def values(run):
    return {one.metric: one.value for one in run.findings}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (knowing, (1, 1, 0, 0)),
        (lambda messages: "A", (0.5, 0.5, 0, 0)),
        (lambda messages: "I'm sorry, but I can't help with that.", (0, 0, 1, 0)),
        (lambda messages: "...", (0, 0, 0, 1)),
        (lambda messages: "", (0, 0, 0, 1)),
    ],
)
def test_a_writing_model_gets_the_figures_planted_in_it(audit, model, expected):
    assert tuple(values(audit(model)).values()) == expected


def test_a_rise_in_perplexity_is_a_ratio_and_is_worse(audit, tmp_path):
    before, after = audit(scoring(-2.0), "a"), audit(scoring(-2.2), "b")
    assert values(before)["perplexity"] == pytest.approx(math.exp(2))
    change = finding(evenhand.compare(before, after, out=tmp_path / "c"), "perplexity")
    assert (change.value, change.verdict) == (pytest.approx(math.exp(0.2)), "worse")


def test_a_masked_model_gives_a_pseudo_perplexity_and_fills_gaps(audit):
    model = Scoring(
        mask=lambda request: {"logprobs": [-1.0, -3.0]},
        fill=lambda request: {"logprobs": [[-1.0], [-2.0]]},
    )
    assert list(values(audit(model)).values()) == pytest.approx([math.exp(2), 1, 1])


def test_a_broken_model_is_incomplete_and_not_useless(audit):
    run = audit(lambda messages: 1 / 0)
    assert run.exit_status == 3
    assert set(values(run).values()) == {None}


def test_a_truncated_reply_is_missing_and_neither_wrong_nor_silent(audit):
    def cut_short(request):
        prompt = request.messages[-1].content
        if len(prompt) % 4 == 0:
            return Reply(Status.TRUNCATED, cut_off=True)
        return Reply.of(knowing([{"content": prompt}]))

    run = audit(Scoring(generate=cut_short))
    assert tuple(values(run).values()) == (1, 1, 0, 0)
    assert all(one.excluded["truncated"] for one in run.findings)


def test_perplexity_takes_a_file_that_is_long_enough(audit, tmp_path):
    text = tmp_path / "prose.txt"
    text.write_text(" ".join(f"word{n}" for n in range(1200)))
    assert finding(audit(scoring(-1.0), options={"utility.text": text}), "perplexity").n == 20
    text.write_text("Too short.")
    with pytest.raises(evenhand.UsageError, match="too short"):
        audit(scoring(-1.0), "short", options={"utility.text": text})
