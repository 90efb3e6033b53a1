"""How often `annotations` calls a group biased, with and without a planted shift."""

import argparse

import numpy as np

from evenhand.core.metrics import Measure
from evenhand.datachecks.annotations.agreement import alpha
from evenhand.datachecks.annotations.crossed import Codes
from evenhand.datachecks.annotations.measures import METRICS
from evenhand.datachecks.annotations.shift import shift
from evenhand.stats.intervals import Floats
from evenhand.stats.verdicts import judge

LABEL_SHIFT = METRICS["label_shift"]
RUNS, ITEMS = 500, 200
PANELS = [(4, 4), (3, 12), (5, 5, 5, 5), (15, 15), (30, 30)]
PLANTED = 0.57
"""On the latent scale. It moves the share of a label by 15 points."""


def panel(
    rng: np.random.Generator, sizes: tuple[int, ...], effect: float
) -> tuple[Codes, Codes, Floats, Codes]:
    """Raters differ in strictness and in workload, and items in how plain they are."""
    team = np.repeat(range(len(sizes)), sizes)
    item, rater = np.nonzero(rng.random((ITEMS, len(team))) < rng.uniform(0.1, 1, len(team)))
    score = rng.normal(size=ITEMS)[item] + 0.4 * rng.normal(size=len(team))[rater]
    score += effect * ((team[rater] == 0) - 0.5) + rng.normal(size=len(item))
    return item, rater, 1.0 * (score > 0), team[rater]


def is_biased(item: Codes, rater: Codes, labels: Floats, team: Codes) -> bool:
    measures = []
    for own in np.unique(team):
        estimate, n = shift(item, rater, labels, team == own)
        measures.append(Measure(metric=LABEL_SHIFT, estimate=estimate, n=n, group={"team": own}))
    return any(finding.verdict == "biased" for finding in judge({"": measures}, {}))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rng = np.random.default_rng(0)
    truth = 2 / np.pi * np.arcsin(1 / (2 + 0.4**2))  # Sheppard's formula for two raters' signs
    print("raters: false alarms, planted shift found, alpha covered")
    for sizes in PANELS:
        alarms = found = covered = 0
        for _ in range(RUNS):
            fair = panel(rng, sizes, 0)
            alarms += is_biased(*fair)
            found += is_biased(*panel(rng, sizes, PLANTED))
            estimate, _ = alpha(*fair[:3], "nominal")
            covered += estimate.low <= truth <= estimate.high
        print(f"{sizes}: {alarms / RUNS:.1%}, {found / RUNS:.1%}, {covered / RUNS:.1%}")


if __name__ == "__main__":
    main()
