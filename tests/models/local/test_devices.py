"""What a GPU needs of the code, as far as a machine without one can show it."""

import pytest
import torch
import transformers

from evenhand.core.errors import Stopped
from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate, Status
from evenhand.core.score_requests import Embed, Mask, Score
from evenhand.models.local import device, loading, narrowing
from evenhand.models.local.hub import find_checkpoint
from evenhand.readers.network import Network

WRITE = [
    Generate(messages=(Message("user", text),), raw=True, max_tokens=5, top_p=0.9, seed=seed)
    for seed, text in enumerate(["we are", "we are not", "they"])
]
SCORE = [Score(context="we are", continuations=(" here", " there")), Embed(text="we are")]
TEXTS = ["we are", "they are here", "a", "they were not there", "so", "it is"]


def answers(model, requests):
    replies = answer_in_order(model, requests)
    assert all(reply.status is Status.OK for reply in replies)
    numbers = [{k: v for k, v in one.extra.items() if k != "reasoning"} for one in replies]
    return [reply.text for reply in replies], numbers


def assert_same(found, expected):
    assert found[0] == expected[0]
    torch.testing.assert_close(found[1], expected[1], atol=1e-4, rtol=1e-4)


@pytest.fixture
def build_classifier(build):
    def build_classifier(kind):
        config = build(kind).config
        return transformers.AutoModelForSequenceClassification.from_config(config).eval()

    return build_classifier


@pytest.fixture
def save(save, tokenizer):
    own = tokenizer(None)
    own.pad_token, own.mask_token = "<unk>", "</s>"
    return lambda network: save(network, tokenizer=own)


@pytest.fixture
def free(monkeypatch):
    """Two imitated GPUs, with as many bytes free as the list holds."""
    free = [0]
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _device: (free[0], 2**40))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda _device: 0)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda _device: 0)
    monkeypatch.setattr("accelerate.utils.get_max_memory", lambda: dict.fromkeys((0, 1), free[0]))
    return free


@pytest.mark.parametrize("kind", ["gpt2", "llama", "t5", "bert"])
def test_no_tensor_is_left_on_the_default_device(kind, build, save, open_model):
    # As on a GPU, the default device is not the model's. A tensor made there has no values.
    requests = [Mask(text="we are")] if kind == "bert" else WRITE + SCORE
    folder = save(build(kind))
    usual, model = open_model(folder), open_model(folder)
    expected = answers(usual, requests)
    model._open_network("float32")
    with torch.device("meta"):
        found = answers(model, requests)
    assert_same(found, expected)
    assert model.details() == usual.details()


def test_a_reader_leaves_no_tensor_on_the_default_device(build_classifier, save):
    network = Network(find_checkpoint(str(save(build_classifier("bert")))), "cpu", print)
    expected = network.logits(TEXTS)
    with torch.device("meta"):
        assert network.logits(TEXTS) == expected


def test_batches_follow_a_gpus_free_memory(build, free, monkeypatch):
    network = build("llama", vocab_size=100)
    monkeypatch.setattr(type(network), "device", "cuda:0")
    activations, logits = 32 * 32 * 4, 100 * 8
    free[0] = 2 * 500 * (activations + logits)
    assert device.batch_tokens(network, logits=True) == 500
    assert device.batch_tokens(network, logits=False) == 597
    assert device.cache_bytes("cuda:0", weights=0) == free[0] // 2
    free[0] = 0
    assert device.batch_tokens(network, logits=True) == 1


def test_only_a_model_too_large_for_one_gpu_is_spread(free):
    free[0] = 1000
    assert device.spreading("cuda", weights=800) == {}
    assert device.spreading("cpu", weights=801) == {}
    layout = {"device_map": "auto", "max_memory": {0: 800, 1: 800}}
    assert device.spreading("cuda", weights=801) == layout


def test_a_spread_model_gives_the_same_answers(
    build, save, open_model, warned, monkeypatch, tmp_path
):
    network, asked = build("llama"), []
    folder = save(network)
    parts = ["lm_head", *(f"model.{name}" for name in ("embed_tokens", "norm", "rotary_emb"))]
    layout = dict.fromkeys([*parts, "model.layers.0"], "cpu") | {"model.layers.1": "disk"}

    def spreading(_device, *, weights):
        asked.append(weights)
        return {"device_map": layout, "offload_folder": tmp_path / "offload"}

    monkeypatch.setattr(loading, "spreading", spreading)
    expected = answers(open_model(folder), WRITE + SCORE)
    assert not asked  # A device that is named is kept to.
    monkeypatch.setattr(device, "_gpus", list)
    model = open_model(folder, device="auto")
    assert_same(answers(model, WRITE + SCORE), expected)
    assert asked == [pytest.approx(4 * network.num_parameters(), rel=0.05)]
    assert model.details()["engine"] == model.details()["scoring"] == "plain"
    assert "spread over cpu, disk" in warned[0]


def test_a_readers_batches_stay_halved_when_memory_runs_out(build_classifier, save):
    network = Network(find_checkpoint(str(save(build_classifier("bert")))), "cpu", print)
    texts, sizes, most = ["we are"] * 16, [], 5
    expected = network.logits(texts)

    def limit(_module, _args, batch):
        sizes.append(len(batch["input_ids"]))
        if sizes[-1] > most:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    network._loaded[0].register_forward_pre_hook(limit, with_kwargs=True)
    torch.testing.assert_close(network.logits(texts), expected, atol=1e-5, rtol=1e-5)
    assert sizes == [16, 8, 4, 4, 4, 4]
    most = 0
    with pytest.raises(Stopped, match="ran out of memory"):
        network.logits(texts)


@pytest.mark.parametrize(("kind", "narrowed"), [("bert", True), ("gpt2", False), ("llama", False)])
def test_a_classifier_skips_only_what_its_head_never_reads(kind, narrowed, build_classifier):
    network = build_classifier(kind)
    forward = narrowing.classifier(network, {"input_ids": torch.arange(3, 9)[None]})
    ids = torch.tensor([[5, 6, 7, 8, 9], [9, 4, 3, 0, 0]])
    batch = {"input_ids": ids, "attention_mask": (ids > 0).long()}
    with torch.inference_mode():
        torch.testing.assert_close(forward(batch), network(**batch).logits, atol=1e-5, rtol=1e-5)
    assert forward.keywords == {"narrow": narrowed}
