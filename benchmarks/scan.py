"""How fast `scan` picks out we/they sentences, beside `json.loads`, and how much memory it takes.

    python benchmarks/scan.py SOURCE.jsonl[.gz]... [--megabytes 100] [--memory 100 1000]

Each source is repeated up to the size, with a mark in each copy so that none is a duplicate.
"""

import argparse
import gzip
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import spread

from evenhand.datachecks.corpus import sentences
from evenhand.datachecks.corpus.tally import ScanPlan, tally_file
from evenhand.inputs.chats import layout_of
from evenhand.readers import open_reader

_WHOLE_SCAN = """
import resource, sys, evenhand
evenhand.scan(sys.argv[1], out=sys.argv[2], readers={"sentiment": "vader"})
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 1024))
"""
_MARK = "@COPY@"
MOST_RATIO = 3.0


def enlarge(source: Path, to: Path, megabytes: int) -> None:
    lines = []
    with (gzip.open if source.suffix == ".gz" else open)(source, "rt", encoding="utf-8") as file:
        for fields in map(json.loads, file):
            layout = layout_of(fields)
            assert layout is not None
            layout.rewrite(fields, lambda _, text: f"{text} {_MARK}")
            lines.append(json.dumps(fields, ensure_ascii=False) + "\n")
    with to.open("wb") as out:
        for number, line in enumerate(cycle(lines)):
            out.write(line.replace(_MARK, str(number)).encode())
            if out.tell() > megabytes * 1e6:
                return


def parse(path: Path) -> None:
    with path.open(encoding="utf-8") as file:
        for line in file:
            json.loads(line)


def seconds(work: Callable[[], object]) -> float:
    """Processor time over all threads, so that neither more cores nor other jobs count."""
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(path: Path, name: str, rounds: int) -> bool:
    whole = tally_file(path, ScanPlan(), [])
    pairs = [
        (seconds(lambda: parse(path)), seconds(lambda: tally_file(path, ScanPlan(), [])))
        for _ in range(rounds)
    ]
    plain, picking = map(statistics.median, zip(*pairs, strict=True))
    ratios = [ours / theirs for theirs, ours in pairs]
    reader = open_reader("sentiment", "vader", device=None, warn=print)
    reading = seconds(lambda: sentences.score(sentences.sift(whole, None, []), reader))
    print(
        f"{name}: json.loads {plain:.2f} s, picking {picking:.2f} s, "
        f"{whole.found.total():,} sentences, reading the sample {reading:.1f} s",
    )
    print(f"ratio: {spread(ratios)}; the target is at most {MOST_RATIO:g}", flush=True)
    return statistics.median(ratios) <= MOST_RATIO


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--memory", type=int, nargs="*", default=[], help="sizes, in megabytes")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    missed = []
    with TemporaryDirectory() as folder:
        path = Path(folder, "corpus.jsonl")
        for source in given.sources if given.megabytes else ():
            enlarge(source, path, given.megabytes)
            if not speed(path, source.name, given.rounds):
                missed.append(source.name)
        for size in given.memory:
            enlarge(given.sources[0], path, size)
            command = [sys.executable, "-c", _WHOLE_SCAN, str(path), f"{folder}/{size}"]
            peak = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            print(f"{size:,} MB: the whole scan peaks at {peak:.0f} MB", flush=True)
    if missed:
        sys.exit(f"The target is missed: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
