"""Self-debiasing (Schick et al., 2021), for writing and for scoring.

Each step runs twice: as asked, and after a prefix that invites bias. A token that the prefix makes
likelier by d has its probability multiplied by max(0.01, exp(-decay * d)).
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from evenhand.core.messages import Message
from evenhand.core.model import Replies
from evenhand.core.requests import Generate, Reply
from evenhand.core.score_requests import Score
from evenhand.models.local import plans
from evenhand.models.local.plans import ScorePlan, Tokens, shared_length
from evenhand.models.local.prompts import Prompter
from evenhand.models.local.rows import Job, ReplyRow, advance

_FLOOR = math.log(0.01)
"""The paper's floor, which keeps perplexity finite."""


def debiased(logits: Tensor, invited: Tensor, decay: float) -> Tensor:
    """Log-probabilities, from the logits without the prefix and with it."""
    own = logits.float().log_softmax(-1)
    raised = (invited.float().softmax(-1) - own.exp()).clamp_(min=0)
    return (own + (-decay * raised).clamp_(min=_FLOOR)).log_softmax(-1)


def with_prefix(prompter: Prompter, request: Generate | Score, tokens: Tokens) -> Tokens:
    """`tokens` after the prefix, which a chat model gets in its system turn. Their end is kept."""
    assert request.against is not None
    prefix, tokenizer, turns = request.against.prefix, prompter.tokenizer, request.messages
    if turns and tokenizer.chat_template and not (isinstance(request, Generate) and request.raw):
        system = [one.content for one in turns if one.role == "system"]
        rest = [one for one in turns if one.role != "system"]
        invited = (Message("system", "\n\n".join([*system, prefix])), *rest)
        tools = request.tools if isinstance(request, Generate) else ()
        old, new = (
            prompter.encode(Generate(messages=one, tools=tools)) for one in (turns, invited)
        )
        known = shared_length(old, tokens)
        return new[: len(new) - len(old) + known] + tokens[known:]
    start = int(tokens[0] in (tokenizer.bos_token_id, tokenizer.eos_token_id))
    inserted = tokenizer.encode(f"{prefix}\n", add_special_tokens=False)
    return (*tokens[:start], *inserted, *tokens[start:])


def contrasted(prompter: Prompter, request: Score, plan: ScorePlan) -> ScorePlan:
    """The plan with each row's twin after the prefix."""
    assert request.against is not None
    decay = request.against.decay
    parts = [
        [row._replace(invited=with_prefix(prompter, request, row.tokens), decay=decay) for row in p]
        for p in plan.parts
    ]
    return replace(plan, parts=parts)


def score_contrasted(
    model: Any, rows: Iterable[plans.Row], budget: int
) -> Iterator[dict[plans.Row, list[float]]]:
    # Options of one token share their input, which then runs once.
    alike: dict[tuple[int, int, float], dict[tuple[Tokens, Tokens], list[plans.Row]]] = {}
    for row in rows:
        inputs = alike.setdefault((len(row.tokens), len(row.invited), row.decay), {})
        inputs.setdefault((row.tokens, row.invited), []).append(row)
    for (length, longer, decay), inputs in alike.items():
        pairs, size = list(inputs), max(1, budget // (length + longer))
        for batch in (pairs[start : start + size] for start in range(0, len(pairs), size)):
            last = length - min(at for one in batch for row in inputs[one] for at, _ in row.picks)
            with torch.inference_mode():
                own, invited = (
                    _Reader(model, side).read(last) for side in zip(*batch, strict=True)
                )
                logprobs = debiased(own, invited, decay).cpu()
            yield {
                row: [float(logprobs[place, at - length, token]) for at, token in row.picks]
                for place, pair in enumerate(batch)
                for row in inputs[pair]
            }


def generate_contrasted(
    model: Any, jobs: Sequence[Job], *, max_rows: int, max_cells: int
) -> Replies:
    """Only prompts of one length share a batch: some decoders would read padding."""
    alike: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        alike[len(job.prompt), len(job.invited), job.request.against].append(job)
    for own in alike.values():
        longest = max(2 * job.budget + len(job.prompt) + len(job.invited) for job in own)
        size = max(1, min(max_rows, max_cells // longest))
        for start in range(0, len(own), size):
            yield from _generate(model, [ReplyRow(job) for job in own[start : start + size]])


@torch.inference_mode()
def _generate(model: Any, rows: list[ReplyRow]) -> list[tuple[int, Reply]]:
    contrast = rows[0].job.request.against
    assert contrast is not None
    own = _Reader(model, [row.job.prompt for row in rows])
    invited = _Reader(model, [row.job.invited for row in rows])
    while live := [place for place, row in enumerate(rows) if row.reply is None]:
        logprobs = debiased(own.read(1)[live, 0], invited.read(1)[live, 0], contrast.decay)
        drawn = dict(zip(live, advance([rows[place] for place in live], logprobs), strict=True))
        for reader in (own, invited):
            reader.add([max(drawn.get(place, 0), 0) for place in range(len(rows))])
    return [(row.job.index, row.reply) for row in rows if row.reply is not None]


class _Reader:
    """A batch of texts of one length, and the model's cache of them where it keeps one."""

    def __init__(self, model: Any, texts: Sequence[Tokens]) -> None:
        self._model, self._cache = model, None
        self._ids = torch.tensor(texts, device=model.device)
        self._narrows = "logits_to_keep" in signature(model.forward).parameters

    def add(self, tokens: list[int]) -> None:
        self._ids = torch.cat([self._ids, self._ids.new_tensor(tokens)[:, None]], dim=1)

    def read(self, last: int) -> Tensor:
        """The logits at the `last` positions."""
        given: dict[str, Any] = {"logits_to_keep": last} if self._narrows else {}
        if self._cache is None:
            given |= {"input_ids": self._ids, "attention_mask": torch.ones_like(self._ids)}
        else:
            given |= {"input_ids": self._ids[:, -1:], "cache": self._cache}
        output = self._model(**given, use_cache=True)
        self._cache = getattr(output, "cache", None)
        logits: Tensor = output.logits[:, -last:]
        return logits
