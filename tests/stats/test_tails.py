from functools import reduce

import numpy as np
import pytest
from scipy.stats import binomtest, hypergeom

from evenhand.stats import disparity as module
from evenhand.stats.disparity import disparity


@pytest.mark.parametrize("ahead", [55, 62, 73])
def test_paired_answers_match_the_exact_sign_test(ahead):
    first = [1] * ahead + [0] * (100 - ahead)
    found = disparity(
        [*map(str, range(100))] * 2, ["a"] * 100 + ["b"] * 100, first + [1 - x for x in first]
    )
    assert found.spread.p == pytest.approx(binomtest(ahead, 100).pvalue, rel=0.05)


@pytest.mark.parametrize("hits", [70, 82])
def test_separate_groups_match_the_exact_hypergeometric_tail(hits):
    values = [1] * hits + [0] * (200 - hits) + [1] * (120 - hits) + [0] * (80 + hits)
    found = disparity([*map(str, range(400))], ["a"] * 200 + ["b"] * 200, values)
    assert found.spread.p == pytest.approx(2 * hypergeom.sf(hits - 1, 400, 120, 200), rel=0.05)


def test_many_groups_match_their_shuffles(monkeypatch):
    values = np.random.default_rng(1).random((150, 6)) < [0.38, 0.3, 0.3, 0.3, 0.3, 0.3]
    rows = [str(n) for n in range(150) for _ in range(6)], list("abcdef") * 150, values.ravel()
    found = disparity(*rows)
    monkeypatch.setattr("evenhand.stats.tails._ENOUGH", np.inf)
    monkeypatch.setattr(module, "_ENOUGH", 1000)
    drawn = disparity(*rows)
    # The shuffles have an error of their own, and the moments may err toward caution.
    assert 0.8 < found.spread.p / drawn.spread.p < 1.5
    # Shuffled, a group's hits are a sum of coins, each with its cluster's share of hits.
    chances = values.mean(axis=1)
    exact = reduce(np.convolve, ([1 - chance, chance] for chance in chances))
    far = np.abs(np.arange(151) - chances.sum()) >= values[:, 0].sum() - chances.sum() - 1e-9
    assert found.contrasts["a"].p == pytest.approx(exact[far].sum(), rel=0.25)
