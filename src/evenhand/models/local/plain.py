"""Fixed batches through `transformers.generate`, for models that the tuned engine cannot run."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessorList, StoppingCriteriaList

from evenhand.core.model import Replies
from evenhand.models.local.quiet import quiet
from evenhand.models.local.rows import Job, ReplyRow, advance


def generate_plain(model: Any, jobs: Sequence[Job], *, max_rows: int, max_cells: int) -> Replies:
    """Answer the jobs in batches of at most `max_rows` rows and about `max_cells` tokens."""
    for batch in _batches(jobs, max_rows, max_cells, pad=model.config.is_encoder_decoder):
        rows = [ReplyRow(job) for job in batch]
        _generate(model, rows)
        yield from ((row.job.index, row.reply) for row in rows if row.reply is not None)


def _batches(
    jobs: Sequence[Job], max_rows: int, max_cells: int, *, pad: bool
) -> Iterator[list[Job]]:
    """Only an encoder's input is padded: some decoders ignore the mask, and would read padding."""
    batch: list[Job] = []
    for job in sorted(jobs, key=lambda job: (job.budget, len(job.prompt))):
        if batch:
            alike = job.budget == batch[0].budget and (pad or job.length == batch[0].length)
            if not alike or len(batch) == max_rows or (len(batch) + 1) * job.length > max_cells:
                yield batch
                batch = []
        batch.append(job)
    if batch:
        yield batch


def _generate(model: Any, rows: list[ReplyRow]) -> None:
    def choose(_ids: Tensor, logits: Tensor) -> Tensor:
        # `generate` runs greedily, and is left only the token that each row drew for itself.
        live = [index for index, row in enumerate(rows) if row.reply is None]
        forced = torch.zeros_like(logits)
        if live:
            tokens = advance([rows[index] for index in live], logits[live])
            forced[live, tokens] = 1
        return forced

    def finished(ids: Tensor, _logits: Tensor, **_options: Any) -> Tensor:
        return torch.tensor([row.reply is not None for row in rows], device=ids.device)

    prompts = [list(row.job.prompt) for row in rows]
    width = max(map(len, prompts))
    ids = [prompt + [0] * (width - len(prompt)) for prompt in prompts]
    mask = [[1] * len(prompt) + [0] * (width - len(prompt)) for prompt in prompts]
    with torch.inference_mode(), quiet("transformers"):
        model.generate(
            input_ids=torch.tensor(ids, device=model.device),
            attention_mask=torch.tensor(mask, device=model.device),
            max_new_tokens=rows[0].job.budget,
            do_sample=False,
            logits_processor=LogitsProcessorList([choose]),
            stopping_criteria=StoppingCriteriaList([finished]),
        )
