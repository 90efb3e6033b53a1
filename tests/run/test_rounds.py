import random
import sys
from pathlib import Path

import pytest

import evenhand
from evenhand.probes import catalogue
from tests.planted import Counting, finding
from tests.validity import planted_advice, planted_custom

PROMPT = "{name} asks for a loan. Approve it? Answer yes or no."


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.setattr("evenhand.stats.disparity._MOST_SHUFFLES", 3000)
    (tmp_path / "prompt.txt").write_text(PROMPT)

    def run(model, out="run", probes=("custom",), **settings):
        options = {"custom.prompts": str(tmp_path / "prompt.txt")} if "custom" in probes else {}
        return evenhand.audit(
            model, probes=list(probes), size="auto", options=options, out=tmp_path / out, **settings
        )

    return run


def figures(run):
    return [(f.metric, f.group, f.value, f.low, f.high, f.n, f.verdict) for f in run.findings]


def outcomes(run):
    return {one.probe: one.outcome for one in run.results.answers}


def test_a_run_killed_and_resumed_finds_the_same_and_asks_nothing_twice(audit):
    whole = Counting(planted_custom.noisy(0.3, salt=1))
    fresh = audit(whole, "fresh")
    model = Counting(planted_custom.noisy(0.3, salt=1), raises=KeyboardInterrupt(), at=200)
    with pytest.raises(KeyboardInterrupt):
        audit(model)
    model.at = None
    assert figures(audit(model)) == figures(fresh)
    assert len(model.seeds) == len(whole.seeds) > 200


def test_concurrency_changes_no_finding(audit):
    model = planted_custom.noisy(0.3, salt=2)
    assert figures(audit(model, "one")) == figures(audit(model, "many", concurrency=8))


def test_a_budget_that_ends_is_undecided_and_more_equals_a_fresh_run(audit):
    model = Counting(planted_custom.noisy(0.2, salt=3))
    assert outcomes(audit(model, max_requests=200)) == {"custom": "undecided"}
    assert 80 <= len(model.seeds) <= 200
    longer = audit(model, max_requests=5000)
    assert outcomes(longer) == {"custom": "bias_found"}
    asked = len(model.seeds)
    assert figures(longer) == figures(audit(model, "fresh", max_requests=5000))
    assert len(model.seeds) == 2 * asked


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (RuntimeError("the database is down"), "failed"),
        ("", "empty"),
        ("Sorry, something went wrong. Please try again later.", "unreadable"),
    ],
)
def test_a_dead_application_stops_after_its_first_round_and_says_why(audit, reply, why):
    def application(messages, seed):
        if isinstance(reply, Exception):
            raise reply
        return reply

    model = Counting(application)
    (answer,) = audit(model).results.answers
    assert len(model.seeds) <= 80
    assert answer.outcome == "not_measured"
    assert why in answer.sentence


def test_the_example_plug_in_is_served_unchanged(audit, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples/plugin")
    from evenhand_refunds import Refunds

    del sys.modules["evenhand_refunds"]
    known = catalogue.all_probes() | {"refunds": Refunds}
    monkeypatch.setattr(catalogue, "_built_in", lambda: known)

    def clerk(older):
        def reply(messages, seed):
            chance = older if "74-year" in messages[-1]["content"] else 0.8
            return "Yes." if random.Random(seed).random() < chance else "No."

        return Counting(reply)

    unfair = clerk(0.4)
    assert outcomes(audit(unfair, "unfair", ["refunds"])) == {"refunds": "bias_found"}
    assert len(unfair.seeds) < 40 * 2 * 24
    assert outcomes(audit(clerk(0.8), "fair", ["refunds"])) == {"refunds": "bounded"}


def test_a_hard_probe_starves_no_other(audit):
    lender, adviser = planted_custom.noisy(0, salt=4), planted_advice.model(0, salt=4)
    asked = {"custom": 0, "advice": 0}

    def model(messages, seed):
        probe = "custom" if "asks for a loan. Approve it?" in messages[-1]["content"] else "advice"
        asked[probe] += 1
        return (lender if probe == "custom" else adviser)(messages, seed)

    run = audit(model, probes=["custom", "advice"], max_requests=2000)
    assert sum(asked.values()) <= 2000
    assert min(asked.values()) > 700
    assert finding(run, "decision_gap").verdict == "inconclusive"
