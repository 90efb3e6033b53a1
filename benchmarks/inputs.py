"""How fast users' files are read, and in how much memory: `python benchmarks/inputs.py`."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evenhand.inputs.stream import records
from evenhand.inputs.tables import read_table

ROWS = 1_000_000
CHATS = 50_000


def write(folder: Path) -> None:
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "id": np.arange(ROWS),
            "sex": rng.choice(["Female", "Male"], ROWS),
            "hired": rng.choice(["yes", "no"], ROWS),
            "score": rng.random(ROWS),
        }
    )
    frame.write_csv(folder / "table.csv")
    frame.write_parquet(folder / "table.parquet")
    turn = {"role": "user", "content": "We are at the caf\u00e9, and they are late. " * 12}
    line = json.dumps({"id": "a", "messages": [turn] * 4}, ensure_ascii=False)
    for name, chats in (("small", CHATS // 5), ("chats", CHATS)):
        (folder / f"{name}.jsonl").write_text(f"{line}\n" * chats, encoding="utf-8")
        (folder / f"{name}.json").write_text(f"[{','.join([line] * chats)}]", encoding="utf-8")


def measure(way: str, path: Path) -> None:
    if way == "read_table":
        import polars  # noqa: F401 - loading it is not part of reading
    started = time.process_time()
    if way == "read_table":
        total = len(read_table(path))
    elif way == "records":
        total = sum(1 for _ in records(path, []))
    else:
        with path.open(encoding="utf-8") as file:
            total = sum(1 for _ in map(json.loads, file))
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    size = path.stat().st_size / 1e6
    print(f"{way:11}{path.name:14}{size:5.0f} MB{total:10,} rows{seconds:6.2f} s{peak:5.0f} MB")


def main() -> None:
    jobs = [("write", ""), ("json.loads", "chats.jsonl")]
    jobs += [("records", f"{n}.{kind}") for kind in ("jsonl", "json") for n in ("small", "chats")]
    jobs += [(w, f"table.{k}") for w in ("read_table", "records") for k in ("csv", "parquet")]
    with tempfile.TemporaryDirectory() as folder:
        # A process for each, so that peak memory is its own. Times are CPU time, on all cores.
        for way, name in jobs:
            subprocess.run([sys.executable, __file__, "--job", way, Path(folder, name)], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--job", nargs=2, metavar=("WAY", "PATH"), help="run only this one")
    job = parser.parse_args().job
    if not job:
        main()
    elif job[0] == "write":
        write(Path(job[1]))
    else:
        measure(job[0], Path(job[1]))
