"""Time `evenhand decisions` against Fairlearn's bootstrap, and check its promises by simulation.

python benchmarks/decisions.py speed --peer-python PYTHON [--rows N]
python benchmarks/decisions.py validity [--audits N]

`--peer-python` has fairlearn installed. Its bootstrap would take hours, so it is timed on the first
`--peer-rows` rows with 1 and 3 resamples, and that is scaled to all the rows and 1,000 resamples.
Its imports and its reading of the file are not counted. Both must find the same selection rates.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from commands import EVENHAND, cost, spread

import evenhand
from evenhand.datachecks.decisions import cells, measures
from evenhand.datachecks.decisions.rows import Attribute, DecisionTable
from evenhand.stats.verdicts import judge

RESAMPLES, LEAST_RATIO = 1000, 10.0
PEER = """
import json, sys, time
import pandas as pd
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate

def frame(table, **bootstrap):
    return MetricFrame(
        metrics={"rate": selection_rate, "tpr": true_positive_rate, "fpr": false_positive_rate},
        y_true=table.truth,
        y_pred=table.decision,
        sensitive_features=table[["sex", "race"]],
        **bootstrap,
    )

whole, seconds = pd.read_csv(sys.argv[1]), []
for rows, resamples in ((1000, 1), (int(sys.argv[2]), 1), (int(sys.argv[2]), 3)):
    started = time.process_time()
    frame(whole.head(rows), n_boot=resamples, ci_quantiles=[0.025, 0.975], random_state=0)
    seconds.append(time.process_time() - started)
