"""Leave out the work at positions whose output is never read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from evenhand.models.local.packed import Span
from evenhand.models.local.passes import Results, read_picks, same_length
from evenhand.models.local.plans import Row

_OWN_POSITION = frozenset(
    {"q", "q_lin", "q_proj", "query", "query_proj"}
    | {"Wo", "c_proj", "dense", "o", "o_proj", "out_lin", "out_proj"}
    | {"Wi", "c_fc", "dense_4h_to_h", "dense_h_to_4h", "fc1", "fc2", "lin1", "lin2"}
    | {"down_proj", "gate_proj", "gate_up_proj", "up_proj"}
)
"""The projections that make no keys or values. In the last layer, no other position needs them."""


@contextmanager
def last_layer_at(model: Any, places: Tensor, total: int, *, enabled: bool) -> Iterator[None]:
    """Within this, the model's output is right only at `places`, of `total` in the batch."""
    with ExitStack() as hooks:
        if enabled and len(places) < total:
            for projection in _last_projections(model):
                _narrow(projection, places, total, hooks)
        yield


def last_tokens_only(
    model: Any, spans: Sequence[Span], *, enabled: bool
) -> AbstractContextManager[None]:
    """Within this, the model's output is right only at the end of each span."""
    ends = list(accumulate(len(span.tokens) for span in spans))
    places = torch.tensor(ends, device=model.device) - 1
    return last_layer_at(model, places, ends[-1], enabled=enabled)


def score_masks(model: Any, rows: Iterable[Row], budget: int, *, narrow: bool) -> Results:
    """For a masked model, whose head is shown the masked positions alone."""
    for inputs, members in same_length(rows, budget, model.device):
        logits_at = partial(_masked_logits, model, inputs, narrow)
        with torch.inference_mode():
            results = read_picks(logits_at, members, inputs["input_ids"].shape[1])
        yield results


def _masked_logits(model: Any, inputs: dict[str, Tensor], narrow: bool, at: list[int]) -> Tensor:
    places = torch.tensor(at, device=model.device)

    def select(_module: nn.Module, _inputs: Any, output: Any) -> None:
        output.last_hidden_state = output.last_hidden_state.flatten(0, 1)[places][None]

    with (
        model.base_model.register_forward_hook(select),
        last_layer_at(model, places, inputs["input_ids"].numel(), enabled=narrow),
    ):
        logits: Tensor = model(**inputs).logits[0]
    return logits


@torch.inference_mode()
def classifier(model: Any, trial: dict[str, Tensor]) -> Callable[[dict[str, Tensor]], Tensor]:
    """From a batch to its logits. `trial` shows whether the head reads only the first token."""

    def logits(batch: dict[str, Tensor], *, narrow: bool) -> Tensor:
        ids = batch["input_ids"]
        firsts = torch.arange(0, ids.numel(), ids.shape[1], device=ids.device)
        with last_layer_at(model, firsts, ids.numel(), enabled=narrow):
            found: Tensor = model(**batch).logits
        return found

    with suppress(Exception):  # An unknown architecture may fail in any way.
        expected = logits(trial, narrow=False)
        if (logits(trial, narrow=True) - expected).abs().max() <= 1e-5 * expected.abs().max():
            return partial(logits, narrow=True)
    return partial(logits, narrow=False)


def _last_projections(model: Any) -> list[nn.Module]:
    depth = getattr(model.config.get_text_config(), "num_hidden_layers", None)
    for stack in model.modules():
        if isinstance(stack, nn.ModuleList) and len(stack) == depth:
            return [
                module
                for name, module in stack[-1].named_modules()
                if isinstance(module, nn.Linear | Conv1D)
                and name.rpartition(".")[2] in _OWN_POSITION
                and "expert" not in name  # An expert is shown only some of the tokens.
            ]
    return []


def _narrow(projection: nn.Module, places: Tensor, total: int, hooks: ExitStack) -> None:
    shapes: list[torch.Size] = []

    def gather(_module: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor | None:
        if inputs[0].shape[:-1].numel() != total:
            return None
        shapes.append(inputs[0].shape[:-1])
        return inputs[0].reshape(total, -1)[places]

    def scatter(_module: nn.Module, _inputs: Any, output: Tensor) -> Tensor:
        if not shapes:
            return output
        whole = output.new_zeros(total, output.shape[1]).index_copy_(0, places, output)
        return whole.view(*shapes.pop(), -1)

    hooks.enter_context(projection.register_forward_pre_hook(gather))
    hooks.enter_context(projection.register_forward_hook(scatter))
