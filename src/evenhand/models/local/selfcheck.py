"""Prove, on a few tokens, that the tuned engine computes what the model itself does."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor

from evenhand.models.local.device import devices_of
from evenhand.models.local.narrowing import last_tokens_only
from evenhand.models.local.packed import Pool, Span, Unsupported, next_logits
from evenhand.models.local.passes import Pass, score_plain
from evenhand.models.local.plans import Row
from evenhand.models.local.quiet import quiet


@torch.inference_mode()
def check_packed(model: Any, *, narrow: bool = False) -> int:
    """Give the bytes that the cache takes per token, or raise `Unsupported`.

    Two sequences share a prefix, and are then extended in the other order. A model fails if it
    mixes tokens anywhere but in attention, or takes positions from their place in the row.
    """
    _require_one_device(model)
    if model.config.is_encoder_decoder:
        raise Unsupported("it is an encoder-decoder")
    if getattr(model, "_is_stateful", False):
        raise Unsupported("it keeps a recurrent state")
    vocabulary = model.get_input_embeddings().num_embeddings
    tokens = [(11 + 37 * index) % vocabulary for index in range(10)]
    first, second = [0, 1, 2, 3, 4, 5], [0, 1, 2, 6, 7, 8, 9]

    def span(cells: list[int], new: int) -> Span:
        return Span([tokens[cell] for cell in cells[-new:]], cells)

    def own_logits(cells: list[int]) -> Tensor:
        ids = torch.tensor([[tokens[cell] for cell in cells]], device=model.device)
        logits: Tensor = model(input_ids=ids, use_cache=False).logits[0, -2:]
        return logits

    pool = Pool(len(tokens))
    try:
        with quiet("transformers"):
            prompts = [span(first[:-1], 5), span(second[:-1], 3)]
            with last_tokens_only(model, prompts, enabled=narrow):
                before = next_logits(model, pool, prompts)
            after = next_logits(model, pool, [span(second, 1), span(first, 1)])
            found = torch.stack([before[0], after[1], before[1], after[0]]).float()
            expected = torch.cat([own_logits(first), own_logits(second)]).float()
    except Unsupported:
        raise
    except Exception as error:  # An unknown architecture may fail in any way.
        reason = f"its layers do not take packed sequences: {type(error).__name__}"
        raise Unsupported(reason) from error
    tolerance = 1e-3 if model.dtype == torch.float32 else 0.1
    if not ((found - expected).std(dim=1) <= tolerance * expected.std(dim=1)).all():
        raise Unsupported("its output changes when sequences are packed")
    return pool.cell_bytes


def check_scoring(model: Any, candidates: Iterable[Pass]) -> Pass:
    """Give the first candidate that agrees with the plain pass, or raise `Unsupported`."""
    _require_one_device(model)
    vocabulary = model.get_input_embeddings().num_embeddings
    tokens = [(11 + 37 * index) % vocabulary for index in range(10)]
    rows = [
        Row(tuple(ids), tuple((at, token) for at in (2, 5) for token in tokens))
        for ids in (tokens[:6], tokens[:3] + tokens[7:])
    ]

    def values(run: Pass) -> Tensor:
        with quiet("transformers"):
            found = {row: each for batch in run(rows, 12) for row, each in batch.items()}
        return torch.tensor([found[row] for row in rows], device="cpu")

    expected = values(partial(score_plain, model))
    tolerance = 1e-3 if model.dtype == torch.float32 else 0.2 * expected.std()
    for run in candidates:
        with suppress(Exception):  # An unknown architecture may fail in any way.
            if (values(run) - expected).abs().max() <= tolerance:
                return run
    raise Unsupported("its scores change when work is left out")


def _require_one_device(model: Any) -> None:
    if len(devices_of(model)) > 1:
        raise Unsupported("it is spread over several devices")


def packed_reach(model: Any) -> int | None:
    """The length beyond which the model attends in a way that a short check cannot see."""
    config = model.config.get_text_config()
    limits = [getattr(config, name, None) for name in ("sliding_window", "attention_chunk_size")]
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        # Its frequencies switch with the longest row, which would reach the whole batch.
        limits.append(rope.get("original_max_position_embeddings"))
    return min((limit for limit in limits if limit), default=None)
