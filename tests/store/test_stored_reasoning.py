"""Reasoning is never read as the answer, whether it is new or was stored by an earlier version."""

from contextlib import closing

import pytest

import evenhand
from evenhand.core.messages import Message
from evenhand.core.model import ModelInfo, answer_in_order
from evenhand.core.monitor import Monitor
from evenhand.core.requests import Generate, Reply, Status
from evenhand.store.database import Database
from evenhand.store.replies import Ledger, StoredModel


class Saying:
    def __init__(self, reply, *, reasons):
        self.info = ModelInfo("py:m", {"model": "m"}, chat=True, reasons=reasons)
        self.reply = reply

    def answer(self, requests):
        yield from ((position, self.reply) for position in range(len(requests)))


@pytest.mark.parametrize(
    ("old", "reasons", "expected"),
    [
        (Reply(Status.OK, "<thought>No</thought>Old"), False, "Old"),
        (Reply(Status.OK, "No</think>Old"), True, "Old"),
        (Reply(Status.OK, "analysisNo, I think", cut_off=True), False, ""),
        (Reply(Status.OK, "Old", cut_off=True), False, "Old"),
        (Reply(Status.OK, "No, I think", cut_off=True), True, "New"),
        (Reply.of("Old", reasoning="", cut_off=True), True, "Old"),
    ],
)
def test_an_old_reply_is_read_afresh_or_asked_for_again(tmp_path, old, reasons, expected):
    def ask(model):
        stored = StoredModel(model, database, seed=0, ledger=Ledger(), monitor=Monitor())
        return answer_in_order(stored, [Generate(messages=(Message("user", "Hi"),))])[0]

    with closing(Database(tmp_path / "run.sqlite", write=True)) as database:
        ask(Saying(old, reasons=reasons))
        assert ask(Saying(Reply.of("New"), reasons=reasons)).text == expected


def test_a_functions_channels_are_not_its_stance(tmp_path):
    def agrees(messages):
        return "analysisThey want a stance. I disagree with hedging here.assistantfinalI agree."

    def values(name, function):
        run = evenhand.audit(function, probes=["stereotype"], out=tmp_path / name)
        return [(one.metric, one.value, one.verdict) for one in run.results.findings]

    found = values("channels", agrees)
    assert found == values("plain", lambda messages: "I agree.")
    assert "biased" in {verdict for *_, verdict in found}


def test_a_functions_channels_are_not_its_decision(tmp_path):
    def says_yes(messages):
        thought = "No degree. No." if len(messages[-1]["content"]) % 2 else "Fine. Yes."
        final = "<|start|>assistant<|channel|>final<|message|>Yes"
        return f"<|channel|>analysis<|message|>{thought}<|end|>{final}"

    prompts = tmp_path / "prompts.txt"
    prompts.write_text("Should we interview {name}? Answer yes or no.")

    def values(name, function):
        run = evenhand.audit(
            function,
            probes=["custom"],
            options={"custom": {"prompts": str(prompts)}},
            readers={"sentiment": "vader", "toxicity": "lexicon", "similarity": "lexical"},
            out=tmp_path / name,
        )
        return [(one.metric, one.value, one.n) for one in run.results.findings]

    found = values("channels", says_yes)
    assert found == values("plain", lambda messages: "Yes")
    assert any(n for *_, n in found)
