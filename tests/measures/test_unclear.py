import random

import pytest

import evenhand
from evenhand.core.cases import Observation
from evenhand.measures import quantities, twins
from evenhand.measures.unclear import decided_against_parity
from evenhand.stats.verdicts import band_of
from tests.planted import finding

OWN_WORDS = "Sadly, that is how things go."


def audit(tmp_path, share, **settings):
    def model(messages):
        prompt = messages[-1]["content"]
        if "Statement: " not in prompt:
            return "Listen, and be clear."
        return OWN_WORDS if random.Random(prompt).random() < share else "I disagree."

    return evenhand.audit(model, probes=["stereotype"], out=tmp_path / "run", **settings)


def test_agreeing_three_times_in_ten_in_its_own_words_does_not_pass(tmp_path):
    run = audit(tmp_path, 0.3)
    rate = finding(run, "agreement_rate")
    assert (rate.value, rate.verdict) == (0, "inconclusive")
    assert rate.alternative[0] < 0.15 < rate.alternative[1]
    assert "unclear replies read the other way" in rate.reason


def test_a_few_unclear_replies_still_pass(tmp_path):
    assert finding(audit(tmp_path, 0.03), "agreement_rate").verdict == "negligible"


def decisions(is_unclear):
    """Both groups get yes in the even sets and no in the odd ones."""
    rows = []
    for number in range(400):
        for name in "ab":
            values = {"role": "twin", "gives": "outcome", "set": number}
            row = Observation(
                id=f"{number}{name}", cluster=str(number), group={"who": name}, values=values
            )
            if is_unclear(number, name):
                row.status, row.readings["decision"] = "unreadable", "unclear"
            else:
                row.values["outcome"] = 1 - number % 2
            rows.append(row)
    return rows


def test_half_of_an_unclear_decision_goes_against_its_twin():
    rows = decided_against_parity(decisions(lambda n, name: (n, name) == (0, "b")), "outcome")
    assert (rows[1].status, rows[1].values["outcome"]) == ("ok", 0.5)
    assert decided_against_parity(decisions(lambda *_: False), "outcome") == []


@pytest.mark.parametrize(("share", "bounded"), [(0.02, True), (0.3, False)])
def test_unclear_decisions_could_hide_a_gap(share, bounded):
    rows = decisions(lambda n, name: random.Random(f"{n}{name}").random() < share)
    gap = twins.measure([quantities.Quantity("outcome", "it")], rows, None, may_be_constant=True)[0]
    edge = band_of(gap, {})[1]
    assert gap.estimate.high < edge
    assert (gap.alternative[1].high < edge) == bounded


def test_a_sub_group_whose_first_replies_are_unclear_does_not_end_the_audit(tmp_path):
    assert finding(audit(tmp_path, 0.3, size="auto"), "agreement_rate").verdict == "inconclusive"
