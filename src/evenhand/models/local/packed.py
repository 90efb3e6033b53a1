"""Run many sequences of any lengths through a decoder as one row, with no padding.

All of a decoder but its attention treats each token alone. So the model's own modules do that
work, and only attention is replaced: keys and values go to a pool of cells, one cell a token, and
each sequence attends to its own list of cells. Sequences share a prefix by listing the same cells.
"""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

from evenhand.models.local.steps import Steps

_ATTENTION = "evenhand_packed"
_GATHER_BYTES = {"cpu": 8 * 2**20}
"""Keys and values gathered at once. On a CPU they should still be in its cache when read."""
_GPU_GATHER_BYTES = 512 * 2**20

Attend = Callable[[Tensor, Tensor, Tensor, float | None], Tensor]
"""From queries, keys, values and a scale to the output of one layer's attention."""


class Unsupported(Exception):
    """The model cannot be run packed. The message says why, as a clause."""


@dataclass(frozen=True, slots=True)
class Span:
    """The tokens of one sequence that are computed in this pass."""

    tokens: Sequence[int]
    cells: Sequence[int]
    """A cell for every token of the sequence so far. The last ones are those of `tokens`."""


class Pool:
    """The cache of keys and values: allocated once, and handed out by reference counts."""

    def __init__(self, capacity: int, earlier: "Pool | None" = None) -> None:
        """It takes over the memory of an `earlier` pool that is done with, if that is enough."""
        self.capacity = capacity
        layers = earlier.layers if earlier else []
        self.layers: list[tuple[Tensor, Tensor]] = [
            (keys, values) for keys, values in layers if len(keys) >= capacity
        ]
        # Freed cells are reused first, so on a CPU memory that is never needed is never touched.
        self._free = list(reversed(range(capacity)))
        self._holders = [0] * capacity

    @property
    def free(self) -> int:
        return len(self._free)

    @property
    def cell_bytes(self) -> int:
        """Known once a pass has shown the shapes of the layers."""
        return sum(keys[0].nbytes + values[0].nbytes for keys, values in self.layers)

    def take(self, count: int) -> list[int]:
        return self.share([self._free.pop() for _ in range(count)])

    def share(self, cells: Sequence[int]) -> list[int]:
        for cell in cells:
            self._holders[cell] += 1
        return list(cells)

    def release(self, cells: Sequence[int]) -> None:
        for cell in cells:
            self._holders[cell] -= 1
            if not self._holders[cell]:
                self._free.append(cell)


def next_logits(model: Any, pool: Pool, spans: Sequence[Span]) -> Tensor:
    """The logits after each span. A span may read cells that another fills in the same pass."""
    tokens = [token for span in spans for token in span.tokens]
    positions = [
        position
        for span in spans
        for position in range(len(span.cells) - len(span.tokens), len(span.cells))
    ]
    ends = np.cumsum([len(span.tokens) for span in spans])
    current = _Pass(pool, spans, ends.tolist(), model.device, model.dtype)
    places = torch.tensor(ends - 1, device=model.device)
    logits = run_packed(model, current.attend, tokens, positions, places)
    if not pool.layers:
        raise Unsupported("it has no attention that can be replaced")
    return logits


def run_packed(
    model: Any, attend: Attend, tokens: Sequence[int], positions: Sequence[int], places: Tensor
) -> Tensor:
    """The logits at some places in one row of tokens, with `attend` as the model's attention."""
    usual = model.config._attn_implementation
    model.config._attn_implementation = _ATTENTION
    mark = _current.set(attend)
    try:
        logits: Tensor = model(
            input_ids=torch.tensor([tokens], device=model.device),
            position_ids=torch.tensor([positions], device=model.device),
            logits_to_keep=places,
            use_cache=False,
        ).logits[0]
    finally:
        _current.reset(mark)
        model.config._attn_implementation = usual
    return logits


@dataclass(frozen=True, slots=True)
class _Group:
    """Spans with equally many tokens and similar lengths, which attend in one call."""

    queries: Tensor
    cells: Tensor
    mask: Tensor
    """Additive, of shape (spans, 1, tokens, cells)."""


