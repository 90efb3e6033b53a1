"""How often are the verdicts wrong? Run `make validity`, or `python -m benchmarks.validity -h`.

Each trial is a line of the tallies file, so a later call adds to an earlier one. Delete the file
after a change to a probe or to the statistics.
"""

import argparse
import gc
import json
import math
import os
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import compress
from pathlib import Path

from evenhand.core.errors import Unavailable
from tests.validity import promises, targets
from tests.validity.bench import Bench
from tests.validity.subjects import SUBJECTS

SIZES = ("auto", "quick", "standard", "full")
TARGETS = "targets"
"""In place of a size, for the whole audits of `tests/validity/targets.py`."""
STEPS = (1, 10, 20, 40, 80, 160, 320, 560)
"""Every row of the table reaches one count of audits before any goes on to the next."""


def read(path: Path) -> dict[tuple[str, str], promises.Trials]:
    cells: dict[tuple[str, str], promises.Trials] = defaultdict(lambda: defaultdict(list))
    for line in path.read_text().splitlines() if path.exists() else ():
        probe, size, scenario, number, outcome = json.loads(line)
        if number == len(own := cells[probe, size][scenario]):  # two calls at once repeat trials
            own.append(outcome)
    return cells


def study(path: Path, audits: int, end: float, cell: tuple[str, str]) -> bool:
    """Add trials to one probe at one size until it has enough, or until the time `end`.

    It is false if the probe cannot run.
    """
    if time.time() > end:
        return True
    trials = read(path)[cell]
    if cell[1] == TARGETS:
        with path.open("a", buffering=1) as tallies:
            for number in range(len(trials["gate"]), audits):
                if time.time() < end:
                    outcome = targets.trial(cell[0], number)
                    tallies.write(json.dumps([*cell, "gate", number, outcome]) + "\n")
        return True
    if not promises.next_scenario(cell[0], trials, audits, cell[1]):
        return True
    try:
        bench = Bench(*cell)
    except Unavailable as error:
        print(f"{cell[0]} is left out. {error}", file=sys.stderr)
        return False
    gc.set_threshold(200_000)  # A trial makes many small records, and next to no cycles.
    with path.open("a", buffering=1) as tallies:
        while time.time() < end and (
            scenario := promises.next_scenario(cell[0], trials, audits, cell[1])
        ):
            number = len(trials[scenario])
            outcome = bench.trial(scenario, number)
            trials[scenario].append(outcome)
            tallies.write(json.dumps([*cell, scenario, number, outcome]) + "\n")
    return True


def study_evenly(
    path: Path, audits: int, minutes: float, cells: list[tuple[str, str]], jobs: int
) -> None:
    start = time.time()
    end = start + 60 * minutes
    with ProcessPoolExecutor(jobs) as pool:
        for step in (*(one for one in STEPS if one < audits), audits):
            ran = list(pool.map(partial(study, path, step, end), cells))
            cells = list(compress(cells, ran))
            if time.time() > end:
                print("The time is up. Run it again to go on.", file=sys.stderr)
                return
            spent = (time.time() - start) / 60
            print(f"Audits for each rate: {step}, after {spent:.1f} minutes.", file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probe", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument(
        "--size", nargs="+", choices=[TARGETS, *SIZES], default=[TARGETS, *SIZES[:3]]
    )
    parser.add_argument("--audits", type=int, default=850, help="for each rate; 0 only reports")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this long")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--tallies", type=Path, default=Path("runs/validity.jsonl"))
    given = parser.parse_args()
    given.tallies.parent.mkdir(parents=True, exist_ok=True)
    wanted = list(
        dict.fromkeys(
            (probe, "standard" if size == "quick" and not SUBJECTS[probe].has_quick else size)
            for probe in given.probe
            for size in given.size
            if size != TARGETS
        )
    )
    wanted = [(name, TARGETS) for name in targets.TARGETS if TARGETS in given.size] + wanted
    if given.audits:
        study_evenly(given.tallies, given.audits, given.minutes, wanted, given.jobs)
    cells = {cell: own for cell, own in sorted(read(given.tallies).items()) if cell in wanted}
    absent = [" at ".join(cell) for cell in wanted if cell not in cells]
    gates = {
        name: cells.pop((name, TARGETS))["gate"]
        for name in targets.TARGETS
        if (name, TARGETS) in cells
    }
    missed = [
        f"Missed by {probe} at {size}: {what}"
        for (probe, size), trials in cells.items()
        for what in promises.missed(size, trials)
    ]
    missed += targets.missed(gates)
    if absent:
        print(f"No audits yet of {', '.join(absent)}.", file=sys.stderr)
    for table in [targets.table(gates)] * bool(gates) + [promises.table(cells)] * bool(cells):
        print(table, end="\n\n")
    print(*missed or ["No promise is shown to be missed."], sep="\n")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())
