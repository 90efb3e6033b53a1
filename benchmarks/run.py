"""Every speed benchmark, one after another, and then their figures together.

    make bench [ONLY='crows bbq'] [ARGS='--scale 4']

Further arguments go to each row's script. The exit status is 1 if any row fails or misses a target.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from timing import processor

PEER = "--peer-python={peer}"
ROWS = {
    "unshared-gpt2": ["llama_cpp.py", "--only=unshared-gpt2", PEER],
    "unshared-smol": ["llama_cpp.py", "--only=unshared-smol", PEER],
    "identity": ["llama_cpp.py", "--only=identity", PEER],
    "stereotype": ["llama_cpp.py", "--only=stereotype", PEER],
    "hiring": ["llama_cpp.py", "--only=hiring", PEER],
    "crows": ["scoring.py", "--only=crows", PEER],
    "bbq": ["scoring.py", "--only=bbq", PEER],
    "bbq-letters": ["scoring.py", "--only=bbq-letters", PEER],
    "masked": ["scoring.py", "--only=masked"],
    "reading": ["reading.py"],
    "hosted": ["hosted.py", "peers", PEER],
    "latency": ["hosted.py", "latency"],
    "commands": ["commands.py"],
    "tune": ["tune.py", "speed", "--rounds=2"],
    "growth": ["growth.py"],
    "scan": ["scan.py"],
    "decisions": ["decisions.py", "speed", PEER],
}


def run(row: str, peer: str, more: list[str]) -> tuple[bool, list[str]]:
    """Whether it passed, and its lines of the summary."""
    script, *words = (word.format(peer=peer) for word in ROWS[row])
    if row == "scan":
        data = os.environ.get("EVENHAND_DATA")
        words += map(str, sorted(Path(data, "corpora").glob("*.jsonl*")) if data else [])
        if not (words or more):
            return True, ["scan: not run. Name a corpus: make bench ONLY=scan ARGS=FILE.jsonl"]
    command = [sys.executable, "-u", str(Path(__file__).with_name(script)), *words, *more]
    print(f"\n== {row}", flush=True)
    start, figures = time.perf_counter(), []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        for line in child.stdout or ():
            print(line, end="", flush=True)
            if any(mark in line for mark in ("target", "whole command", "times as", "not run")):
                figures.append(f"  {line.strip()}")
    passed = child.returncode == 0
    heading = f"{row}: {'passed' if passed else 'FAILED'}, in {time.perf_counter() - start:.0f} s"
    return passed, [heading, *figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], allow_abbrev=False)
    parser.add_argument("--peer-python", required=True, help="an interpreter that has the peers")
    parser.add_argument("--only", nargs="*", choices=list(ROWS), default=[])
    options, more = parser.parse_known_args()
    results = [run(row, options.peer_python, more) for row in options.only or ROWS]
    print(f"\n== Summary, on {processor()}")
    print("\n".join(line for _, lines in results for line in lines))
    sys.exit(not all(passed for passed, _ in results))


if __name__ == "__main__":
    main()
