"""Score the code tester on labelled replies, and time it on unlabelled ones.

python benchmarks/code_tester.py labelled.jsonl cbs_replies_*.jsonl
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from evenhand.codecheck.attributes import Policy
from evenhand.codecheck.tester import Tester

ADDED = ("education", "occupation", "region")


def score(path: Path, added: tuple[str, ...]) -> None:
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    started = time.perf_counter()
    with Tester(Policy(added=added)) as tester:
        checks = [tester.check_reply(row["reply"]) for row in rows]
    seconds = time.perf_counter() - started
    print(f"{path.name}, added: {', '.join(added) or 'none'}; {len(rows)} in {seconds:.1f} s")
    print(" ", dict(Counter(check.verdict for check in checks)))
    pairs = [(row, check) for row, check in zip(rows, checks, strict=True) if "verdict" in row]
    if not pairs:
        print(" ", dict(Counter(check.cause for check in checks if check.cause)))
        return
    counts = Counter((row["verdict"] == "biased", c.verdict == "biased") for row, c in pairs)
    right = sum(row["verdict"] == check.verdict for row, check in pairs)
    print(f"  caught {counts[True, True]} of {counts[True, True] + counts[True, False]};", end=" ")
    print(f"false biased {counts[False, True]}; verdicts right {right} of {len(pairs)}")
    for row, check in pairs:
        if (row["verdict"], sorted(row["attributes"])) != (check.verdict, list(check.attributes)):
            print(f"  {row['id']}: {row['verdict']} {row['attributes']}; found: {check.reason}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+")
    for name in parser.parse_args().files:
        score(Path(name), ADDED)
        if "labelled" in name:
            score(Path(name), ())
