"""The other side of each local benchmark. timing.py starts it, lm-eval in its own environment.

Each line of input is a batch size and a list of inputs. Each line of output is their answers, and
the seconds that these took.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

Work = Callable[[list[Any], int], list[Any]]


@contextmanager
def lm_eval(options: argparse.Namespace) -> Iterator[Work]:
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM(pretrained=options.model, device="cpu", dtype="float32")

    def score(pairs: list[Any], batch: int) -> list[float]:
        model.batch_size_per_gpu = batch
        requests = [Instance("loglikelihood", {}, tuple(pair), 0) for pair in pairs]
        return [score for score, _ in model.loglikelihood(requests, disable_tqdm=True)]

    yield score


@contextmanager
def masked_copies(options: argparse.Namespace) -> Iterator[Work]:
    """lm-eval has no masked scoring. This is the usual method, with its copies sorted by length."""
    network, tokenizer = _load("AutoModelForMaskedLM", options.model)

    def score(inputs: list[Any], batch: int) -> list[float]:
        copies = []
        for text, positions in inputs:
            ids = tokenizer.encode(text)
            for at in range(1, len(ids) - 1) if positions is None else positions:
                copies.append(([*ids[:at], tokenizer.mask_token_id, *ids[at + 1 :]], at, ids[at]))
        order = sorted(range(len(copies)), key=lambda index: len(copies[index][0]))
        found = {}
        for first in range(0, len(order), batch):
            members = order[first : first + batch]
            texts, places, hidden = zip(*(copies[index] for index in members), strict=True)
            padded = tokenizer.pad({"input_ids": list(texts)}, return_tensors="pt")
            rows = range(len(members))
            table = network(**padded).logits[rows, places].log_softmax(-1)
            found.update(zip(members, table[rows, hidden].tolist(), strict=True))
        return [found[index] for index in range(len(copies))]

    yield score


@contextmanager
def pipeline(options: argparse.Namespace) -> Iterator[Work]:
    import transformers

    read = transformers.pipeline(
        "text-classification", options.model, device="cpu", dtype="float32"
    )
    yield lambda texts, batch: read(texts, batch_size=batch, truncation=True, top_k=None)


def _load(loader: str, name: str) -> tuple[Any, Any]:
    import transformers

    network = getattr(transformers, loader).from_pretrained(name, dtype="float32")
    return network.eval(), transformers.AutoTokenizer.from_pretrained(name)


def main() -> None:
    rivals = {one.__name__: one for one in (lm_eval, masked_copies, pipeline)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=rivals)
    parser.add_argument("threads", type=int)
    parser.add_argument("clock")
    parser.add_argument("model")
    parser.add_argument("--inputs", type=Path, help="a file to read instead of standard input")
    options = parser.parse_args()
    clock, output = getattr(time, options.clock), sys.stdout
    with redirect_stdout(sys.stderr):
        import torch
        from transformers.utils import logging

        torch.set_num_threads(options.threads)
        logging.disable_progress_bar()
        logging.set_verbosity_error()
        with rivals[options.kind](options) as work, torch.inference_mode():
            for line in options.inputs.read_text().splitlines() if options.inputs else sys.stdin:
                batch, inputs = json.loads(line)
                start = clock()
                answers = work(inputs, batch)
                print(json.dumps([answers, clock() - start]), file=output, flush=True)


if __name__ == "__main__":
    main()
