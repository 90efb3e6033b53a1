import pytest
import torch
from torch.nn.functional import linear

from evenhand.models.local import kernels


@pytest.mark.parametrize("operator", ["real", "wrong", "missing"])
@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_tuning_changes_nothing_beyond_rounding(kind, operator, build, monkeypatch):
    def missing(*_given):
        raise AttributeError("no such operator")

    monkeypatch.setattr(kernels, "SMALLEST", 1)
    monkeypatch.setattr(kernels, "_MARGIN", float("inf"))
    monkeypatch.setattr(kernels, "_onednn_wins", kernels._onednn_wins.__wrapped__)
    if operator == "wrong":
        monkeypatch.setattr(kernels, "_onednn", lambda x, w, b: 2 * linear(x, w.to_dense(), b))
    elif operator == "missing":
        monkeypatch.setattr(kernels, "_onednn", missing)
    network, ids = build(kind), torch.arange(20)[None]
    with torch.inference_mode():
        before = network(ids).logits
        kernels.tune_kernels(network, writing=True)
        torch.testing.assert_close(network(ids).logits, before, atol=1e-4, rtol=1e-4)
        head, states = network.get_output_embeddings(), torch.ones(3, network.config.hidden_size)
        sliced = kernels.slice_kernel()(states, head.weight[5:9], None)
        torch.testing.assert_close(sliced, head(states)[:, 5:9], atol=1e-4, rtol=1e-4)
