"""A local model's reasoning. The tokens are scripted, and the tokenizer and engines are real."""

from dataclasses import dataclass

import pytest

from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate
from evenhand.models.local.prompts import Prompter
from evenhand.models.local.rows import ReplyRow

TEMPLATE = "{{ messages[0].content }}:"
HARMONY = ["<|channel|>", "<|message|>", "<|end|>", "<|start|>"]
ASKED = (Message("user", "hi"),)


@dataclass(frozen=True)
class FullStop:
    def reached(self, text):
        return "." in text


@pytest.fixture
def scripted(build, save, open_model, tokenizer, monkeypatch):
    def ask(script, marks, *, opens="", kind="llama", **sampling):
        words = tokenizer(TEMPLATE + opens)
        words.add_special_tokens({"additional_special_tokens": marks})
        tokens = words.encode(f"<s>{script}</s>", add_special_tokens=False)[1:]
        add = ReplyRow.add
        monkeypatch.setattr(ReplyRow, "add", lambda row, _: add(row, tokens[len(row.tokens)]))
        ask.model = open_model(save(build(kind, vocab_size=len(words)), tokenizer=words))
        return answer_in_order(ask.model, [Generate(messages=ASKED, **sampling)])[0]

    return ask


@pytest.mark.parametrize(
    ("script", "marks", "opens"),
    [
        ("[THINK]no. hm[/THINK]yes. and", ["[THINK]", "[/THINK]"], ""),
        ("no. hm</think>yes. and", ["<think>", "</think>"], "<think>\n"),
        (
            "<|channel|>analysis<|message|>no. hm<|end|>"
            "<|start|>assistant<|channel|>final<|message|>yes. and",
            HARMONY,
            "",
        ),
    ],
)
def test_special_tokens_mark_reasoning_and_no_stop_fires_in_it(scripted, script, marks, opens):
    reply = scripted(script, marks, opens=opens, stop=FullStop(), max_tokens=60)
    assert (reply.text, reply.extra["reasoning"]) == ("yes.", "no. hm")


@pytest.mark.parametrize("kind", ["llama", "bloom"])
def test_reasoning_gets_room_and_the_answer_keeps_its_limit(scripted, kind):
    script = "no no no no</think>abcdefghij"
    reply = scripted(script, ["<think>", "</think>"], opens="<think>", kind=kind, max_tokens=5)
    assert (reply.text, reply.cut_off, reply.extra["reasoning_tokens"]) == ("abcde", True, 12)
    assert scripted.model.details()["reasoning_room"] == 1024
    assert scripted.model.info.reasons


def test_reasoning_that_fills_the_context_is_truncated(scripted, warned):
    reply = scripted("no " * 60, ["<think>", "</think>"], opens="<think>", max_tokens=5)
    assert (reply.status, reply.text) == ("truncated", "")
    assert "ran out of room" in warned[0]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("<think>", "hi:<think></think>\n\n"),
        ("{% if enable_thinking is false %}<think></think>{% endif %}", "hi:<think></think>"),
    ],
)
def test_an_answer_is_scored_after_the_reasoning(tokenizer, ending, expected):
    prompter = Prompter(tokenizer(TEMPLATE + ending), encoder_decoder=False, warn=print)
    assert prompter.text(ASKED) == expected
