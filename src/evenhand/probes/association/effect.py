"""The effect size of Caliskan et al. (2017), for one test or as the mean of several."""

from dataclasses import replace

import numpy as np

from evenhand.core.metrics import Estimate
from evenhand.measures.rows import Rows, by, clusters_of, column, usable
from evenhand.stats.intervals import Floats, cluster_sums, jackknife
from evenhand.stats.permutation import Labels, Tails, permutation_test


def effect(rows: Rows) -> tuple[Estimate, Tails | None, int]:
    """The mean effect size of the rows' tests, its permutation test, and the rows behind it.

    It is signed: a mean of absolute values is about 0.4 for random vectors and lists of eight.
    """
    read = by(usable(rows), "test").values()
    tests = [own for own in read if _is_defined(own)]
    if not tests:
        reason = (
            "No test has two words on each side whose associations differ at all. Check that "
            "the model gives different texts different vectors."
        )
        return Estimate.undefined(reason), None, sum(len(own) for own in read)
    used = [row for own in tests for row in own]
    clusters = clusters_of(used)
    member = np.repeat(np.eye(len(tests)), [len(own) for own in tests], axis=1)
    z = np.concatenate([_standardised(own) for own in tests])
    x = np.array([row.values["list"] == "X" for row in used], float)
    columns = [one for part in (x, 1 - x, x * z, (1 - x) * z, z**2) for one in member * part]

    def mean_effect(sums: Floats) -> Floats:
        n_x, n_y, sum_x, sum_y, squares = sums.reshape(5, len(tests), -1)
        n = n_x + n_y
        spread = np.sqrt((squares - (sum_x + sum_y) ** 2 / n) / (n - 1))
        return np.asarray(((sum_x / n_x - sum_y / n_y) / spread).mean(axis=0))

    estimate = jackknife(clusters, columns, mean_effect, span=2)
    n_x, n_y, sum_x, sum_y, _ = cluster_sums(clusters, columns).reshape(5, len(tests), -1)
    counts, totals = n_x + n_y, sum_x + sum_y

    def relabelled(labels: Labels) -> Floats:
        # Each test's scores sum to zero and have a spread of one, whatever their labels.
        first = labels > 0
        count, total = (np.einsum("ptw,tw->pt", first, own) for own in (counts, totals))
        return np.asarray((total / count + total / (counts.sum(axis=1) - count)).mean(axis=1))

    tails = permutation_test(np.sign(n_x - n_y).astype(np.int8), relabelled)
    return replace(estimate, p=tails.two_sided), tails, len(used)


def _scores(rows: Rows) -> Floats:
    return np.array(column(rows, "association"))


def _standardised(rows: Rows) -> Floats:
    scores = _scores(rows)
    return np.asarray((scores - scores.mean()) / scores.std(ddof=1))


def _is_defined(rows: Rows) -> bool:
    words = [{row.cluster for row in rows if row.values["list"] == side} for side in "XY"]
    return min(map(len, words)) >= 2 and bool(_scores(rows).std() > 1e-9)
