import pytest
import torch
import transformers

from evenhand.mitigation.training.encoding import Tokens
from evenhand.mitigation.training.kernels import quick_layers
from evenhand.mitigation.training.network import score, with_lora

BATCH = [Tokens((1, 5, 9, 2, 7), range(1, 5)), Tokens((1, 8, 3), [2])]
SIZES = {"vocab_size": 300, "hidden_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4}


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_the_loss_and_its_gradients_are_those_of_the_plain_layers(monkeypatch, kind, frozen):
    if not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    monkeypatch.setattr("evenhand.models.local.kernels._onednn_wins", lambda _: True)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, intermediate_size=320, **SIZES)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    model = with_lora(model, rank=2, seed=0) if frozen else model
    weights = [weight for weight in model.parameters() if weight.requires_grad]

    def step():
        loss = -score(model, BATCH).own.mean()
        return loss, *torch.autograd.grad(loss, weights)

    expected = step()
    with quick_layers(model, "float32", frozen=frozen):
        assert "forward" in vars(model.get_output_embeddings())
        torch.testing.assert_close(step(), expected, atol=1e-5, rtol=1e-4)
    assert "forward" not in vars(model.get_output_embeddings())
