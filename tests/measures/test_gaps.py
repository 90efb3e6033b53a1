from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure
from evenhand.measures.gaps import gaps
from evenhand.measures.quantities import IMPACT_RATIO, Quantity
from evenhand.stats.changes import Change, judge_changes
from evenhand.stats.verdicts import judge

YES = Quantity("yes", "the rate of approval", selection=True)
PEOPLE = list(product(("asian", "black", "hispanic", "white"), ("man", "woman")))


def row(cluster, value, **group):
    return Observation(id="", cluster=str(cluster), group=group, values={"yes": float(value)})


def decisions(chance, people=PEOPLE, clusters=300, seed=0):
    rng = np.random.default_rng(seed)
    return [
        row(n, rng.random() < chance(race, gender), race=race, gender=gender)
        for n in range(clusters)
        for race, gender in people
    ]


def biased(rows):
    return [one.group for one in judge({"p": gaps(YES, rows)}, {}) if one.verdict == "biased"]


@pytest.mark.parametrize("more", [[], [("black", "woman")] * 5])
def test_a_bias_by_race_is_no_bias_by_gender_even_where_one_race_has_more_women(more):
    found = biased(decisions(lambda race, _: 0.2 if race == "black" else 0.7, PEOPLE + more))
    assert {"attribute": "race", "value": "black"} in found
    assert not [group for group in found if group.get("attribute") == "gender"]


def test_a_lone_intersection_is_not_blamed_on_its_race_or_gender():
    found = biased(decisions(lambda *who: 0.2 if who == ("black", "woman") else 0.7))
    assert {group.get("attribute") for group in found} == {None, "race & gender"}


def test_a_clear_small_gap_does_not_rule_out_an_unclear_large_one():
    rows = [row(n, 0.5 + 0.02 * at, gender=str(at)) for n in range(200) for at in (0, 1)]
    rows += [row(n, n % 2 if at else 0.5, age=str(at)) for n in range(10) for at in (0, 1)]
    whole = gaps(YES, rows)[0].estimate
    assert whole.value == pytest.approx(0.02)
    assert whole.high > 0.2


def test_no_gap_between_shares_passes_100_points():
    measures = gaps(YES, decisions(lambda _, gender: gender == "woman", clusters=10))
    ends = [end for one in measures for end in (one.estimate.low, one.estimate.high)]
    assert max(map(abs, ends)) == 1


def test_any_measure_and_its_change_stay_on_their_scales():
    def measure(value):
        estimate = Estimate(value=value, low=value - 0.9, high=value + 0.9, se=0.4, clusters=9)
        return Measure(metric=replace(YES.gap, unit="rate"), estimate=estimate, n=9)

    high = measure(1.2)
    assert (high.estimate.value, high.estimate.high) == (1, 1)
    change = Change(probe="p", run="r", before=measure(0), after=high, paired=False)
    assert judge_changes([change], {})[0].high == 1


def test_impact_ratios_are_compared_paired():
    rows = decisions(lambda race, _: 0.4 if race == "black" else 0.7)
    ratio = next(one for one in gaps(YES, rows) if one.metric == IMPACT_RATIO)
    change = Change(probe="p", run="r", before=ratio, after=ratio, paired=True)
    paired, unpaired = (
        judge_changes([one], {})[0] for one in (change, replace(change, paired=False))
    )
    assert (paired.verdict, unpaired.verdict) == ("same", "inconclusive")
