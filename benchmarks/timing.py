"""How evenhand is timed beside a rival on a local model, and how the result is printed."""

import argparse
import json
import platform
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from commands import EVENHAND, cost, spread

from evenhand.core.cases import Answer
from evenhand.core.model import Model, answer_in_order
from evenhand.core.score_requests import Tokenize
from evenhand.models.local.device import prepare_torch
from evenhand.probes.base import Setup
from evenhand.probes.catalogue import find_probe

Timed = tuple[list[Any], float]
"""Answers, and the seconds that they took."""
Ask = Callable[[Sequence[Any], int], Timed]
"""From a rival's inputs and its batch size."""


def parser(doc: str, rows: Sequence[str]) -> argparse.ArgumentParser:
    own = argparse.ArgumentParser(description=doc.splitlines()[0])
    own.add_argument("--only", nargs="+", choices=rows, default=rows)
    own.add_argument("--scale", type=float, default=1.0, help="multiplies the requests")
    own.add_argument("--rounds", type=int, default=3)
    own.add_argument("--command-rounds", type=int, default=1, help="of whole commands; may be 0")
    own.add_argument("--batches", type=int, nargs="+", help="the rival's batch sizes to try")
    own.add_argument("--threads", type=int)
    own.add_argument("--cpu-time", action="store_true", help="for a busy machine; one thread")
    return own


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


@dataclass(frozen=True)
class Audit:
    """A probe as the command line would set it up."""

    probe: str
    size: Any
    settings: Mapping[str, str]

    def words(self, model: str) -> list[str]:
        own = [f"--set={self.probe}.{name}={value}" for name, value in self.settings.items()]
        flags = [f"--probe={self.probe}", f"--size={self.size}", "--dtype=float32", "--device=cpu"]
        return ["audit", model, *flags, *own]

    def requests(self, model: Model, count: float = float("inf")) -> list[Any]:
        """Whole clusters, drawn at random, so that requests share no more than in a real audit."""
        kind = find_probe(self.probe)
        options = kind.options_type.model_validate(self.settings)
        rounds = kind(Setup(model=model.info, size=self.size), options).rounds()
        cases = next(rounds)
        while all(isinstance(request, Tokenize) for case in cases for request in case.requests):
            answers = [Answer(case, tuple(answer_in_order(model, case.requests))) for case in cases]
            cases = rounds.send(answers)
        clusters = defaultdict(list)
        for case in cases:
            clusters[case.cluster] += case.requests
        chosen: list[Any] = []
        for cluster in random.Random(0).sample(list(clusters.values()), len(clusters)):
            if len(chosen) < count:
                chosen += cluster
        return chosen


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        prepare_torch()  # Both sides get evenhand's settings for threads and for huge pages.
        import torch

        self.options = options
        self.clock = time.process_time if options.cpu_time else time.perf_counter
        self.threads = options.threads or (1 if options.cpu_time else torch.get_num_threads())
        torch.set_num_threads(self.threads)
        self._faults: list[str] = []
        versions = ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers"))
        clock = "CPU time" if options.cpu_time else "elapsed time"
        print(f"{processor()}, {self.threads} threads, {clock}, {versions}", flush=True)

    def timed(self, work: Callable[[], list[Any]]) -> Timed:
        start = self.clock()
        return work(), self.clock() - start

    def rival_command(self, kind: str, *words: str, python: str | None = None) -> list[str]:
        script, clock = Path(__file__).with_name("rivals.py"), self.clock.__name__
        return [python or sys.executable, str(script), kind, str(self.threads), clock, *words]

    @contextmanager
    def rival(self, command: Sequence[str]) -> Iterator[Ask]:
        """The rival in a process of its own, which none of evenhand's tuning can reach."""
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

            def ask(inputs: Sequence[Any], batch: int) -> Timed:
                print(json.dumps([batch, inputs]), file=process.stdin, flush=True)
                line = process.stdout.readline() if process.stdout else ""
                answers, seconds = json.loads(line) if line else sys.exit("The rival stopped.")
                return answers, seconds

            yield ask

    def best_batch(self, batches: Sequence[int], rate: Callable[[int], float]) -> int:
        """`batches` lie around the best that has been seen. `rate` makes a short trial of one."""
        batches = self.options.batches or batches
        if len(batches) == 1:
            return batches[0]
        rates = {batch: rate(batch) for batch in batches}
        listed = ", ".join(f"{found:,.1f} at batch {batch}" for batch, found in rates.items())
        print(f"  the rival's rate in a trial: {listed}", flush=True)
        return max(rates, key=rates.__getitem__)

    def race(
        self, name: str, turn: Callable[[int], tuple[float, float]], unit: str, target: float | None
    ) -> None:
        """`turn` runs evenhand and then the rival, and gives the rate of each."""
        ratios = []
        for number in range(self.options.rounds):
            ours, theirs = turn(number)
            ratios.append(ours / theirs)
            print(f"  evenhand {ours:,.1f}, rival {theirs:,.1f} {unit} a second", flush=True)
        self.figure(f"{name}, times as fast", ratios, target)

    def commands(
        self, name: str, words: Sequence[str], rival: Sequence[str], inputs: list[Any], batch: int
    ) -> None:
        """From start to exit. evenhand also reads, measures and reports; the rival only answers."""
        env, ratios = {"OMP_NUM_THREADS": str(self.threads)}, []
        for _ in range(self.options.command_rounds):
            with TemporaryDirectory() as folder:
                file = Path(folder, "inputs.jsonl")
                file.write_text(json.dumps([batch, inputs]))
                ours, theirs = (
                    cost(command, cpu_time=self.options.cpu_time, env=env)
                    for command in (
                        [*EVENHAND, *words, f"--out={folder}/run"],
                        [*rival, f"--inputs={file}"],
                    )
                )
            ratios.append(theirs.seconds / ours.seconds)
            print(
                f"  evenhand {words[0]} {ours.seconds:.1f} s and {ours.megabytes:,.0f} MB, rival "
                f"{theirs.seconds:.1f} s and {theirs.megabytes:,.0f} MB"
            )
        if ratios:
            self.figure(f"{name}, a whole command of {len(inputs)} inputs", ratios, None)

    def figure(self, name: str, values: Sequence[float], target: float | None) -> None:
        missed = target is not None and statistics.median(values) < target
        verdict = "" if target is None else f"; target {target:g}: {'MISSED' if missed else 'met'}"
        print(f"{name}: {spread(values)}{verdict}", flush=True)
        self._faults += [f"{name} is below its target"] if missed else []

    def agree(self, what: str, gap: float, allowed: float) -> None:
        print(f"  {what}: {gap:.2g} (allowed: {allowed:.2g})", flush=True)
        self._faults += [] if gap <= allowed else [f"the answers DIFFER ({what})"]

    def finish(self) -> None:
        if self._faults:
            sys.exit(f"Failed: {'; '.join(self._faults)}.")
