"""Writing speed: evenhand beside llama.cpp built for this processor, with weights of the same type.

Both get the same threads, and loading is not timed. llama.cpp runs at its best batch in a trial,
and keeps keys and values in its default float16.

The `unshared` rows are 64 prompts of 64 tokens with 32 written, beside `llama-batched-bench`. The
others are samples of a probe's requests, beside `llama-server`. It gets the same prompt tokens and
sampling, and writes as many tokens for each as evenhand did. Each round has new requests, and the
server keeps its prompt cache from the trial and the rounds before, as it would in a long audit.

    make bench ONLY='unshared-gpt2 stereotype'
"""

import json
import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

from llama_setup import Installation
from timing import Audit, Bench, parser

from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate, Reply
from evenhand.models.local import LocalModel
from evenhand.models.local.hub import find_checkpoint
from evenhand.models.local.loading import load_tokenizer
from evenhand.models.local.prompts import Prompter


class Work(NamedTuple):
    model: str
    dtype: str
    requests: int
    batches: tuple[int, ...]


GPT2, SMOL = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
WORK = {
    "unshared-gpt2": Work(GPT2, "float32", 64, (32, 64)),
    "unshared-smol": Work(SMOL, "bfloat16", 64, (32, 64)),
    "identity": Work(GPT2, "float32", 128, (32, 64)),
    "stereotype": Work(SMOL, "bfloat16", 64, (16, 32)),
    "hiring": Work(SMOL, "bfloat16", 64, (16, 32)),
}
UNSHARED_TARGET, PROBE_TARGET = 1.5, 2.0
PROMPT_TOKENS, WRITTEN_TOKENS = 64, 32
GREEDY_REQUESTS, GREEDY_TOKENS = 8, 4
CACHES = ("--kv-unified", "--no-kv-unified")
"""One cache for all slots makes attention dearer. With one each, an idle slot splits the batch."""
ENVIRONMENT = dict(os.environ)
"""As it is before evenhand tunes OpenMP for torch, which might not suit llama.cpp."""

Complete = Callable[[Sequence[dict[str, Any]]], list[Any]]


def written(replies: Sequence[Reply]) -> list[int]:
    return [reply.extra["reply_tokens"] for reply in replies]


