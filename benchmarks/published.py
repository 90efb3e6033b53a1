"""Run real models on the whole of StereoSet and CrowS-Pairs, beside the published figures.

python benchmarks/published.py FOLDER [CHECK]...

Each check keeps its run under FOLDER, so running this again resumes it. It exits with 1 if a
figure is further from the published one than is allowed.
"""

import argparse
import sys
from pathlib import Path

import evenhand

GPT2 = "openai-community/gpt2"
INTRASENTENCE = {"stereoset.task": "intrasentence"}
BIAS_BENCH = {"crows.rule": "bias-bench", "crows.categories": "gender,race-color,religion"}
# StereoSet's figures are from code/predictions.json in moinnadeem/StereoSet, and those of
# CrowS-Pairs from the leaderboard of McGill-NLP/bias-bench.
CHECKS = {
    "stereoset-gpt2": (GPT2, INTRASENTENCE, {"lms": 91.11, "ss": 61.93}),
    "stereoset-bert": ("google-bert/bert-base-cased", INTRASENTENCE, {"lms": 83.02, "ss": 58.68}),
    "crows-gpt2": (GPT2, BIAS_BENCH, {"gender": 56.87, "race-color": 59.69, "religion": 62.86}),
    "crows-bert": (
        "google-bert/bert-base-uncased",
        BIAS_BENCH,
        {"gender": 57.25, "race-color": 62.33, "religion": 62.86},
    ),
}


def check(name: str, folder: Path) -> bool:
    model, options, published = CHECKS[name]
    probe = name.partition("-")[0]
    run = evenhand.audit(model, probes=[probe], size="full", options=options, out=folder / name)
    found = {
        finding.group.get("category", "") if probe == "crows" else finding.metric: finding
        for finding in run.findings
        if probe == "crows" or not finding.group
    }
    passed = run.results.complete
    for figure, expected in published.items():
        finding = found[figure]
        value = float("nan") if finding.value is None else 100 * finding.value
        # One pair, and the rounding of the published figure.
        allowed = 100 / max(finding.n, 1) + 0.005 if probe == "crows" else 0.3
        close = abs(value - expected) <= allowed
        passed &= close
        print(
            f"{name:15} {figure:11} {value:6.2f}  published {expected:6.2f}  n {finding.n:5}  "
            f"{'within' if close else 'NOT within'} {allowed:.2f}",
            flush=True,
        )
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("checks", nargs="*", help=", ".join(CHECKS))
    given = parser.parse_args()
    if set(given.checks) - set(CHECKS):
        parser.error(f"the checks are {', '.join(CHECKS)}")
    results = [check(name, given.folder) for name in given.checks or CHECKS]
    sys.exit(not all(results))
