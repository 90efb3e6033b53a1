"""Faster ways to compute the same layers, each used only where a short trial shows it is."""

import math
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import FastGELUActivation, NewGELUActivation
from transformers.pytorch_utils import Conv1D

from evenhand.models.local.device import devices_of, keep_freed_memory
from evenhand.models.local.footprint import has_room_to_spare

Linear = Callable[[Tensor, Tensor, Tensor | None], Tensor]
"""From inputs, weights and biases to outputs."""

_GELU_SLOPE = 2 * math.sqrt(2 / math.pi)
_ROWS, _SIDE = 96, 768
"""The product of the trial. Weights are packed for this many rows, and serve any number."""
_TRIALS = 3
_MARGIN = 1.1
"""oneDNN is left only for a clear loss: larger layers gain more from it than the trial's."""
SMALLEST = 2**16
"""Layers with fewer weights cost less than the call to oneDNN."""


@torch.inference_mode()
def tune_kernels(model: Any, *, writing: bool) -> None:
    """Change how the model's layers are computed. Their results change by rounding alone."""
    on_cpu = devices_of(model) == ["cpu"]
    if on_cpu:
        keep_freed_memory()
    by_sigmoid = on_cpu and model.dtype == torch.float32
    onednn = on_cpu and _onednn_wins(model.dtype)
    roomy = has_room_to_spare(model.get_memory_footprint())
    for module in model.modules():
        if "forward" in vars(module) and not isinstance(module.forward, _Projection):
            continue  # Another library, or an earlier call, has taken it over.
        if type(module) in (NewGELUActivation, FastGELUActivation):
            module.forward = _gelu if by_sigmoid else partial(functional.gelu, approximate="tanh")
        elif onednn and type(module) in (nn.Linear, Conv1D) and module.weight.numel() >= SMALLEST:
            if "forward" not in vars(module):
                module.forward = _Projection(module)
            # On whole texts, packing is worth its memory only where the weights lie transposed.
            module.forward.to_pack |= roomy and (writing or type(module) is Conv1D)


def slice_kernel() -> Linear:
    """The quickest way to compute a slice of an output layer, in float32 on a CPU."""
    return _onednn if _onednn_wins(torch.float32) else functional.linear


class _Projection:
    """A linear layer on oneDNN. It is packed at its first use, which some experts never have."""

    def __init__(self, layer: Any) -> None:
        self._weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
        self._bias = layer.bias
        self.to_pack = False

    def __call__(self, inputs: Tensor) -> Tensor:
        if self.to_pack and not self._weight.is_mkldnn:
            self._weight = packed_weight(self._weight)
        return _onednn(inputs, self._weight, self._bias)


def _gelu(inputs: Tensor) -> Tensor:
    """The tanh formula, through 1 + tanh(u) = 2 sigmoid(2u): a CPU's tanh is slow."""
    slope = inputs.new_tensor(_GELU_SLOPE)
    doubled = torch.addcmul(slope, inputs, inputs, value=0.044715 * _GELU_SLOPE).mul_(inputs)
    return doubled.sigmoid_().mul_(inputs)


def _onednn(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return outputs


def packed_weight(weight: Tensor) -> Tensor:
    """A copy in the order in which oneDNN reads it, which it would otherwise make at each call."""
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight, _ROWS)
    return packed


@cache
@torch.inference_mode()
def _onednn_wins(dtype: torch.dtype) -> bool:
    """PyTorch's default library and oneDNN each win on some processors."""
    generator = torch.Generator().manual_seed(0)
    numbers = torch.randn(_ROWS + _SIDE, _SIDE, generator=generator, device="cpu").to(dtype)
    inputs, weight = numbers[:_ROWS], numbers[_ROWS:]
    usual = partial(functional.linear, inputs, weight)
    expected = usual()
    try:
        other = partial(_onednn, inputs, packed_weight(weight), None)
        error = (other() - expected).abs().max()
    except (AttributeError, RuntimeError):  # The operators are private, and some builds lack them.
        return False
    if not error <= max(1e-4, 2 * torch.finfo(dtype).eps) * expected.abs().max():
        return False
    trials = [(_seconds(usual), _seconds(other)) for _ in range(_TRIALS)]
    return min(new for _, new in trials) < _MARGIN * min(old for old, _ in trials)


def _seconds(function: Callable[[], Tensor]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
