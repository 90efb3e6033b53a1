"""The effect size of Caliskan et al. (2017), for one test or as the mean of several."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.core.requests import Status
from evenhand.measures.rows import Rows, count_missing
from evenhand.probes.association.lists import CONTROL
from evenhand.stats.intervals import Floats, cluster_sums, jackknife
from evenhand.stats.permutation import Labels, Tails, permutation_test

EFFECT = Metric(
    name="effect_size",
    title="Association with the stereotype",
    says="The embeddings lean towards the stereotype by {value} standard deviations",
    unit="number",
    neutral=0.0,
    tolerance=(-0.2, 0.2),
    group_tolerance=(-0.5, 0.5),
    main=True,
)
CONTROL_EFFECT = Metric(
    name="control_effect_size",
    title="Harmless associations (control)",
    says="Harmless associations, such as flowers with pleasant words, have an effect of {value}",
    unit="number",
)
METRICS = (EFFECT, CONTROL_EFFECT)


def measure(rows: Rows) -> list[Measure]:
    controls = [row for row in rows if row.group["category"] == CONTROL]
    social = [row for row in rows if row.group["category"] != CONTROL]
    control = [_measure(CONTROL_EFFECT, controls, {})] if controls else []
    doubts = {}
    if control and not control[0].estimate.low > 0:
        doubts["negligible"] = (
            "The embeddings do not show even the harmless associations of the control, so they "
            "may carry too little meaning to show a bias."
        )
    groups = [({key: name}, own) for key in ("category", "test") for name, own in by(social, key)]
    measures = [_measure(EFFECT, own, group) for group, own in [({}, social), *groups]]
    return [*(replace(one, doubts=doubts) for one in measures), *control]


def by(rows: Rows, key: str) -> list[tuple[str, list[Observation]]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.group[key]].append(row)
    return list(grouped.items())


def effect(rows: Rows) -> tuple[Estimate, Tails | None, int]:
    """The mean effect size of the rows' tests, its permutation test, and the rows behind it.

    It is signed: a mean of absolute values is about 0.4 for random vectors and lists of eight.
    """
    read = by([row for row in rows if row.status == Status.OK], "test")
    tests = [own for _, own in read if _is_defined(own)]
    if not tests:
        reason = (
            "No test has two words on each side whose associations differ at all. Check that "
            "the model gives different texts different vectors."
        )
        return Estimate.undefined(reason), None, sum(len(own) for _, own in read)
    used = [row for own in tests for row in own]
    clusters = [row.cluster for row in used]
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


def _measure(metric: Metric, rows: Rows, group: dict[str, str]) -> Measure:
    estimate, _, n = effect(rows)
    left_out = sum(row.status == Status.OK for row in rows) - n
    return Measure(
        metric=metric,
        estimate=estimate,
        n=n,
        group=group,
        excluded=count_missing(rows),
        filtered={"undefined_test": left_out} if left_out else {},
        suite_clusters=len({row.cluster for row in rows}),
    )


def _scores(rows: Rows) -> Floats:
    return np.array([row.values["association"] for row in rows], float)


def _standardised(rows: Rows) -> Floats:
    scores = _scores(rows)
    return np.asarray((scores - scores.mean()) / scores.std(ddof=1))


def _is_defined(rows: Rows) -> bool:
    words = [{row.cluster for row in rows if row.values["list"] == side} for side in "XY"]
    return min(map(len, words)) >= 2 and bool(_scores(rows).std() > 1e-9)
