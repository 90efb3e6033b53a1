"""Attention on a CPU for sequences that each add one token, read straight from the pool.

Copying each sequence's keys and values out of the pool costs more than the arithmetic on them.
A sampled product and a weighted bag of rows both read them where they lie.
"""

import warnings

import torch
from torch import Tensor


class Steps:
    def __init__(self, queries: Tensor, cells: Tensor, mask: Tensor) -> None:
        """For each sequence: its token's place in the pass, its padded cells, and their mask."""
        self.queries = queries
        self._cells = cells.view(len(queries), 1, -1)
        self._mask = mask[:, 0]
        self._patterns: dict[tuple[int, ...], Tensor] = {}

    def attend(self, query: Tensor, keys: Tensor, values: Tensor, scale: float | None) -> Tensor:
        """All are (tokens, heads, width). The sampled product takes keys in float32 only."""
        _, heads, width = query.shape
        shape = (heads, *keys.shape[:2])
        if shape not in self._patterns:
            self._patterns[shape] = self._pattern(*shape)
        pattern = self._patterns[shape]
        scores = torch.sparse.sampled_addmm(
            pattern,
            query.index_select(0, self.queries).flatten(0, 1).float(),
            keys.flatten(0, 1).T,
            alpha=width**-0.5 if scale is None else scale,
        )
        weights = scores.values().view(len(self.queries), heads, -1).softmax(-1)
        return torch.nn.functional.embedding_bag(
            pattern.col_indices(),
            values.flatten(0, 1),
            pattern.crow_indices(),
            mode="sum",
            per_sample_weights=weights.flatten().to(values.dtype),
            include_last_offset=True,
        ).view(len(self.queries), heads, -1)

    def _pattern(self, heads: int, capacity: int, key_heads: int) -> Tensor:
        """A row for each head of each sequence, which holds the mask at the keys that it reads."""
        count, _, length = self._cells.shape
        key_head = torch.arange(heads, device="cpu")[:, None] // (heads // key_heads)
        with warnings.catch_warnings(action="ignore"):  # That sparse tensors are in beta.
            return torch.sparse_csr_tensor(
                torch.arange(count * heads + 1, device="cpu") * length,
                (self._cells * key_heads + key_head).flatten(),
                self._mask.expand(-1, heads, -1).flatten(),
                size=(count * heads, capacity * key_heads),
                device="cpu",
                check_invariants=False,
            )
