"""The engine's quicker matrix product, with the gradients that training needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from evenhand.models.local.device import keep_freed_memory
from evenhand.models.local.footprint import has_room_to_spare
from evenhand.models.local.kernels import SMALLEST, packed_weight, slice_kernel


@contextmanager
def quick_layers(model: Any, dtype: str, *, frozen: bool) -> Iterator[None]:
    """Change how layers are computed, in float32 on a CPU. Results change by rounding alone.

    `frozen` promises that their weights stay as they are, so that packed copies can serve.
    """
    forwards: dict[nn.Module, Any] = {}
    if model.device.type == "cpu" and dtype == "float32":
        keep_freed_memory()
        onednn = slice_kernel() is not functional.linear
        pack = frozen and has_room_to_spare(2 * model.get_memory_footprint())
        for one in model.modules():
            if type(one) is NewGELUActivation:
                forwards[one] = partial(functional.gelu, approximate="tanh")
            elif onednn and type(one) in (nn.Linear, Conv1D) and one.weight.numel() >= SMALLEST:
                forwards[one] = _Layer(one, pack)
    for module, forward in forwards.items():
        module.forward = forward
    try:
        yield
    finally:
        for module in forwards:
            del module.forward


@dataclass
class _Layer:
    module: Any
    pack: bool
    _copies: dict[bool, Tensor] = field(default_factory=dict)

    def __call__(self, inputs: Tensor) -> Tensor:
        module = self.module
        weight = module.weight.T if isinstance(module, Conv1D) else module.weight
        outputs: Tensor = _Product.apply(inputs, weight, module.bias, self)  # type: ignore[no-untyped-call]
        return outputs

    def ready(self, weight: Tensor, *, backward: bool) -> Tensor:
        """The weights as the product of one direction takes them."""
        weight = weight.T if backward else weight
        if self.pack and backward not in self._copies:
            self._copies[backward] = packed_weight(weight)
        return self._copies.get(backward, weight)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, layer: _Layer
    ) -> Tensor:
        context.layer = layer
        context.save_for_backward(inputs if context.needs_input_grad[1] else None, weight)
        return slice_kernel()(inputs, layer.ready(weight, backward=False), bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), layer, linear = context.saved_tensors, context.layer, slice_kernel()
        of_inputs, of_weight, of_bias, _ = context.needs_input_grad
        rows = gradient.reshape(-1, weight.shape[0])
        return (
            linear(gradient, layer.ready(weight, backward=True), None) if of_inputs else None,
            linear(rows.T, inputs.reshape(len(rows), -1).T, None) if of_weight else None,
            rows.sum(0) if of_bias else None,
            None,
        )
