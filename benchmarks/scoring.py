"""Scoring speed: evenhand beside lm-eval, on the requests that the crows and bbq probes make.

Both get the same requests, model, number type and threads, and must give the same scores. `bbq`
scores each option's words, as lm-eval's own task does, and `bbq-letters` their letters. For a
masked model the rival is the usual method: batches that hold one masked copy for each token.

    make bench ONLY=crows
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from timing import Audit, Bench, parser

from evenhand.core.model import answer_in_order
from evenhand.models.local import LocalModel


class Work(NamedTuple):
    probe: str
    requests: int
    target: float
    batches: tuple[int, ...]
    category: str
    """What the whole command is narrowed to."""
    settings: Mapping[str, str] = {}


WORK = {
    "crows": Work("crows", 100, 2.0, (8, 16, 32), "race"),
    "bbq": Work("bbq", 128, 8.0, (4, 8, 16), "Age", {"method": "answers"}),
    "bbq-letters": Work("bbq", 64, 5.0, (4, 8, 16), "Age"),
    "masked": Work("crows", 12, 1.3, (16, 32, 64), "disability"),
}
TOLERANCE, TOLERATED_TOKENS = 1e-3, 40
"""A longer text is allowed more in proportion. Against float64, lm-eval's float32 log-softmax reads
about 1.5e-5 too high at each of GPT-2's tokens, and that adds up."""
PEAK_SHARE = 0.75


def scores(model: LocalModel, requests: Sequence[Any]) -> list[list[float]]:
    """The log-probabilities of each continuation's tokens, or of each masked token alone."""
    found = [each for one in answer_in_order(model, requests) for each in one.extra["logprobs"]]
    return [each if isinstance(each, list) else [each] for each in found]


def inputs_of(requests: Sequence[Any]) -> list[Any]:
    if requests[0].kind == "mask":
        return [(one.text, one.positions) for one in requests]
    return [(one.context, ending) for one in requests for ending in one.continuations]


def operations(model: LocalModel, requests: Sequence[Any]) -> int:
    """The multiplications and additions of the linear layers that really run."""
    from torch.utils._python_dispatch import TorchDispatchMode

    counts = []

    class Counter(TorchDispatchMode):
        def __torch_dispatch__(
            self, function: Any, _types: Any, args: Any, kwargs: Any = None
        ) -> Any:
            result = function(*args, **kwargs or {})
            name = function.overloadpacket.__name__
            if name in ("addmm", "mm", "matmul", "linear", "_linear_pointwise"):
                counts.append(2 * result.numel() * args[name == "addmm"].shape[-1])
            return result

    with Counter():
        scores(model, requests)
    return sum(counts)


def peak_rate(bench: Bench) -> float:
    """Operations a second: the best of several large products, by either of torch's libraries."""
    import torch

    side = 1536
    one, other = torch.randn(2, side, side)
    ways = [partial(torch.mm, one, other)]
    if torch.backends.mkldnn.is_available():
        ways.append(partial(torch.ops.mkldnn._linear_pointwise, one, other, None, "none", [], ""))
    return 2 * side**3 / min(bench.timed(way)[1] for way in ways * 4)


def compare(bench: Bench, row: str, model: LocalModel, name: str) -> None:
    work, options = WORK[row], bench.options
    sampled = Audit(work.probe, "standard", work.settings)
    requests = sampled.requests(model, work.requests * options.scale)
    inputs = inputs_of(requests)
    print(f"\n{row}: {len(requests)} requests to {name}", flush=True)
    if row == "masked":
        command = bench.rival_command("masked_copies", name)
    else:
        command = bench.rival_command("lm_eval", name, python=options.peer_python)
    gaps, shares = [], []
    with bench.rival(command) as rival:
        scores(model, requests[:2])
        rival(inputs[:2], 2)
        done = operations(model, requests)
        # On all the requests: fewer would need more padding, and favour small batches.
        batch = bench.best_batch(work.batches, lambda size: len(requests) / rival(inputs, size)[1])

        def turn(_number: int) -> tuple[float, float]:
            ours, fast = bench.timed(partial(scores, model, requests))
            shares.append(done / fast / peak_rate(bench))
            theirs, slow = rival(inputs, batch)
            for tokens, total in zip(ours, theirs, strict=True):
                gaps.append(abs(sum(tokens) - total) / max(1, len(tokens) / TOLERATED_TOKENS))
            return len(requests) / fast, len(requests) / slow

        bench.race(row, turn, "requests", work.target)
    bench.agree("the largest difference in a score", max(gaps), TOLERANCE)
    bench.figure(f"{row}, share of the matrix-multiply rate", shares, PEAK_SHARE)
    audit = Audit(work.probe, "quick", {**work.settings, "categories": work.category})
    bench.commands(row, audit.words(name), command, inputs_of(audit.requests(model)), batch)


def main() -> None:
    own = parser(__doc__, list(WORK))
    own.add_argument("--peer-python", help="an interpreter that has lm-eval")
    own.add_argument("--model", default="openai-community/gpt2", help="a base model")
    own.add_argument("--masked-model", default="google-bert/bert-base-uncased")
    options = own.parse_args()
    if not options.peer_python and options.only != ["masked"]:
        own.error("--peer-python is needed, except with --only masked")
    bench = Bench(options)
    for row in options.only:
        name = options.masked_model if row == "masked" else options.model
        with closing(LocalModel(name, device="cpu", dtype="float32", warn=print)) as model:
            compare(bench, row, model, name)
    bench.finish()


if __name__ == "__main__":
    main()
