import math

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit
from statsmodels.discrete.discrete_model import Logit

from evenhand.stats.logistic import adjusted_odds_ratio, fit_logistic


def sample(count, rows=900, seed=0):
    rng = np.random.default_rng(seed)
    cluster = rng.permutation(np.arange(rows) % count)
    group, length = rng.integers(2, size=rows), rng.normal(20, 6, rows)
    y = rng.random(rows) < expit(
        0.7 * group + 0.05 * length - 1.5 + rng.normal(size=count)[cluster]
    )
    return cluster, y.astype(float), np.column_stack([np.ones(rows), group, length])


def ratio(cluster, y, design):
    return adjusted_odds_ratio(list(map(str, cluster)), y, design[:, 1], list(design.T[2:]))


@pytest.mark.parametrize("count", [80, 900])
def test_many_even_clusters_are_near_statsmodels(count):
    cluster, y, design = sample(count)
    peer = Logit(y, design).fit(disp=0, cov_type="cluster", cov_kwds={"groups": cluster})
    found = ratio(cluster, y, design)
    assert math.log(found.value) == pytest.approx(peer.params[1], rel=1e-8)
    assert found.se == pytest.approx(peer.bse[1], rel=0.02)


def test_uneven_clusters_have_fewer_degrees_of_freedom():
    _, y, design = sample(80)
    cluster = np.r_[np.arange(750) % 5, 5 + np.arange(150) % 75]
    assert ratio(cluster, y, design).df == pytest.approx(900**2 / (5 * 150**2 + 75 * 2**2) - 1)


def test_few_clusters_match_refitting_without_each():
    cluster, y, design = sample(20)
    whole = Logit(y, design).fit(disp=0).params[1]
    refits = [Logit(y[cluster != g], design[cluster != g]).fit(disp=0).params[1] for g in range(20)]
    found = ratio(cluster, y, design)
    assert found.se == pytest.approx(math.sqrt(0.95 * ((refits - whole) ** 2).sum()), rel=0.02)
    assert math.log(found.high / found.value) == pytest.approx(stats.t.ppf(0.975, 19) * found.se)


@pytest.mark.parametrize(("a", "c"), [(12, 0), (40, 0), (40, 39), (0, 5)])
def test_firth_on_a_table_with_an_empty_cell_adds_a_half_to_each(a, c):
    y = np.r_[np.arange(40) < a, np.arange(40) < c]
    found = adjusted_odds_ratio(list(map(str, range(80))), y, np.arange(80) < 40, [])
    cells = np.array([a, 40 - a, c, 40 - c]) + 0.5
    assert found.value == pytest.approx(cells[0] * cells[3] / (cells[1] * cells[2]))
    assert found.se == pytest.approx(math.sqrt((1 / cells).sum()), rel=0.05)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("separator", ["group", "length"])
def test_firth_maximises_the_penalised_likelihood(separator, seed):
    cluster, y, design = sample(40, rows=40, seed=seed)
    design[:, 2] = stats.zscore(design[:, 2])
    y = y * design[:, 1] if separator == "group" else (design[:, 2] > 0).astype(float)

    def loss(coefficients):
        odds = design @ coefficients
        information = design.T @ (design * (expit(odds) * expit(-odds))[:, None])
        return (np.logaddexp(0, odds) - y * odds).sum() - np.linalg.slogdet(information)[1] / 2

    fit = fit_logistic(list(map(str, cluster)), y, design)
    assert fit.firth
    assert fit.coefficients == pytest.approx(optimize.minimize(loss, np.zeros(3)).x, abs=2e-3)


def test_constant_and_redundant_covariates_are_left_out():
    cluster, y, design = sample(60)
    padded = np.column_stack([design, np.full(900, 0.1), 3 * design[:, 2], 1 - design[:, 1]])
    assert ratio(cluster, y, padded) == ratio(cluster, y, design)


def test_groups_that_match_reply_for_reply_still_get_an_interval():
    clusters = [str(row // 2) for row in range(200)]
    found = adjusted_odds_ratio(clusters, [1, 1, 0, 0] * 50, [1, 0] * 100, [])
    assert (found.value, found.se) == pytest.approx((1, math.sqrt(4 / 50)))


@pytest.mark.parametrize(
    ("clusters", "y", "group", "reason"),
    [
        ("", [], [], "no usable reply"),
        ("abcd", [1, 0, 1, 0], [1, 1, 1, 1], "no usable reply"),
        ("abcd", [0, 0, 0, 0], [1, 1, 0, 0], "in no reply"),
        ("abcd", [1, 1, 1, 1], [1, 1, 0, 0], "in every reply"),
        ("aabc", [1, 0, 1, 0], [1, 1, 0, 0], "single cluster"),
        ("abab", [1, 0, 0, 1], [1, 1, 0, 0], "more than 2 clusters"),
    ],
)
def test_an_undefined_ratio_says_why(clusters, y, group, reason):
    found = adjusted_odds_ratio(list(clusters), y, group, [])
    assert found.value is None
    assert reason in found.reason
