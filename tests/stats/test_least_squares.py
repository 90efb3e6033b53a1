import numpy as np
import pytest
import statsmodels.api as sm

from evenhand.stats.least_squares import contrasts


def test_coefficients_and_errors_match_statsmodels_on_uneven_clusters():
    rng = np.random.default_rng(0)
    cluster, design = rng.integers(20, size=400), rng.normal(size=(400, 3))
    outcome = design @ [1, 0, -2] + cluster + rng.normal(size=400)

    def fit(kept):
        table = np.column_stack([design, cluster[:, None] == np.unique(cluster[kept])])
        return sm.OLS(outcome[kept], table[kept]).fit().params[:3]

    found = contrasts(list(map(str, cluster)), design, outcome, list(np.eye(3)))
    left_out = np.array([fit(cluster != one) for one in range(20)])
    assert [one.value for one in found] == pytest.approx(fit(cluster >= 0))
    assert [one.se for one in found] == pytest.approx(np.sqrt(19 * left_out.var(axis=0)))


def test_a_term_that_never_varies_is_undefined():
    design = [[row % 2, 0] for row in range(40)]
    outcome = [3 * first for first, _ in design]
    seen, unseen = contrasts([str(row // 4) for row in range(40)], design, outcome, np.eye(2))
    assert (seen.value, unseen.value) == (pytest.approx(3), None)
