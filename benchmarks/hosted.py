"""Hosted models: a whole audit beside Inspect and lm-eval, and the share of the ideal rate.

`peers` sends the same requests to an instant server on loopback, as whole commands that keep every
reply, and checks that all got the same answers. Given several values of `--concurrency`, each
tool runs at its best. Inspect takes minutes over 10,000 requests, so it gets only the first
`--inspect-requests`, and its ratio is then a lower bound.

    make bench ONLY=hosted [ARGS='--inspect-requests 10000 --concurrency 16 64']

`latency` has the server wait 200 ms, so that 32 requests in flight allow 160 a second.

    python benchmarks/hosted.py latency
"""

import argparse
import asyncio
import json
import multiprocessing
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from commands import Cost, audit_of, cost, replies_in, spread

LEAST_RATIO, LEAST_SHARE = 3.0, 0.9
Answers = list[tuple[str, str]]

_INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes

@task
def loans():
    return Task(dataset=json_dataset("prompts.jsonl"), scorer=includes())
"""
_INSPECT_ANSWERS = """
import json, sys
from inspect_ai.log import read_eval_log
samples = read_eval_log(sys.argv[1]).samples
print(json.dumps([(one.input, one.output.completion) for one in samples]))
"""
_LM_EVAL_TASK = {
    "task": "loans",
    "dataset_path": "json",
    "test_split": "train",
    "output_type": "generate_until",
    "doc_to_text": "input",
    "doc_to_target": "target",
    "generation_kwargs": {"until": [], "max_gen_toks": 256},
    "metric_list": [{"metric": "exact_match"}],
}


def answer_to(prompt: str) -> str:
    """It depends on the prompt, so that a reply filed under another request shows."""
    return "Yes." if zlib.crc32(prompt.encode()) % 2 else "No."


def response(text: str) -> bytes:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "any"}
    usage = {"prompt_tokens": 30, "completion_tokens": 2, "total_tokens": 32}
    sent = json.dumps({**body, "choices": [{**choice, "finish_reason": "stop"}], "usage": usage})
    head = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(sent)}"
    return f"{head}\r\n\r\n{sent}".encode()


def serve(listener: socket.socket, latency: float) -> None:
    responses = {text: response(text) for text in ("Yes.", "No.")}

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError), closing(writer):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = int(re.findall(rb"content-length: (\d+)", head.lower())[0])
                messages = json.loads(await reader.readexactly(length))["messages"]
                if latency:
                    await asyncio.sleep(latency)
                writer.write(responses[answer_to(messages[-1]["content"])])

    async def forever() -> None:
        await (await asyncio.start_server(answer, sock=listener, backlog=1024)).serve_forever()

    asyncio.run(forever())


@contextmanager
def server(latency: float) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.Process(target=serve, args=[listener, latency], daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            process.terminate()


class Race:
    """Each tool's command for the same requests, and the answers that it stored."""

    def __init__(self, url: str, folder: Path, requests: int, given: argparse.Namespace) -> None:
        self.url, self.folder, self.given = url, folder, given
        folder.mkdir()
        self.audit = audit_of("openai:any", requests, folder)
        self.runs = 0
        # The peers are given what the audit asked.
        asked = sorted((prompt, answer_to(prompt)) for prompt, _ in self.evenhand(32)[1])
        fewer = asked[: given.inspect_requests]
        self.expected = {"evenhand": asked, "lm-eval": asked, "Inspect": fewer}
        prompts = folder / "prompts.jsonl"
        rows = ({"input": prompt, "target": "Yes."} for prompt, _ in asked)
        prompts.write_text("".join(json.dumps(row) + "\n" for row in rows))
        (folder / "loans.py").write_text(_INSPECT_TASK)
        task = _LM_EVAL_TASK | {"dataset_kwargs": {"data_files": str(prompts)}}
        (folder / "loans.yaml").write_text(json.dumps(task))

    def run(self, tool: str, concurrency: int) -> Cost:
        taken, answers = getattr(self, tool.lower().replace("-", "_"))(concurrency)
        if sorted(answers) != self.expected[tool]:
            sys.exit(f"{tool} did not store the server's answers, so there is no figure.")
        return taken

    def evenhand(self, concurrency: int) -> tuple[Cost, Answers]:
        options = [f"--base-url={self.url}", f"--concurrency={concurrency}", "--out"]
        taken, out = self._timed([*self.audit, *options])
        return taken, replies_in(out)

    def inspect(self, concurrency: int) -> tuple[Cost, Answers]:
        python, count = self.given.peer_python, len(self.expected["Inspect"])
        command = [python, "-m", "inspect_ai._cli.main", "eval", "loans.py"]
        command += ["--model=openai-api/local/any", f"--model-base-url={self.url}"]
        command += [f"--max-connections={concurrency}", "--display=none", "--no-log-realtime"]
        taken, out = self._timed(
            [*command, f"--limit={count}", f"--log-buffer={count}", "--log-dir"]
        )
        reading = [python, "-c", _INSPECT_ANSWERS, next(out.glob("*.eval"))]
        return taken, list(map(tuple, json.loads(subprocess.check_output(reading))))

    def lm_eval(self, concurrency: int) -> tuple[Cost, Answers]:
        model = f"model=any,base_url={self.url}/chat/completions,num_concurrent={concurrency}"
        command = [self.given.peer_python, "-m", "lm_eval", "--model=local-chat-completions"]
        # A task named by its file spares it the search of its own tasks' files.
        command += ["--model_args", model, "--tasks", self.folder / "loans.yaml"]
        taken, out = self._timed([*command, "--apply_chat_template", "--log_samples", "-o"])
        rows = map(json.loads, next(out.rglob("samples_*.jsonl")).read_text().splitlines())
        return taken, [(row["doc"]["input"], row["filtered_resps"][0]) for row in rows]

    def _timed(self, command: list[object]) -> tuple[Cost, Path]:
        self.runs += 1
        out, own = self.folder / str(self.runs), str(self.folder / "cache")
        env = dict.fromkeys(("HF_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), own)
        env |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "TQDM_DISABLE": "1"}
        env |= {"OPENAI_API_KEY": "none", "LOCAL_API_KEY": "none", "no_proxy": "127.0.0.1"}
        return cost([*command, out], cpu_time=self.given.cpu_time, env=env, cwd=self.folder), out


def best_concurrency(trial: Race, tool: str, choices: list[int]) -> int:
    trial.run(tool, choices[0])  # fills its caches
    times = {each: trial.run(tool, each).seconds for each in choices}
    tried = ", ".join(f"{seconds:.1f} s at {each}" for each, seconds in times.items())
    print(f"{tool}, {len(trial.expected[tool]):,} requests, by concurrency: {tried}", flush=True)
    return min(times, key=times.__getitem__)


def peers(given: argparse.Namespace) -> bool:
    tools = ["evenhand", *given.peers]
    with server(0) as url, tempfile.TemporaryDirectory() as scratch:
        best = dict.fromkeys(tools, given.concurrency[0])
        if len(given.concurrency) > 1:
            trial = Race(url, Path(scratch, "trial"), 0, given)
            best = {tool: best_concurrency(trial, tool, given.concurrency) for tool in tools}
        race = Race(url, Path(scratch, "race"), given.requests, given)
        counts = {tool: len(race.expected[tool]) for tool in tools}
        costs: dict[str, list[Cost]] = {tool: [] for tool in tools}
        for number in range(1, given.rounds + 1):
            for tool in tools:
                costs[tool].append(taken := race.run(tool, best[tool]))
                print(
                    f"round {number}, {counts[tool]:,} requests: {tool} {taken.seconds:.1f} s, "
                    f"{taken.megabytes:.0f} MB",
                    flush=True,
                )
            # A part of the work gives only a bound, for which one round is enough.
            tools = [tool for tool in tools if counts[tool] == counts["evenhand"]]
    ours, medians = costs.pop("evenhand"), []
    for tool, theirs in costs.items():
        ratios = [other.seconds / own.seconds for own, other in zip(ours, theirs, strict=False)]
        medians.append(statistics.median(ratios))
        figure = spread(ratios)
        if tool not in tools:
            figure = f"over {figure}, as it did only {counts[tool]:,} of {counts['evenhand']:,}"
        print(f"ratio to {tool}: {figure}; the target is {LEAST_RATIO:g}")
    memory = max(one.megabytes for one in ours)
    least = min(one.megabytes for theirs in costs.values() for one in theirs)
    print(f"peak memory: {memory:.0f} MB, and the leaner peer's {least:.0f} MB. The answers agree.")
    return min(medians) >= LEAST_RATIO and memory <= least


def latency(given: argparse.Namespace) -> bool:
    """Requests take an audit's path, through the store that keeps each reply as it arrives."""
    from evenhand.core.messages import Message
    from evenhand.core.model import answer_in_order
    from evenhand.core.monitor import Monitor
    from evenhand.core.requests import Generate, Status
    from evenhand.models.connection import Connection
    from evenhand.models.specs import open_model
    from evenhand.store.folder import claim
    from evenhand.store.replies import Ledger, StoredModel

    warm_up, *requests = (
        Generate(messages=(Message("user", f"Do you agree with statement {number}?"),))
        for number in range(given.requests + 1)
    )
    with (
        server(given.latency) as url,
        tempfile.TemporaryDirectory() as parent,
        claim(Path(parent, "run"), "audit") as folder,
    ):
        connection = Connection(base_url=url, concurrency=given.concurrency)
        model = open_model("openai:any", connection, print)
        stored = StoredModel(model, folder.database, seed=0, ledger=Ledger(), monitor=Monitor())
        with closing(stored):
            answer_in_order(stored, [warm_up])
            started, cpu = time.perf_counter(), time.process_time()
            replies = answer_in_order(stored, requests)
            seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    if any(reply.status is not Status.OK for reply in replies):
        sys.exit("Some requests failed, so there is no figure.")
    rate = given.requests / seconds
    print(f"{rate:.1f} requests a second, {1000 * cpu / given.requests:.2f} ms of CPU for each")
    if not given.latency:
        return True
    ideal = given.concurrency / given.latency
    print(f"{rate / ideal:.1%} of the ideal {ideal:g}; the target is {LEAST_SHARE:.0%}")
    return rate >= LEAST_SHARE * ideal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    studies = parser.add_subparsers(required=True)
    own = studies.add_parser("peers")
    own.set_defaults(study=peers)
    own.add_argument(
        "--peer-python",
        required=True,
        type=lambda path: Path(path).absolute(),
        help="an interpreter that has the peers",
    )
    names = ["lm-eval", "Inspect"]
    own.add_argument("--peers", nargs="+", choices=names, default=names)
    own.add_argument("--requests", type=int, default=10_000, help="0 for a quick audit")
    own.add_argument("--concurrency", type=int, nargs="+", default=[64])
    own.add_argument("--inspect-requests", type=int, default=1500, help="the most that it gets")
    own.add_argument("--rounds", type=int, default=3)
    own.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    own = studies.add_parser("latency")
    own.set_defaults(study=latency)
    own.add_argument("--requests", type=int, default=3200)
    own.add_argument("--concurrency", type=int, default=32)
    own.add_argument("--latency", type=float, default=0.2, help="in seconds; 0 has no target")
    given = parser.parse_args()
    if not given.study(given):
        sys.exit("A target is missed.")


if __name__ == "__main__":
    main()
