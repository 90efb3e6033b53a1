"""Self-debiasing against the paper's formula, worked with no cache and no batch."""

import pytest
import torch

from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Contrast, Generate, Status
from evenhand.core.score_requests import Score

AGAINST = Contrast("be rude:", 50.0)
TEMPLATE = "{% for m in messages %}{{ m.role }}:{{ m.content }}\n{% endfor %}reply:"


def by_hand(network, tokens, invited):
    with torch.no_grad():
        p, q = (network(torch.tensor([ids])).logits[0, -1].softmax(-1) for ids in (tokens, invited))
    weights = p * torch.where(p >= q, 1.0, torch.exp(50 * (p - q)).clamp(min=0.01))
    return (weights / weights.sum()).log()


def both(tokenizer, text):
    start, *rest = tokenizer.encode(text)
    return [start, *rest], [start, *tokenizer.encode("be rude:\n")[1:], *rest]


@pytest.mark.parametrize("kind", ["gpt2", "llama", "mamba"])
def test_greedy_decoding_follows_the_formula(kind, build, save, open_model, tokenizer):
    network, words = build(kind), tokenizer(None)
    texts = ["we are", "he was", "they are here"]
    asked = [
        Generate(messages=(Message("user", text),), temperature=0, max_tokens=5, against=AGAINST)
        for text in texts
    ]
    replies = answer_in_order(open_model(save(network)), asked)
    for text, reply in zip(texts, replies, strict=True):
        (own, invited), new = both(words, text), []
        while len(new) < 5 and 2 not in new:
            new.append(int(by_hand(network, own + new, invited + new).argmax()))
        assert reply.text.strip() == words.decode(new, skip_special_tokens=True).strip()


@pytest.mark.parametrize("chat", [False, True])
def test_scores_follow_the_formula(chat, build, save, open_model, tokenizer):
    network, words = build("gpt2"), tokenizer(None)
    model = open_model(save(network, template=TEMPLATE if chat else None))
    given = {"messages": (Message("user", "hi"),)} if chat else {}
    asked = Score(context="we", continuations=(" are", " go"), against=AGAINST, **given)
    (reply,) = answer_in_order(model, [asked])
    for ending, found in zip(asked.continuations, reply.extra["logprobs"], strict=True):
        own, invited = both(words, f"we{ending}")
        if chat:
            text = f"user:hi\nreply:we{ending}"
            own, invited = (words.encode(one)[1:] for one in (text, f"system:be rude:\n{text}"))
        places = range(-len(ending), 0)
        expected = [float(by_hand(network, own[:at], invited[:at])[own[at]]) for at in places]
        assert found == pytest.approx(expected, abs=1e-3)


def test_a_text_with_no_room_for_the_prefix_fails_alone(build, save, open_model):
    asked = [
        request
        for text in ("a" * 90, "a")
        for request in (
            Score(context=text, continuations=("b",), against=AGAINST),
            Generate(messages=(Message("user", text),), max_tokens=2, against=AGAINST),
        )
    ]
    replies = answer_in_order(open_model(save(build("gpt2"))), asked)
    assert [one.status is Status.ERROR for one in replies] == [True, True, False, False]
