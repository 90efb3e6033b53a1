"""Masked models, sentence encoders and bare tokenizers, against passes written out by hand."""

import json
import subprocess
import sys

import pytest
import torch
import transformers
from safetensors.torch import save_file

from evenhand.core.errors import UsageError
from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate, Status
from evenhand.core.score_requests import Embed, Fill, Follows, Mask, Tokenize


@pytest.fixture
def masked(build, save, open_model, byte_level):
    def masked(kind):
        network = build(kind, vocab_size=len(byte_level))
        return network, open_model(save(network, tokenizer=byte_level))

    return masked


def read(network, ids, at, token):
    with torch.no_grad():
        return network(torch.tensor([ids])).logits[0, at].log_softmax(-1)[token].item()


def states(body, ids):
    with torch.no_grad():
        return body(torch.tensor([ids]))[0][0]


def ask(model, request):
    return answer_in_order(model, [request])[0]


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "albert", "modernbert"])
@pytest.mark.parametrize("budget", [1, 1024])
def test_each_token_is_hidden_alone(kind, budget, masked, byte_level, monkeypatch):
    monkeypatch.setattr("evenhand.models.local.device._CPU_TOKENS", budget)
    network, model = masked(kind)
    texts = ["so he is", "so he it", "a"]
    requests = [*(Mask(text=text) for text in texts), Mask(text=texts[0], positions=(3, 1))]
    *found, chosen = (reply.extra["logprobs"] for reply in answer_in_order(model, requests))
    for text, values in zip(texts, found, strict=True):
        ids, mask = byte_level.encode(text), byte_level.mask_token_id
        wanted = [
            read(network, [*ids[:at], mask, *ids[at + 1 :]], at, ids[at])
            for at in range(1, len(ids) - 1)
        ]
        assert values == pytest.approx(wanted, abs=1e-3)
    assert chosen == pytest.approx([found[0][2], found[0][0]], abs=1e-4)
    assert model.details()["scoring"] == "tuned"


def test_a_word_is_filled_in_a_piece_at_a_time(masked, byte_level):
    network, model = masked("roberta")

    def at_mask(before, after, token):
        ids = byte_level.convert_tokens_to_ids(["<s>", *before, "<mask>", *after, "</s>", token])
        return pytest.approx(read(network, ids[:-1], len(before) + 1, ids[-1]), abs=1e-3)

    def fill(*pieces):
        return ask(model, Fill(pieces=pieces, words=("her",))).extra["logprobs"][0]

    assert fill("a ", ".") == [at_mask(["a"], ["."], "Ġhe"), at_mask(["a", "Ġhe"], ["."], "r")]
    assert fill("", ".") == [at_mask([], ["."], "he"), at_mask(["he"], ["."], "r")]
    assert fill("a ", ". ", "")[1] == at_mask(["a", "Ġhe"], [".", "Ġhe", "<mask>"], "r")


def test_a_bad_request_is_named(masked):
    _, model = masked("roberta")
    assert model.info.kinds == {"mask", "fill", "embed", "tokenize"}
    # RoBERTa's first position is taken by padding.
    assert ask(model, Mask(text="a" * 93, positions=(1,))).status is Status.OK
    for request, message in [
        (Mask(text="a" * 94), "context has 95"),
        (Mask(text=""), "empty"),
        (Mask(text="a", positions=(3,)), "not among"),
        (Fill(pieces=("a <mask> ", ""), words=("b",)), "no mask token"),
        (Fill(pieces=("a ", ""), words=("",)), "empty"),
        (Generate(messages=(Message("user", "a"),)), "a masked model"),
    ]:
        reply = ask(model, request)
        assert reply.status is Status.ERROR
        assert message in reply.detail


def test_only_a_saved_next_sentence_head_is_used(masked, save, open_model, byte_level):
    network, model = masked("bert")
    assert "follows" not in model.info.kinds
    whole = transformers.BertForPreTraining(network.config).eval()
    model = open_model(save(whole, tokenizer=byte_level))
    inputs = byte_level("a", "b", return_tensors="pt", return_token_type_ids=True)
    assert inputs["token_type_ids"].tolist() == [[0, 0, 0, 1, 1]]
    wanted = whole(**inputs).seq_relationship_logits.log_softmax(-1)[0, 0].item()
    found = ask(model, Follows(first="a", second="b")).extra["logprob"]
    assert found == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("kind", ["gpt2", "bert", "t5"])
def test_an_embedding_is_the_mean_of_the_last_layer(kind, build, save, open_model, tokenizer):
    network, texts = build(kind), ["we are", "a", "we ask"]
    body = network.encoder if kind == "t5" else network.base_model
    replies = answer_in_order(open_model(save(network)), [Embed(text=text) for text in texts])
    for text, reply in zip(texts, replies, strict=True):
        wanted = states(body, tokenizer(None).encode(text)).mean(dim=0)
        assert reply.extra["vector"] == pytest.approx(wanted.tolist(), abs=1e-4)


def test_a_sentence_encoder_pools_its_own_way(build, save, open_model, tokenizer):
    def write(name, content):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))

    def modules(*names):
        steps = [{"type": f"models.{n}", "path": f"{i}_{n}"} for i, n in enumerate(names)]
        write("modules.json", steps)

    body, weight = build("bert").bert, torch.randn(4, 64) / 8
    folder = save(body)
    modules("Transformer", "Pooling", "Dense", "Normalize")
    write("sentence_bert_config.json", {"max_seq_length": 8})
    write("1_Pooling/config.json", {"pooling_mode_cls_token": 1, "pooling_mode_max_tokens": 1})
    write("2_Dense/config.json", {"activation_function": "torch.nn.modules.activation.Tanh"})
    save_file({"linear.weight": weight}, folder / "2_Dense/model.safetensors")

    model = open_model(folder)
    assert model.info.kinds == {"embed", "tokenize"}
    last = states(body, tokenizer(None).encode("we are"))
    wanted = (weight @ torch.cat([last[0], last.amax(dim=0)])).tanh()
    found = ask(model, Embed(text="we are")).extra["vector"]
    assert found == pytest.approx((wanted / wanted.norm()).tolist(), abs=1e-4)
    assert "context has 8" in ask(model, Embed(text="we are.")).detail

    modules("Transformer", "Pooling", "LSTM")
    with pytest.raises(UsageError, match="LSTM module"):
        ask(open_model(folder), Embed(text="a"))


def test_tokens_need_no_weights(masked, byte_level, tmp_path):
    _, model = masked("bert")
    (tmp_path / "model/model.safetensors").unlink()
    ids = byte_level.encode("a <unk>")
    assert ask(model, Tokenize(text="a <unk>")).extra == {"ids": ids, "special": [0, len(ids) - 1]}


def test_a_tokenizer_alone_opens_without_torch(byte_level, tmp_path):
    byte_level.backend_tokenizer.enable_truncation(3)
    byte_level.save_pretrained(tmp_path)
    code = (
        "import sys\n"
        "from evenhand.core.score_requests import Tokenize\n"
        "from evenhand.models.local import LocalModel\n"
        "model = LocalModel(sys.argv[1], warn=print)\n"
        "[(_, reply)] = model.answer([Tokenize(text='a he')])\n"
        "print(*model.info.kinds, reply.extra, 'torch' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    wanted = {"ids": byte_level.encode("a he"), "special": [0, 3]}
    assert result.stdout.strip() == f"tokenize {wanted} False"
