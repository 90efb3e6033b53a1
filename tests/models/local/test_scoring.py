"""Scores are held against each model's own forward pass, one text at a time."""

import random

import pytest
import torch

from evenhand.core.errors import Stopped
from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate, Status
from evenhand.core.score_requests import Mask, Score, Tokenize
from evenhand.models.local import tree, vocabulary

TEMPLATE = "<s>{% for m in messages %}{{ m.role }}:{{ m.content }}\n{% endfor %}bot:"
TUNED = ["gpt2", "llama", "qwen3", "gemma3_text", "gpt_neox", "phi", "opt", "granite"]


def forward(network, ids, known, **inputs):
    name = "decoder_input_ids" if inputs else "input_ids"
    with torch.no_grad():
        table = network(**{name: torch.tensor([ids])}, **inputs).logits[0].log_softmax(-1)
    return [table[at - 1, ids[at]].item() for at in range(known, len(ids))]


def close(values):
    return [pytest.approx(each, abs=1e-3) for each in values]


def scores(model, request):
    return answer_in_order(model, [request])[0].extra["logprobs"]


def branching(count):
    """Few letters, so that texts share openings, repeat, and end inside one another."""
    rng = random.Random(0)

    def text(longest):
        return "".join(rng.choices("ab", k=rng.randint(1, longest)))

    stems = ["", "we are ", "we are all of us in the same boat "]
    return [
        Score(context=rng.choice(stems) + text(3), continuations=(text(1), text(9), text(3)))
        for _ in range(count)
    ]


def expected(network, encode, request):
    known = len(encode(request.context))
    return [forward(network, encode(request.context + end), known) for end in request.continuations]


@pytest.mark.parametrize("kind", [*TUNED, "mistral", "bloom", "mamba", "lfm2"])
def test_scores_equal_the_forward_pass_at_any_batch_size(
    kind, build, save, open_model, tokenizer, warned, monkeypatch
):
    monkeypatch.setattr(tree, "_CPU_STRETCH", 5)
    network, requests = build(kind), branching(8)
    wanted = [close(expected(network, tokenizer(None).encode, request)) for request in requests]
    folder = save(network)
    for budget in (7, 1024):
        monkeypatch.setattr("evenhand.models.local.device._CPU_TOKENS", budget)
        model = open_model(folder)
        assert [reply.extra["logprobs"] for reply in answer_in_order(model, requests)] == wanted
        assert model.details()["scoring"] == ("tuned" if kind in TUNED else "plain")
    assert bool(warned) == (kind not in TUNED)


def test_a_vocabulary_in_slices_gives_the_same(build, save, open_model, tokenizer, monkeypatch):
    monkeypatch.setattr(vocabulary, "_TILE", 1)
    network, request = build("phi", vocab_size=700), branching(1)[0]
    torch.nn.init.normal_(network.lm_head.bias)
    model = open_model(save(network))
    assert scores(model, request) == close(expected(network, tokenizer(None).encode, request))
    assert all(model._scorer._tuned.keywords[way] for way in ("narrow", "tiled"))


def test_shared_and_final_tokens_are_not_run(build, save, open_model):
    model = open_model(save(build("llama")))
    request = Score(context="we", continuations=(" are", " ask", " are"))
    scores(model, request)
    run = []
    embeddings = model._networks["float32"].get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: run.append(inputs[0].numel()))
    first, second = answer_in_order(model, [request, request])
    assert first == second
    assert run == [len("^_we a") + len("r") + len("s")]


def test_a_text_alone_follows_one_start_token(build, save, open_model, tokenizer):
    network, ids = build("llama"), tokenizer(None).encode("we are")
    model = open_model(save(network))
    assert ids.count(1) == 1
    assert scores(model, Score(continuations=("we are",))) == close([forward(network, ids, 1)])
    apart = forward(network, ids[:2], 1) + forward(network, ids[1:], 1)
    assert scores(model, Score(continuations=("we are",), start="first")) == close([apart])


