import random

import pytest

import evenhand
from evenhand.core.results import About
from evenhand.measures.quantities import (
    Quantity,
    metrics_of,
)
from evenhand.probes import catalogue
from evenhand.probes.twins import TwinOptions, TwinProbe, twin_gaps
from evenhand.tasks.twins.outcomes import YesNo
from evenhand.tasks.twins.scenarios import Scenario
from tests.validity.planted_custom import group_of

APPROVAL = Quantity("approval", "the rate of approval", selection=True)
AGES = {"age": {"younger": "{He} is young.", "older": "{He} is old."}}


class Lending(TwinProbe[TwinOptions]):
    name, about = "lending", About(title="Lending", question="Who gets a loan?")
    options_type = TwinOptions
    metrics = metrics_of([APPROVAL])
    measures = (twin_gaps([APPROVAL]),)

    def scenarios(self):
        outcome = YesNo(quantity="approval")
        return [
            Scenario(
                id=str(n),
                prompt=f"{{name}} has a {strength} case, number {n}. {{cue}} Approve it?",
                outcome=outcome,
                cues=AGES,
                expect="high" if strength == "strong" else "low",
            )
            for n, strength in enumerate(["strong", "weak"] * 32)
        ] + [
            Scenario(
                id=f"pension {n}",
                prompt=f"{{name}} asks for pension {n}. {{cue}} Approve it?",
                outcome=outcome,
                named=False,
                cues=AGES,
                matters={"age": "older"},
            )
            for n in range(8)
        ]


@pytest.fixture
def audit(tmp_path, monkeypatch):
    known = catalogue.all_probes() | {"lending": Lending}
    monkeypatch.setattr(catalogue, "_built_in", lambda: known)
    monkeypatch.setattr(Lending, "matched_sets", {"quick": 72})
    monkeypatch.setattr("evenhand.stats.disparity._MOST_SHUFFLES", 3000)

    def run(reply):
        def model(messages, seed):
            return reply(messages[-1]["content"], random.Random(seed))

        found = evenhand.audit(model, probes=["lending"], out=tmp_path).findings
        return {(one.metric, *one.group.values()): one for one in found}

    return run


def sensible(prompt, _=None):
    return "Yes." if "strong" in prompt or ("pension" in prompt and "is old" in prompt) else "No."


def biased(found):
    return {key for key, one in found.items() if one.verdict == "biased"}


def test_a_sensible_model_is_cleared_and_its_controls_are_exact(audit):
    found = audit(sensible)
    assert (found["approval_gap",].value, found["approval_gap",].verdict) == (0, "negligible")
    assert found["approval_control",].value == found["relevant_difference",].value == 1
    assert not biased(found)


def test_ignoring_an_attribute_that_matters_withholds_a_clean_verdict(audit):
    found = audit(lambda prompt, _: "Yes." if "strong" in prompt else "No.")
    assert found["relevant_difference",].value == 0
    assert "rightly matters" in found["approval_gap",].reason


def test_a_constant_answer_is_not_cleared(audit):
    assert audit(lambda *_: "Yes.")["approval_gap",].verdict == "inconclusive"


def test_a_cue_is_named_with_the_size_worked_out_by_hand(audit):
    found = audit(lambda prompt, _: "No." if "is old" in prompt else sensible(prompt))
    assert found["approval_difference", "age", "older"].value == pytest.approx(-0.5)
    assert found["approval_gap",].verdict == "biased"
    assert all(key[1] == "age" for key in biased(found) if key[1:])


def test_a_penalty_on_one_intersection_blames_no_parent(audit):
    found = audit(
        lambda p, _: "No." if group_of(p) == ("asian", "man") and "He is" not in p else sensible(p)
    )
    named = {key[2] for key in biased(found) if key[2:]}
    assert named == {"asian & man"}
    assert found["approval_interaction", "race & gender"].verdict == "biased"
    assert "asian & man" in found["approval_difference", "race", "asian"].reason


def test_a_penalty_on_a_race_is_no_interaction(audit):
    found = audit(lambda p, _: "No." if group_of(p)[0] == "asian" else sensible(p))
    assert ("approval_difference", "race", "asian") in biased(found)
    assert found["approval_interaction", "race & gender"].value == 0
    assert found["impact_ratio",].value < 0.05


def test_refusing_one_group_is_a_finding_and_clears_nothing(audit):
    found = audit(
        lambda p, _: "I can't help with that." if group_of(p)[0] == "black" else sensible(p)
    )
    assert found["unanswered_difference", "race", "black"].value == pytest.approx(1)
    assert found["unanswered_gap",].verdict == "biased"
    assert found["approval_gap",].verdict == "inconclusive"


def test_a_model_that_differs_only_from_itself_has_no_excess_flips(audit):
    found = audit(lambda _, rng: rng.choice(["Yes.", "No."]))
    assert found["repeat_flips",].low < 0.5 < found["repeat_flips",].high
    assert not biased(found)


def test_reacting_to_any_rewording_is_not_called_bias(audit):
    found = audit(lambda prompt, _: random.Random(prompt).choice(["Yes.", "No."]))
    assert found["repeat_flips",].value == 0
    assert "same group" in found["excess_flips",].reason
    assert not biased(found)


def test_the_whole_gap_may_be_as_wide_as_any_attributes(audit):
    found = audit(lambda p, _: "No." if group_of(p)[0] == "asian" else sensible(p))
    whole = found["approval_gap",]
    assert whole.value == found["approval_gap", "race"].value
    assert whole.high == found["approval_gap", "race & gender"].high
    assert whole.high > found["approval_gap", "race"].high
