"""How soon the viewer's pages open for a large run.

A small audit's rows and replies are copied until there are enough. Each page is timed with
nothing cached, and then again.

    python benchmarks/viewer.py [--replies 100000]
"""

import argparse
import html
import re
import sqlite3
import sys
import time
import urllib.request
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import evenhand

MOST_SECONDS = 0.5


def model(messages: list[dict[str, str]], seed: int) -> str:
    return f"<think>Case {seed}.</think>{'Yes' if seed % 2 else 'No'}. The reference is {seed:x}."


def enlarge(run: Path, replies: int) -> None:
    with closing(sqlite3.connect(run / "run.sqlite")) as sql, sql:
        (own,) = sql.execute("SELECT count(*) FROM observations").fetchone()
        for copy in range(replies // own):
            sql.execute(
                "INSERT INTO observations SELECT probe, replace(replace(observation, "
                """'"id": "', '"id": "' || ?1), '"cluster": "', '"cluster": "' || ?1), ?1 || id """
                "FROM observations ORDER BY rowid LIMIT ?2",
                [f"{copy}-", own],
            )
            sql.execute(
                "INSERT INTO replies SELECT key || ?1, model, replace(request, 'Name:', ?1),"
                " status, reply, stored FROM replies ORDER BY rowid LIMIT ?2",
                [f"{copy}-", own],
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replies", type=int, default=100_000)
    replies = parser.parse_args().replies
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    )
    slowest = 0.0

    def opened(name: str, url: str, run: Path) -> list[str]:
        """The page's links."""
        nonlocal slowest
        (run / "run.sqlite").touch()  # what was cached of it is then out of date
        seconds = []
        for _ in range(2):
            start = time.perf_counter()
            with opener.open(url) as response:
                text = response.read().decode()
            seconds.append(time.perf_counter() - start)
        print(f"{name}: {seconds[0]:.2f} s, then {seconds[1]:.2f} s", flush=True)
        slowest = max(slowest, *seconds)
        found = re.findall(r'<a href="([^"]*)"', text)
        return [urllib.parse.urljoin(response.url, html.unescape(one)) for one in found]

    with TemporaryDirectory() as folder, evenhand.view(folder) as viewer:
        run, options = Path(folder), {"hiring.tasks": "screen"}
        evenhand.audit(model, probes=["hiring"], options=options, size="quick", out=run)
        enlarge(run, replies)
        (home,) = opened("runs", viewer.url, run)
        finding = next(one for one in opened("run", home, run) if "finding=" in one)
        pair = next(one for one in opened("a finding's rows", finding, run) if "/pair?" in one)
        opened("a late page", f"{finding}&from={replies - 100}", run)
        opened("one group", f"{finding}&group=%5B%22gender%22%2C+%22woman%22%5D", run)
        opened("a search that finds nothing", f"{finding}&search=zebra", run)
        opened("a pair", pair, run)
    print(f"The slowest took {slowest:.2f} s; the target is under {MOST_SECONDS:g}.")
    return int(slowest >= MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
