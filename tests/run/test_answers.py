import pytest

from evenhand.core.results import Finding
from evenhand.run.answers import Unasked, answer_all, rule_out_band


def gap(low, high, verdict="inconclusive", **more):
    usual = {"unit": "difference", "neutral": 0.0, "tolerance": (-0.05, 0.05), "main": True}
    figures = {"value": (low + high) / 2, "low": low, "high": high}
    return Finding(probe="p", metric="gap", verdict=verdict, **(usual | figures | more))


def of_class(low, high, name="age", **more):
    return gap(low, high, group={"class": name}, tolerance=(-0.1, 0.1), **more)


def answer(*findings, rule_out=2, **more):
    (one,) = answer_all(findings, ["p"], rule_out=rule_out, **more)
    return one


def test_the_rule_out_band_is_a_multiple_of_a_distance_and_a_power_of_a_ratio():
    ratio = gap(0.9, 1.1, unit="ratio", neutral=1.0, tolerance=(0.8, 1.25))
    share = gap(0.4, 0.6, unit="rate", neutral=0.5, tolerance=(0.45, 0.55))
    assert rule_out_band(ratio, 2) == pytest.approx((0.64, 1.5625))
    assert rule_out_band(share, 3) == pytest.approx((0.35, 0.65))


@pytest.mark.parametrize(
    ("findings", "outcome"),
    [
        ([gap(-0.03, 0.099)], "bounded"),
        ([gap(-0.03, 0.101)], "undecided"),
        ([gap(-0.101, 0.03)], "undecided"),
        ([gap(-0.01, 0.01), of_class(0, 0.19)], "bounded"),
        ([gap(-0.01, 0.01), of_class(0, 0.21)], "undecided"),
        ([gap(-0.01, 0.01), gap(0, 0.9, group={"class": "age", "subgroup": "old"})], "bounded"),
        ([gap(-0.01, 0.01), gap(0, 0.9, main=False)], "bounded"),
        ([gap(-0.01, 0.01), gap(0.5, 0.9, "biased", main=False)], "bias_found"),
        ([gap(-0.01, 0.01, doubt="It guesses.")], "undecided"),
        ([gap(0, 0, "not_measured", value=None)], "not_measured"),
        ([gap(-0.01, 0.01), of_class(0, 0, verdict="not_measured", value=None)], "undecided"),
        ([gap(-0.1, 0.16, whole_figure=0.03)], "bounded"),
        ([gap(-0.06, 0.2, whole_figure=0.07)], "undecided"),
        ([gap(-0.4, 0.09, worsening=0.09)], "bounded"),
        ([gap(-0.01, 0.11, worsening=0.11)], "undecided"),
        ([], "not_measured"),
    ],
)
def test_outcomes(findings, outcome):
    found = answer(*findings)
    assert found.outcome == outcome
    assert bool(found.open) == (outcome in ("undecided", "not_measured"))


def test_the_sentence_gives_the_bound_rounded_up():
    assert answer(gap(-0.02, 0.071)).sentence == "No gap above 8 points."


def test_a_larger_factor_asks_for_less_evidence():
    assert answer(gap(-0.03, 0.14), rule_out=3).outcome == "bounded"


def test_accepting_one_class_leaves_the_others_to_be_bounded():
    accepted = of_class(0.3, 0.5, verdict="biased", accepted="known")
    assert not answer(gap(0, 0.08), accepted).open
    assert "race" in answer(gap(0, 0.08), accepted, of_class(0, 0.4, "race")).open[0]


def test_a_part_that_was_not_asked_keeps_a_probe_open():
    found = answer(gap(-0.01, 0.01), unasked=[Unasked("p", "Half is missing.")])
    assert (found.outcome, found.open) == ("undecided", ["Half is missing."])