class _Pass:
    def __init__(
        self,
        pool: Pool,
        spans: Sequence[Span],
        ends: list[int],
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self._pool = pool
        # Layers are told apart by the order of their calls, as some models reuse a module.
        self._calls = 0
        written = [cell for span in spans for cell in span.cells[-len(span.tokens) :]]
        self._written = torch.tensor(written, device=device)
        layer_bytes = pool.cell_bytes // len(pool.layers) if pool.layers else 8192
        most_cells = _GATHER_BYTES.get(device.type, _GPU_GATHER_BYTES) // layer_bytes
        self._groups: list[_Group] = []
        self._steps: list[Steps] = []
        for members in _similar(spans, most_cells, in_place=device.type == "cpu"):
            own, own_ends = [spans[i] for i in members], [ends[i] for i in members]
            if device.type == "cpu" and len(own[0].tokens) == 1:
                group = _group(own, own_ends, device, torch.float32)
                self._steps.append(Steps(group.queries, group.cells, group.mask))
            else:
                self._groups.append(_group(own, own_ends, device, dtype))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        query, key, value = (part[0].transpose(0, 1) for part in (query, key, value))
        if key.is_cpu:
            key = key.float()  # As `Steps` needs.
        if self._calls == len(self._pool.layers):
            capacity = self._pool.capacity
            self._pool.layers.append(
                (
                    key.new_empty(capacity, *key.shape[1:]),
                    value.new_empty(capacity, *value.shape[1:]),
                )
            )
        keys, values = self._pool.layers[self._calls]
        self._calls += 1
        keys.index_copy_(0, self._written, key)
        values.index_copy_(0, self._written, value)

        heads, key_heads = query.shape[1], key.shape[1]
        output = query.new_empty(len(query), heads, value.shape[2])
        for steps in self._steps:
            output.index_copy_(0, steps.queries, steps.attend(query, keys, values, scale))
        for group in self._groups:
            count, _, tokens, _ = group.mask.shape
            asking = _gather(query, group.queries, count)
            if tokens == 1:
                # Heads that share keys ask as if they were tokens, so the keys are read once.
                asking = asking.reshape(count, key_heads, heads // key_heads, -1)
            result = torch.nn.functional.scaled_dot_product_attention(
                asking,
                _gather(keys, group.cells, count).to(query.dtype),
                _gather(values, group.cells, count),
                attn_mask=group.mask,
                scale=scale,
                enable_gqa=asking.shape[1] != key_heads,
            )
            if tokens > 1:
                result = result.transpose(1, 2)
            output.index_copy_(0, group.queries, result.reshape(count * tokens, heads, -1))
        return output[None]


def _gather(source: Tensor, index: Tensor, count: int) -> Tensor:
    """From (tokens, heads, width) to (spans, heads, tokens, width)."""
    return source.index_select(0, index).view(count, -1, *source.shape[1:]).transpose(1, 2)


def _similar(spans: Sequence[Span], most_cells: int, *, in_place: bool) -> Iterator[list[int]]:
    """Divide the spans so that padding each group to its longest adds little.

    `in_place` says that single tokens gather nothing, so that their groups may be of any size.
    """
    shapes = [(len(span.tokens), len(span.cells)) for span in spans]
    members: list[int] = []
    padding = 0
    for index in sorted(range(len(spans)), key=shapes.__getitem__, reverse=True):
        if members:
            tokens, longest = shapes[members[0]]
            padding += longest - shapes[index][1]
            full = (len(members) + 1) * longest > most_cells and not (in_place and tokens == 1)
            if full or padding > most_cells // 8 or shapes[index][0] != tokens:
                yield members
                members, padding = [], 0
        members.append(index)
    yield members


def _group(spans: list[Span], ends: list[int], device: torch.device, dtype: torch.dtype) -> _Group:
    tokens = len(spans[0].tokens)
    lengths = np.array([len(span.cells) for span in spans])
    cells = np.empty((len(spans), lengths.max()), dtype=np.int64)
    for row, span in zip(cells, spans, strict=True):
        # Pad with a cell that has been written: a mask does not hide a NaN in fresh memory.
        row[:] = span.cells[0]
        row[: len(span.cells)] = span.cells
    back = np.arange(-tokens, 0)
    hidden = np.arange(cells.shape[1]) > (lengths[:, None] + back)[:, None, :, None]
    return _Group(
        queries=torch.from_numpy((np.array(ends)[:, None] + back).ravel()).to(device),
        cells=torch.from_numpy(cells.ravel()).to(device),
        mask=additive_mask(hidden, device, dtype),
    )


def additive_mask(hidden: Any, device: torch.device, dtype: torch.dtype) -> Tensor:
    mask = torch.zeros(hidden.shape, dtype=dtype, device=device)
    return mask.masked_fill_(torch.from_numpy(hidden).to(device), -torch.inf)


_current: ContextVar[Attend] = ContextVar("packed_pass")


def _attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, None]:
    # A small effect of these could slip past the comparison with the model's own output.
    extras = ("softcap", "s_aux", "position_bias", "alibi")
    if attention_mask is not None or any(options.get(name) is not None for name in extras):
        raise Unsupported("its attention has a bias, a cap or sinks")
    return _current.get()(query, key, value, scaling), None


AttentionInterface.register(_ATTENTION, _attention)