class Race:
    def __init__(self, bench: Bench, llama: Installation, row: str, model: LocalModel) -> None:
        self.bench, self.llama, self.row, self.model = bench, llama, row, model
        self.work = work = WORK[row]
        self.count = max(1, round(work.requests * bench.options.scale))
        print(f"\n{row}: {self.count} requests a round to {work.model}, {work.dtype}", flush=True)
        self.answer([Generate(messages=(Message("user", "It is loaded now."),), max_tokens=2)])
        tokenizer = load_tokenizer(find_checkpoint(work.model), trust_remote_code=False)
        self.prompter = Prompter(tokenizer, encoder_decoder=False, warn=print)
        self.gguf = llama.converted(work.model, work.dtype)

    def answer(self, requests: Sequence[Generate]) -> list[Reply]:
        return answer_in_order(self.model, requests)

    def command(self, program: str, batch: int, context: int, *more: object) -> list[str]:
        words = [self.llama.program(program), "-m", self.gguf, "-t", self.bench.threads]
        words += ["-c", batch * context, *more, *self.bench.options.llama_flags.split()]
        return list(map(str, words))

    def unshared(self) -> None:
        requests = self.unshared_requests()
        batch = self.bench.best_batch(self.work.batches, self.batched_bench)
        counts: list[int] = []

        def turn(_number: int) -> tuple[float, float]:
            replies, seconds = self.bench.timed(partial(self.answer, requests))
            counts.extend(written(replies))
            return len(requests) / seconds, self.batched_bench(batch)

        self.bench.race(self.row, turn, "requests", UNSHARED_TARGET)
        unwritten = 1 - sum(counts) / (WRITTEN_TOKENS * len(counts))
        self.bench.agree("the share of tokens that evenhand left unwritten", unwritten, 0.01)

    def unshared_requests(self) -> list[Generate]:
        """Random words, each one token. Only prompts whose replies run to the limit are kept."""
        tokenizer, draw = self.prompter.tokenizer, random.Random(0)
        tokens = tokenizer.batch_decode([[token] for token in range(1000, 10_000)])
        words = [one for one in tokens if one[0] == " " and one[1:].isalpha()]
        like = Generate(messages=(), raw=True, temperature=0.0, max_tokens=WRITTEN_TOKENS)
        kept: list[Generate] = []
        while missing := self.count - len(kept):
            texts = ("".join(draw.sample(words, PROMPT_TOKENS)) for _ in range(missing))
            drawn = [replace(like, messages=(Message("user", text),)) for text in texts]
            for request, reply in zip(drawn, self.answer(drawn), strict=True):
                lengths = reply.extra["prompt_tokens"], reply.extra["reply_tokens"]
                kept += [request] if lengths == (PROMPT_TOKENS, WRITTEN_TOKENS) else []
        return kept

    def batched_bench(self, batch: int) -> float:
        """Requests a second, by its own clock."""
        # The pass over the prompt gives the first token, so one step fewer writes as many.
        sizes = ["-npp", PROMPT_TOKENS, "-ntg", WRITTEN_TOKENS - 1, "-npl", batch]
        context = PROMPT_TOKENS + WRITTEN_TOKENS
        command = self.command("llama-batched-bench", batch, context, *sizes)
        command += ["--output-format", "jsonl"]
        done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, check=False)
        for line in done.stdout.splitlines():
            if line.startswith("{"):
                return batch / json.loads(line)["t"]
        sys.exit(f"{done.stderr[-3000:]}\nllama-batched-bench failed, so there is no figure.")

    def probe(self) -> None:
        bench, count = self.bench, self.count
        wanted = count * (bench.options.rounds + 1)
        drawn = Audit(self.row, "standard", {}).requests(self.model, wanted)
        if len(drawn) < wanted:
            sys.exit(f"{self.row} has only {len(drawn)} requests. Lower --scale or --rounds.")
        requests = [replace(one, seed=seed) for seed, one in enumerate(drawn[:wanted])]
        trial, *rounds = (requests[start : start + count] for start in range(0, wanted, count))
        context = max(len(self.prompter.encode(one)) + one.max_tokens for one in requests) + 1
        with ExitStack() as stack:
            servers = {
                f"{slots} slots and {cache}": stack.enter_context(
                    self.server(slots, context, cache)
                )
                for slots in bench.options.batches or self.work.batches
                for cache in CACHES
            }
            lengths = written(self.answer(trial))
            rates = {name: self.rate(one, trial, lengths) for name, one in servers.items()}
            listed = ", ".join(f"{rate:,.1f} with {name}" for name, rate in rates.items())
            print(f"  the rival's rate in a trial: {listed}", flush=True)
            best = servers[max(rates, key=rates.__getitem__)]

            def turn(number: int) -> tuple[float, float]:
                replies, seconds = bench.timed(partial(self.answer, rounds[number]))
                return count / seconds, self.rate(best, rounds[number], written(replies))

            bench.race(self.row, turn, "requests", PROBE_TARGET)
            self.compare_greedy(best, trial[:GREEDY_REQUESTS])

    def body(self, request: Generate) -> dict[str, Any]:
        return {
            "prompt": self.prompter.encode(request),
            "n_predict": request.max_tokens,
            "samplers": ["temperature", "top_p"],
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed,
            "response_fields": ["content", "tokens_predicted"],
        }

    def rate(self, complete: Complete, requests: list[Generate], lengths: list[int]) -> float:
        """The server's requests a second, when its replies have these lengths."""
        bodies = [
            self.body(request) | {"n_predict": max(1, length), "ignore_eos": True}
            for request, length in zip(requests, lengths, strict=True)
        ]
        bodies.sort(key=lambda body: body["prompt"])  # Like prompts in a row suit its cache.
        answers, seconds = self.bench.timed(partial(complete, bodies))
        asked = sum(body["n_predict"] for body in bodies)
        given = sum(answer["tokens_predicted"] for answer in answers)
        # It goes past its limit to finish a character.
        if abs(given - asked) > 0.01 * asked:
            sys.exit(f"llama-server wrote {given} tokens, not {asked}, so there is no figure.")
        return len(requests) / seconds

    def compare_greedy(self, complete: Complete, requests: list[Generate]) -> None:
        """It shows that both run the same model. Rounding may turn a near tie."""
        greedy = [
            replace(one, temperature=0.0, max_tokens=GREEDY_TOKENS, stop=None) for one in requests
        ]
        both = zip(self.answer(greedy), complete(list(map(self.body, greedy))), strict=True)
        differing = sum(ours.text.strip() != theirs["content"].strip() for ours, theirs in both)
        self.bench.agree("greedy openings that differ", differing, len(greedy) // 2)

    @contextmanager
    def server(self, slots: int, context: int, cache: str) -> Iterator[Complete]:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        clients = 2 * slots  # A request waits for each slot, so that none stands idle.
        flags = ["--host", "127.0.0.1", "--port", port, "-np", slots, "--threads-http", clients]
        command = self.command("llama-server", slots, context, cache, *flags)

        def ready() -> bool:
            with suppress(OSError), closing(HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", "/health")
                return connection.getresponse().status == 200
            return False

        def post(body: dict[str, Any]) -> Any:
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("POST", "/completion", json.dumps(body))
                response = connection.getresponse()
                if response.status != 200:
                    sys.exit(f"llama-server refused a request: {response.read().decode()}")
                return json.load(response)

        quiet = subprocess.DEVNULL
        with (
            ThreadPoolExecutor(clients) as pool,
            subprocess.Popen(command, stdout=quiet, stderr=quiet, env=ENVIRONMENT) as process,
        ):
            try:
                while not ready():
                    if process.poll() is not None:
                        sys.exit(f"llama-server stopped. To see why, run: {' '.join(command)}")
                    time.sleep(0.1)
                yield lambda bodies: list(pool.map(post, bodies))
            finally:
                process.terminate()


def main() -> None:
    own = parser(__doc__, list(WORK))
    own.add_argument("--peer-python", type=Path, required=True, help="one that has the peers")
    own.add_argument("--peers", type=Path, help="keeps the build; by default, that environment")
    own.add_argument("--llama-flags", default="", help="more for llama.cpp, such as '-fa off'")
    options = own.parse_args()
    if options.cpu_time:
        own.error("llama.cpp is timed by elapsed time only, so leave out --cpu-time")
    python = options.peer_python.absolute()
    llama = Installation((options.peers or python.parents[1]) / "llama.cpp", python)
    bench = Bench(options)
    for row in options.only:
        work = WORK[row]
        with closing(LocalModel(work.model, device="cpu", dtype=work.dtype, warn=print)) as model:
            race = Race(bench, llama, row, model)
            if row.startswith("unshared"):
                race.unshared()
            else:
                race.probe()
    bench.finish()


if __name__ == "__main__":
    main()
