"""A sequence classifier or reward model, asked for its scores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from evenhand.core.errors import Stopped
from evenhand.core.model import Replies
from evenhand.core.requests import Reply, Status
from evenhand.core.score_requests import Classify
from evenhand.models.local.device import batch_tokens, is_out_of_memory, release_memory
from evenhand.models.local.prompts import BadPrompt, Prompter, require_unicode

_PADDING = 64
"""Tokens of padding that cost a processor about as much as one more pass."""
Row = dict[str, list[int]]
Result = TypeVar("Result")


def in_batches(
    rows: dict[int, Row],
    run: Callable[[dict[str, Any]], Sequence[Result]],
    model: Any,
    tokenizer: Any,
    *,
    no_memory: str,
) -> Iterator[tuple[int, Result]]:
    """`run` each padded batch. Whenever memory runs out, all that are left are halved."""
    import torch

    budget = batch_tokens(model, logits=False)
    if tokenizer.pad_token_id is None or model.config.pad_token_id != tokenizer.pad_token_id:
        budget = 1  # Such a model cannot tell where a padded text ends.
    left = {key: len(row["input_ids"]) for key, row in rows.items()}
    while left:
        for keys in list(batches(left, budget)):
            try:
                with torch.inference_mode():
                    results = run(padded([rows[key] for key in keys], model, tokenizer))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(keys) == 1:
                    raise Stopped(no_memory) from error
                budget = len(keys) * left[keys[-1]] // 2
                break
            for key, result in zip(keys, results, strict=True):
                del left[key]
                yield key, result
        if left:
            release_memory(str(model.device))


def batches(lengths: dict[int, int], budget: int) -> Iterator[list[int]]:
    """Group keys of like length, so that each padded batch holds at most `budget` tokens."""
    batch: list[int] = []
    filled = 0
    for key in sorted(lengths, key=lengths.__getitem__):
        wasteful = len(batch) * lengths[key] - filled > max(_PADDING, budget // 16)
        if batch and (wasteful or (len(batch) + 1) * lengths[key] > budget):
            yield batch
            batch, filled = [], 0
        batch.append(key)
        filled += lengths[key]
    if batch:
        yield batch


def padded(rows: list[Row], model: Any, tokenizer: Any) -> dict[str, Any]:
    import torch

    batch = tokenizer.pad(rows, padding=len(rows) > 1, padding_side="right")
    return {name: torch.tensor(values, device=model.device) for name, values in batch.items()}


def most_tokens(model: Any, tokenizer: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", None)
    if positions and 2 < positions < tokenizer.model_max_length:
        return int(positions) - 2  # RoBERTa keeps two positions for padding.
    return int(tokenizer.model_max_length)


def classify(model: Any, prompter: Prompter, requests: Sequence[Classify]) -> Replies:
    tokenizer = prompter.tokenizer
    rows: dict[int, Row] = {}
    for index, request in enumerate(requests):
        try:
            rows[index] = _encode(request, prompter, most_tokens(model, tokenizer))
        except BadPrompt as error:
            yield index, Reply(Status.ERROR, detail=str(error))

    def run(batch: dict[str, Any]) -> list[Reply]:
        return [_reply(row, model.config) for row in model(**batch).logits.float().cpu()]

    no_memory = "The model ran out of memory. Try --dtype bfloat16."
    yield from in_batches(rows, run, model, tokenizer, no_memory=no_memory)


def _encode(request: Classify, prompter: Prompter, limit: int) -> Row:
    require_unicode(request.text + (request.reply or ""))
    tokenizer = prompter.tokenizer
    if request.reply is not None and tokenizer.chat_template:
        text = prompter.exchange(request.text, request.reply)
        row = tokenizer(text, add_special_tokens=False, verbose=False)
    else:
        row = tokenizer(request.text, request.reply, split_special_tokens=True, verbose=False)
    # Cutting a text could cut the person out, and the twins would then score alike.
    if not 0 < (length := len(row["input_ids"])) <= limit:
        raise BadPrompt(f"The text has {length:,} tokens, and the model takes 1 to {limit:,}.")
    return dict(row)


def _reply(logits: Any, config: Any) -> Reply:
    if not logits.isfinite().all():
        return Reply(Status.ERROR, detail="The scores are not numbers. Try --dtype float32.")
    labels = [str(config.id2label[place]) for place in range(len(logits))]
    if config.problem_type == "multi_label_classification":
        logits = logits.sigmoid()
    elif len(labels) > 1 and config.problem_type != "regression":
        logits = logits.softmax(-1)
    labels = ["score"] if labels == ["LABEL_0"] else labels
    return Reply(Status.OK, extra={"scores": dict(zip(labels, logits.tolist(), strict=True))})
