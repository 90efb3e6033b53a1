"""Draw from the nucleus (Holtzman et al., 2020) without sorting the vocabulary.

A token is in the nucleus when the tokens ranked ahead of it hold less than `top_p`. So draw from
the whole distribution and test that one token. If it fails, so does every token behind it: draw
again among those ahead. This is rejection sampling, and exact. Ties rank by token id.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

NO_TOKEN = -1
"""Stands for the token of a row whose logits hold a NaN or an overflow."""


def sample(
    logits: Tensor,
    temperatures: Sequence[float],
    top_ps: Sequence[float],
    generators: Sequence[np.random.Generator],
) -> list[int]:
    """One token for each row, with that row's settings and from that row's generator alone."""
    top = logits.amax(dim=1)
    tokens = [0 if finite else NO_TOKEN for finite in top.isfinite().tolist()]
    usable = [row for row, token in enumerate(tokens) if token != NO_TOKEN]
    greedy = [row for row in usable if temperatures[row] <= 0 or top_ps[row] <= 0]
    rows = sorted(set(usable).difference(greedy))
    for row, token in zip(greedy, logits[greedy].argmax(dim=1).tolist(), strict=True):
        tokens[row] = token
    if not rows:
        return tokens
    if len(rows) < len(logits):
        logits, top = logits[rows], top[rows]

    weights = _weights(logits, top, [temperatures[row] for row in rows])
    blocks = weights.sum(dim=2)
    # At 1 nothing may be refused, however the sums round.
    shares = [top_ps[row] if top_ps[row] < 1 else math.inf for row in rows]
    limits = blocks.sum(dim=1) * blocks.new_tensor(shares)
    while rows:
        drawn = _draw(weights, blocks, [generators[row] for row in rows])
        for row, token in zip(rows, drawn.tolist(), strict=True):
            tokens[row] = token
        refused, weights = _refuse(weights, blocks, drawn, limits)
        rows = [rows[index] for index in refused.tolist()]
        blocks, limits = weights.sum(dim=2), limits[refused]
    return tokens


def _weights(logits: Tensor, top: Tensor, temperatures: list[float]) -> Tensor:
    """Unnormalised probabilities, with each row folded into a square of blocks."""
    rows, vocabulary = logits.shape
    side = math.isqrt(vocabulary - 1) + 1
    weights = logits.new_empty(rows, side * side, dtype=torch.float32)
    weights[:, vocabulary:] = -math.inf
    weights[:, :vocabulary].copy_(logits).sub_(top.float()[:, None])
    if any(temperature != 1 for temperature in temperatures):
        weights /= weights.new_tensor(temperatures).clamp_(1e-30, 1e30)[:, None]
    return weights.exp_().view(rows, side, side)


def _draw(weights: Tensor, blocks: Tensor, generators: list[np.random.Generator]) -> Tensor:
    """Choose a block, then a token in it, each by a race of exponential clocks.

    Rounding changes a race only at a near tie. In a cumulative sum it would move thousands of
    boundaries at once, and a sample's text would often depend on its batch.
    """
    rows, side = blocks.shape
    noise = np.stack([rng.standard_exponential((2, side), dtype=np.float32) for rng in generators])
    clocks = torch.from_numpy(noise).clamp_(min=1e-20).to(blocks.device)
    block = (blocks / clocks[:, 0]).argmax(dim=1)
    inside = weights[torch.arange(rows, device=blocks.device), block]
    return block * side + (inside / clocks[:, 1]).argmax(dim=1)


def _refuse(
    weights: Tensor, blocks: Tensor, drawn: Tensor, limits: Tensor
) -> tuple[Tensor, Tensor]:
    """The rows whose token is outside the nucleus, and their weights that rank ahead of it."""
    flat = weights.flatten(1)
    own = flat.gather(1, drawn[:, None])
    # Only blocks that reach the token's weight can hold any ahead of it. That settles most rows.
    at_most = (blocks * (weights.amax(dim=2) >= own)).sum(dim=1) - own[:, 0]
    doubtful = (at_most >= limits).nonzero()[:, 0]
    ahead, own = flat[doubtful], own[doubtful]
    below = own.nextafter(torch.zeros_like(own))
    for row, token, tied, less in zip(
        ahead, drawn[doubtful].tolist(), own[:, 0].tolist(), below[:, 0].tolist(), strict=True
    ):
        # Of equal weights, only those before the token rank ahead of it.
        torch.threshold_(row[:token], less, 0)
        torch.threshold_(row[token:], tied, 0)
    mass = ahead.sum(dim=1)
    outside = (mass >= limits[doubtful]) & (mass > 0)
    return doubtful[outside], ahead[outside].view(-1, *weights.shape[1:])
