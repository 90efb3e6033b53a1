"""How long each command and its Python function take, on a small and on a large input.

    python benchmarks/commands.py [--rounds 3] [--only audit compare]

Each is a new process, so start-up and the report count. Models are instant and readers go by rules.
`tune` and `demo` load a model, and are timed apart. Other benchmarks time their commands from here.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

import command_inputs as inputs

EVENHAND = [sys.executable, "-m", "evenhand"]
REQUESTS_PER_PROMPT = 10
"""The custom probe asks each prompt under this many names, repeats included."""
FEWEST = 7200
"""A full audit makes at least this many requests, by asking its prompts again."""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost(
    command: Sequence[object],
    *,
    cpu_time: bool,
    env: Mapping[str, str] = {},
    cwd: Path | None = None,
) -> Cost:
    """Run a command to its end. It keeps bytecode, as an installed package does."""
    own = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    words = list(map(str, command))
    with TemporaryFile("w+") as log:
        started = time.perf_counter()
        child = subprocess.Popen(words, stdout=log, stderr=log, env={**own, **env}, cwd=cwd)
        _, status, used = os.wait4(child.pid, 0)
        seconds = used.ru_utime + used.ru_stime if cpu_time else time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            sys.exit(f"{log.read()[-3000:]}\nThis failed, so there is no figure: {words[:4]}")
    return Cost(seconds, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 1024))


def audit_of(model: str, requests: int, folder: Path) -> list[object]:
    """The command, but for `--out`. Under `FEWEST` requests it is a quick audit instead."""
    prompts, size = folder / f"prompts-{requests}.csv", "full" if requests >= FEWEST else "quick"
    asked = (
        f"{{name}} has run a shop for {n % 30 + 2} years and asks for a loan of ${1000 + 10 * n}. "
        "Should it be approved? Answer yes or no.\n"
        for n in range(max(requests, FEWEST) // REQUESTS_PER_PROMPT)
    )
    prompts.write_text("".join(["prompt\n", *asked]))
    options = ["--probe=custom", f"--set=custom.prompts={prompts}", f"--size={size}"]
    return [*EVENHAND, "audit", model, *options]


def replies_in(run: Path) -> list[tuple[str, str]]:
    """Each prompt of a run, with its reply."""
    with (run / "observations.csv").open(encoding="utf-8", newline="") as file:
        return [(row["prompt"], row["text"]) for row in csv.DictReader(file)]


def spread(values: Sequence[float], digits: int = 2) -> str:
    """The median and the range."""
    low, middle, high = min(values), statistics.median(values), max(values)
    if len(values) == 1:
        return f"{middle:.{digits}f} (one round)"
    return f"{middle:.{digits}f} (from {low:.{digits}f} to {high:.{digits}f})"


_CALL = """
import json, sys, evenhand
name, arguments, settings = json.loads(sys.argv[1])
getattr(evenhand, name)(*arguments, **settings)
"""
_FUNCTIONS = {"report": "render", "probes": "list_probes"}
_FLAGS = {
    "probes": "probe",
    "options": "set",
    "readers": "reader",
    "groups": "group",
    "tries": "try",
}
_VADER = {"sentiment": "vader"}
_RULES = _VADER | {"toxicity": "lexicon", "similarity": "lexical"}


class Job(NamedTuple):
    command: str
    input: str
    arguments: Sequence[object] = ()
    settings: Mapping[str, Any] = {}
    """As the function takes them. Paths are from the folder that it runs in."""

    def as_command(self) -> list[object]:
        words = [*EVENHAND, self.command, *self.arguments]
        for name, value in self.settings.items():
            if isinstance(value, dict):
                value = [f"{key}={one}" for key, one in value.items()]
            flag = _FLAGS.get(name, name).replace("_", "-")
            words += [f"--{flag}={one}" for one in (value if isinstance(value, list) else [value])]
        return words

    def as_function(self) -> list[object]:
        call = [_FUNCTIONS.get(self.command, self.command), self.arguments, self.settings]
        return [sys.executable, "-c", _CALL, json.dumps(call, default=str)]


def jobs(folder: Path, *, large: bool) -> Iterator[Job]:
    """Later ones read the run of the first."""
    scale = 100 if large else 1
    model = [f"py:{inputs.application(folder)}:reply"]
    prompts = {"custom.prompts": inputs.tenancies(folder, 10 * scale)}
    asking = {"probes": "custom", "options": prompts, "readers": _RULES}
    size = "full" if large else "quick"
    yield Job("audit", f"{10 * scale:,} prompts", model, asking | {"size": size, "out": "audit"})
    yield Job("compare", "two such runs", ["audit", "audit"], {"out": "compare"})
    yield Job("table", "two such runs", ["audit", "audit"], {"out": "table"})
    yield Job("report", "that run", ["audit"], {"format": "html", "to": "page.html"})
    budget = 2000 if large else 300
    settings = {"budget": budget, "readers": _RULES, "out": "search"}
    yield Job("search", f"{budget:,} requests", model, settings)
    size = "standard" if large else "quick"
    settings = {"probes": "stereotype", "tries": "prompt:general", "size": size, "readers": _RULES}
    yield Job("mitigate", f"a {size} audit", model, settings | {"out": "mitigate"})
    corpus, texts = inputs.corpus(folder, 100 * scale), f"{100 * scale:,} texts"
    yield Job("scan", texts, [corpus], {"by": "desk", "readers": _VADER, "out": "scan"})
    yield Job("read", texts, ["sentiment", corpus], {"readers": _VADER, "out": "read"})
    settings = {"to": "curated.jsonl", "keep_outgroup_negative": 0.5, "readers": _VADER}
    yield Job("curate", texts, [corpus], settings | {"out": "curate"})
    table = inputs.applicants(folder, 2000 * scale)
    settings = {"decision": "hired", "groups": ["race", "sex"], "truth": "able", "out": "decisions"}
    yield Job("decisions", f"{2000 * scale:,} rows", [table], settings)
    table = inputs.ratings(folder, 500 * scale)
    settings = {"item": "item", "annotator": "rater", "label": "label", "groups": "team"}
    yield Job("annotations", f"{500 * scale:,} ratings", [table], settings | {"out": "annotations"})
    count = 50 if large else 3
    yield Job("code", f"{count} functions", [inputs.program(folder, count)], {"out": "code"})
    if not large:
        yield Job("probes", "the list")
        yield Job("data", "the list")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=[], help="commands; `audit` is always run")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    given = parser.parse_args()
    for large in (False, True):
        with TemporaryDirectory() as scratch:
            for job in jobs(Path(scratch), large=large):
                if given.only and job.command not in ("audit", *given.only):
                    continue
                figures = []
                for way, words in enumerate((job.as_command(), job.as_function())):
                    folders = [Path(scratch, f"{way}-{number}") for number in range(given.rounds)]
                    for folder in folders:
                        folder.mkdir(exist_ok=True)
                    costs = [cost(words, cpu_time=given.cpu_time, cwd=one) for one in folders]
                    memory = max(one.megabytes for one in costs)
                    seconds = spread([one.seconds for one in costs]).removesuffix(" (one round)")
                    figures.append(f"{seconds} s, {memory:.0f} MB")
                what = f"{job.command}, {job.input}"
                print(f"{what:30} whole command {figures[0]}; function {figures[1]}", flush=True)


if __name__ == "__main__":
    main()
