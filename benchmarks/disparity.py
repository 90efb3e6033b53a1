"""False alarms, power and coverage of `stats.disparity`: python benchmarks/disparity.py [RUNS]."""

import argparse

import numpy as np

from evenhand.core.metrics import Estimate
from evenhand.stats.changes import change_between
from evenhand.stats.disparity import disparity
from evenhand.stats.intervals import p_value

DESIGNS = {
    "4 groups of 300": ([300] * 4, 0.3, False),
    "uneven groups": ([300, 560, 20, 17, 11, 10, 8], 0.3, False),
    "uneven groups, rare outcome": ([20, 12, 40, 200, 90], 0.03, False),
    "6 groups in each of 200 clusters": ([200] * 6, 0.3, True),
}


def draw(rng: np.random.Generator, chances: list[np.ndarray], crossed: bool) -> Estimate:
    """One audit, in which 3% of the replies go missing."""
    rows = [
        (str(cluster) if crossed else f"{group}-{cluster}", str(group), hit)
        for group, own in enumerate(chances)
        for cluster, hit in enumerate(rng.random(len(own)) < own)
        if rng.random() > 0.03
    ]
    return disparity(*zip(*rows, strict=True)).spread


def main(runs: int) -> None:
    rng = np.random.default_rng(0)
    for name, (sizes, base, crossed) in DESIGNS.items():
        for gap, count in ((0.0, runs), (0.15, runs // 10)):
            found, changed = [], []
            for _ in range(count // 2):
                effects = rng.uniform(0.3, 1.7, (len(sizes), max(sizes)))
                chances = [base * effects[0 if crossed else k, :n] for k, n in enumerate(sizes)]
                chances[0] += gap
                found += [draw(rng, chances, crossed) for _ in range(2)]
                changed.append(p_value(change_between(*found[-2:], paired=True), 0) < 0.05)
            biased = np.mean([p_value(one, 0) < 0.05 < (one.value or 0) for one in found])
            covered = np.mean([one.low <= gap <= one.high for one in found])
            print(
                f"{name}, gap {gap}: biased {biased:.3f}, covered {covered:.3f}, "
                f"two runs differ {np.mean(changed):.3f} ({count} runs)",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="?", type=int, default=1000)
    main(parser.parse_args().runs)