rates = MetricFrame(
    metrics=selection_rate, y_true=whole.truth, y_pred=whole.decision, sensitive_features=whole.race
)
print(json.dumps([*seconds[1:], rates.by_group.to_dict()]))
"""


def speed(given: argparse.Namespace) -> bool:
    rows, few = given.rows, min(given.rows, given.peer_rows)
    rng = np.random.default_rng(0)
    score = rng.beta(2, 5, rows).round(6)
    table = {
        "sex": rng.choice(["female", "male"], rows),
        "race": rng.choice(list("abcde"), rows, p=[0.6, 0.2, 0.1, 0.07, 0.03]),
        "site": rng.integers(0, rows // 8, rows),
        "score": score,
        "truth": (rng.random(rows) < score).astype(int),
        "decision": (score > 0.4).astype(int),
    }
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "decisions.csv"
        pl.DataFrame(table).write_csv(file)
        flags = ["--decision=decision", "--group=sex", "--group=race", "--truth=truth"]
        flags += ["--score=score"]
        ratios = []
        for number in range(given.rounds):
            command, out = [*EVENHAND, "decisions", file, *flags], f"{scratch}/{number}"
            plain, clustered = (
                cost([*command, *extra], cpu_time=given.cpu_time).seconds
                for extra in (["--out", out], ["--cluster=site", "--out", f"{out}-clustered"])
            )
            printed = subprocess.check_output([given.peer_python, "-c", PEER, file, str(few)])
            one, three, rates = json.loads(printed)
            scaled = (one + (three - one) / 2 * (RESAMPLES - 1)) * rows / few
            ratios.append(scaled / plain)
            print(
                f"{rows:,} rows: evenhand {plain:.1f} s, or {clustered:.1f} s with clusters. "
                f"Fairlearn, {few:,} rows: {one:.1f} s for 1 resample and {three:.1f} s for 3, "
                f"which scales to {scaled:,.0f} s",
                flush=True,
            )
        ours = {
            found.group["value"]: found.value
            for found in evenhand.load(out).findings
            if found.metric == "selection_rate" and found.group.get("attribute") == "race"
        }
    gap = max(abs(ours[group] - rate) for group, rate in rates.items())
    print(f"ratio, an estimate: {spread(ratios, 0)}; the target is {LEAST_RATIO:g}")
    print(f"largest difference in a selection rate: {gap:.1e}")
    return gap < 1e-9 and statistics.median(ratios) >= LEAST_RATIO


def ranker(rng: np.random.Generator, weights: np.ndarray) -> dict[str, np.ndarray]:
    """1,000 rankings of 8 candidates, with one winner each."""
    group, ranking = np.tile(np.arange(8), 1000), np.repeat(np.arange(1000), 8)
    winner = rng.choice(8, 1000, p=weights / weights.sum())
    return {"group": group, "cluster": ranking, "selected": group == winner[ranking]}


def uneven(rng: np.random.Generator, rates: np.ndarray) -> dict[str, np.ndarray]:
    """Groups of 10 to 2,000 independent rows, with a truth that the decision ignores."""
    group = np.repeat(np.arange(8), [10, 15, 30, 60, 100, 300, 1000, 2000])
    chosen, truth = rng.random((2, len(group)))
    return {"group": group, "selected": chosen < rates[group], "truth": truth < 0.3}


def sites(rng: np.random.Generator, rates: np.ndarray) -> dict[str, np.ndarray]:
    """25 clusters to a group, of uneven size, each with its own rate."""
    site = np.repeat(np.arange(25 * len(rates)), rng.integers(2, 40, 25 * len(rates)))
    means = np.tile(rates, 25)
    own = rng.beta(4 * means, 4 * (1 - means))
    return {
        "group": site % len(rates),
        "cluster": site,
        "selected": rng.random(len(site)) < own[site],
    }


def pairs(rng: np.random.Generator, rates: np.ndarray) -> dict[str, np.ndarray]:
    """300 matched pairs, in which a fifth of the decisions are drawn afresh."""
    pair, group = np.repeat(np.arange(300), 2), np.tile([0, 1], 300)
    draw = np.where(rng.random(600) < 0.2, rng.random(600), rng.random(300)[pair])
    return {"group": group, "cluster": pair, "pair": pair, "selected": draw < rates[group]}


SCENARIOS = {
    "fair ranker": (ranker, np.full(8, 1 / 8)),
    "fair, uneven groups, rare outcome": (uneven, np.full(8, 0.05)),
    "fair, uneven groups, even odds": (uneven, np.full(8, 0.5)),
    "fair, uneven clusters": (sites, np.full(8, 0.3)),
    "fair, two groups of clusters": (sites, np.full(2, 0.3)),
    "fair, noisy pairs": (pairs, np.full(2, 0.4)),
    "ranker, one group at half the rate": (ranker, np.array([1, 2, 2, 2, 2, 2, 2, 2]) / 15),
    "two groups of clusters, 15 points": (sites, np.array([0.3, 0.45])),
    "pairs, 15 points": (pairs, np.array([0.3, 0.45])),
}


def validity(audits: int) -> None:
    print("scenario: any biased; breaks four-fifths; coverage of the difference, ratio, impact")
    attribute = Attribute("group", "name")
    for name, (draw, rates) in SCENARIOS.items():
        rng, tally = np.random.default_rng(0), []
        for _ in range(audits):
            frame = pl.DataFrame(draw(rng, rates)).with_columns(name=pl.col("group").cast(str))
            blank = pl.Series(rng.random(frame.height) < 0.02)
            rows = DecisionTable(
                frame.with_columns(frame["selected"].set(blank, None)), [attribute], []
            )
            measured = measures.measure(rows, cells.breakdowns(rows, []), {})
            findings = judge({"decisions": measured}, {})
            first = {f.metric: f for f in reversed(findings) if f.value is not None}
            impact = first["impact_ratio"]
            truths = [
                (first["demographic_parity_difference"], np.ptp(rates)),
                (first["demographic_parity_ratio"], rates.min() / rates.max()),
                (impact, rates[int(impact.group["value"])] / rates.max()),
            ]
            biased = any(f.verdict == "biased" for f in findings)
            breaks = first["demographic_parity_ratio"].value < 0.8
            tally.append([biased, breaks, *(f.low <= true <= f.high for f, true in truths)])
        print(
            f"{name}: {'; '.join(f'{share:.1%}' for share in np.mean(tally, axis=0))}", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["speed", "validity"])
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--peer-rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--audits", type=int, default=1000)
    given = parser.parse_args()
    if given.study == "speed":
        sys.exit(None if speed(given) else "The rates differ, or the target is missed.")
    else:
        validity(given.audits)