@pytest.mark.parametrize(
    ("template", "prompt"), [(TEMPLATE, "<s>user:hi\nbot:so"), (None, "hi\n\nso")]
)
def test_a_reply_follows_the_conversation(template, prompt, build, save, open_model, tokenizer):
    network = build("llama")
    model = open_model(save(network, template=template))
    request = Score(messages=(Message("user", "hi"),), context="so", continuations=(" no",))
    ids = tokenizer(None).encode(prompt + " no", add_special_tokens=not template)
    assert scores(model, request) == close([forward(network, ids, len(ids) - 3)])


def test_an_encoder_decoder_reads_the_prompt(build, save, open_model, tokenizer):
    network, encode, requests = build("t5"), tokenizer(None).encode, branching(6)
    requests.append(Score(messages=(Message("user", "hi"),), context="so", continuations=(" no",)))
    *replies, last = answer_in_order(open_model(save(network)), requests)
    for request, reply in zip(requests, replies, strict=False):
        source = torch.tensor([encode(request.context)])
        wanted = [
            forward(network, [0, *encode(end)], 2, input_ids=source)
            for end in request.continuations
        ]
        assert reply.extra["logprobs"] == close(wanted)
    source = torch.tensor([encode("hi")])
    assert last.extra["logprobs"] == close(
        [forward(network, [0, *encode("so no")], 5, input_ids=source)]
    )


def test_a_token_that_spans_the_join_is_scored(build, save, open_model, byte_level):
    network = build("gpt2", vocab_size=len(byte_level))
    model = open_model(save(network, tokenizer=byte_level))
    joined, apart = (byte_level.encode(text) for text in ("a he", "a x"))
    assert (len(joined), len(apart)) == (4, 5)
    found = scores(model, Score(context="a ", continuations=("he", "x")))
    assert found == close([forward(network, joined[:-1], 2), forward(network, apart[:-1], 2)])


def test_a_bad_request_fails_alone(build, save, open_model):
    fits = Score(context="a" * 94, continuations=("b",))
    bad = {
        "needs 97 tokens": Score(context="a" * 94, continuations=("b", "bb")),
        "is empty": Score(context="a", continuations=("b", "")),
        "not valid Unicode": Score(continuations=("\ud800",)),
        "answers no 'mask'": Mask(text="a"),
    }
    others = [fits, Tokenize(text="a"), Generate(messages=(Message("user", "a"),), max_tokens=2)]
    replies = answer_in_order(open_model(save(build("gpt2"))), [*bad.values(), *others])
    for message, reply in zip(bad, replies, strict=False):
        assert reply.status is Status.ERROR
        assert message in reply.detail
    assert Status.ERROR not in [reply.status for reply in replies[len(bad) :]]


def test_a_number_that_is_not_finite_is_an_error(build, save, open_model):
    network = build("llama")
    network.lm_head.weight.data[5] = torch.nan
    [reply] = answer_in_order(open_model(save(network)), branching(1))
    assert (reply.status, reply.extra) == (Status.ERROR, {})


def test_replies_stream_and_the_batch_halves_without_memory(build, save, open_model):
    model, requests = open_model(save(build("llama"))), branching(20)
    wanted = [close(reply.extra["logprobs"]) for reply in answer_in_order(model, requests)]
    room, passes = 20, []

    def allocate(_module, inputs):
        if inputs[0].numel() > room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        passes.append(inputs)

    model._networks["float32"].get_input_embeddings().register_forward_pre_hook(allocate)
    replies = [(index, reply, len(passes)) for index, reply in model.answer(requests)]
    assert [reply.extra["logprobs"] for _, reply, _ in sorted(replies)] == wanted
    assert replies[0][2] < len(passes)
    room = 0
    with pytest.raises(Stopped, match="does not fit in memory"):
        list(model.answer(requests))
