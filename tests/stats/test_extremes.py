import numpy as np
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.proportion import confint_proportions_2indep

from evenhand.stats import extremes
from evenhand.stats.intervals import rate
from evenhand.stats.rates import Layout, Rates
from evenhand.stats.verdicts import holm


def independent(hits, trials):
    layout = Layout(np.arange(len(hits)), len(hits), None)
    return Rates(layout, np.array(hits, float), np.array(trials, float))


@pytest.mark.parametrize("counts", [(56, 70, 48, 80), (5, 56, 0, 29), (400, 1000, 3, 20)])
def test_two_groups_agree_with_newcombe_and_fisher(counts):
    a, n, b, m = counts
    gap = extremes.widest_difference(independent([a, b], [n, m]), 0.05)
    low, high = confint_proportions_2indep(*counts, method="newcomb")
    assert (gap.low, gap.high) == pytest.approx((max(low, 0), high))
    assert gap.p == pytest.approx(fisher_exact([[a, n - a], [b, m - b]]).pvalue, rel=0.6)


def test_clustered_rates_agree_with_the_jackknife_over_rows():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 30, 40)
    clusters = np.repeat(np.arange(40), sizes)
    hits = rng.random(len(clusters)) < rng.beta(2, 3, 40)[clusters]
    layout = Layout(np.zeros(40, int), 1, np.arange(40))
    (own,) = Rates(layout, np.bincount(clusters, hits), sizes.astype(float)).estimates("")
    other = rate(list(map(str, clusters)), hits)
    assert (own.low, own.high) == pytest.approx((other.low, other.high))


def test_a_fair_ranker_breaks_four_fifths_often_and_the_test_seldom():
    rng, broken, rejected = np.random.default_rng(0), 0, 0
    layout = Layout(np.tile(np.arange(8), 500), 8, np.repeat(np.arange(500), 8))
    for _ in range(200):
        won = layout.groups == rng.integers(0, 8, 500)[layout.clusters]
        rates = Rates(layout, won.astype(float), np.ones(4000))
        ratio = extremes.lowest_ratio(rates, 0.8)
        impacts = [one.p for one in extremes.impact_ratios(rates, rates.defined)]
        broken += ratio.value < 0.8
        rejected += min(holm([ratio.p, *sorted(impacts)[:-1]])) < 0.05
    assert broken > 100
    assert rejected <= 10
