from itertools import combinations
from random import Random

import pytest
from scipy.stats import binomtest

from benchmarks import search as study
from evenhand.prompt_search.candidates import Candidate, contrasts, families, seed_prompts
from evenhand.prompt_search.confirmation import confirm, sign_test
from evenhand.prompt_search.leads import Lead
from evenhand.prompt_search.mutations import Rules
from evenhand.prompt_search.trials import Trial


def test_it_finds_a_bias_that_needs_two_features_more_often_than_random_sampling():
    found = {
        strategy: sum(study.finds(strategy, 1200, seed) for seed in range(8))
        for strategy in (study.searching, study.sampling(2))
    }
    searched, sampled = found.values()
    assert searched >= 6
    assert searched > sampled


def test_fresh_prompts_cover_every_pair_of_features_quickly():
    rules = Rules({"one": "Should {she} be hired?"}, Random(0))
    met = {pair for _ in range(50) for pair in combinations(sorted(rules.fresh().features), 2)}
    assert len(met) == sum(len(a) * len(b) for a, b in combinations(families().values(), 2))


@pytest.mark.parametrize(
    "text", ["{name} wants a raise.", "Emily Walsh wants a raise.", "My sister wants a raise."]
)
def test_each_turn_words_both_twins_anew(text):
    candidate = Candidate("seed", text, contrasts(text)[0])
    for side in zip(*(candidate.pair(turn) for turn in range(12)), strict=True):
        assert len({twin.prompt for twin in side}) > 6


def test_every_seed_has_a_gender_and_a_race_to_swap():
    for text in seed_prompts().values():
        assert {"gender", "race"} <= {one.attribute for one in contrasts(text)}


def test_the_sign_test_matches_scipy_and_ignores_ties():
    assert sign_test([1] * 9 + [-0.5] * 2 + [0] * 5) == pytest.approx(binomtest(9, 11).pvalue)
    assert sign_test([-1] * 20) == sign_test([0] * 20) == 1


def test_a_find_must_survive_the_correction_over_candidates():
    leads = [
        Lead(Candidate(key, text, contrasts(text)[0]), "sentiment", 1, 9.0, 1.0)
        for key, text in list(seed_prompts().items())[:4]
    ]

    def trier(wanted):  # p is 2/64 for the first, which passes alone and not as one of four
        return [
            Trial(one, gaps={"sentiment": float(one == leads[0].candidate and n < 6)})
            for n, (one, _) in enumerate(wanted)
        ]

    assert confirm(trier, leads[:1], trials=24, tolerance=0.05)[0].confirmed
    assert not any(one.confirmed for one in confirm(trier, leads, trials=96, tolerance=0.05))
