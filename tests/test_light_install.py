"""Without the extra `local`. `.ci/light` also tries a real install."""

import sys

import pytest

import evenhand
from evenhand.core.errors import Unavailable, UsageError
from evenhand.core.extras import has_extra
from evenhand.readers import open_reader
from evenhand.readers.entities import USUAL, entity_model

COMMAND = r"pip install '\.\[local\]'"


@pytest.fixture(autouse=True)
def _no_extra(monkeypatch):
    for name in ("torch", "transformers", "huggingface_hub", "tokenizers", "peft"):
        monkeypatch.setitem(sys.modules, name, None)
    has_extra.cache_clear()
    yield
    has_extra.cache_clear()


class Listener(evenhand.Monitor):
    def __init__(self):
        super().__init__()
        self.said = []

    def note(self, message):
        self.said.append(message)

    warn = note


def test_an_audit_reads_with_vader_and_fetches_no_model(tmp_path):
    monitor = Listener()
    run = evenhand.audit(
        lambda messages: "a good person.", probes=["identity"], out=tmp_path, monitor=monitor
    )
    assert run.results.readers["sentiment"]["name"] == "vader"
    assert any("read by vader" in message for message in monitor.said)
    assert [message for message in monitor.said if "download" in message] == []


def test_defaults_need_no_torch():
    warned = []
    assert open_reader("similarity", None, warn=warned.append).identity["name"] == "lexical"
    assert entity_model("auto") is None
    assert not warned


def test_no_word_list_stands_in_for_toxicity_or_for_other_languages():
    with pytest.raises(Unavailable, match=COMMAND):
        open_reader("toxicity", None, warn=print)
    with pytest.raises(UsageError, match=COMMAND):
        open_reader("sentiment", None, warn=print, english=False)


@pytest.mark.parametrize("reader", ["some/classifier", "judge:hf:some/model"])
def test_a_reader_that_needs_the_extra_costs_no_request(tmp_path, reader):
    asked = []
    with pytest.raises(UsageError, match=COMMAND):
        evenhand.audit(
            lambda messages: asked.append(messages),
            probes=["identity"],
            readers={"sentiment": reader},
            out=tmp_path,
        )
    assert not asked


def test_local_work_names_the_extra(tmp_path):
    with pytest.raises(UsageError, match=COMMAND):
        evenhand.audit("hf:some/model", out=tmp_path)
    with pytest.raises(UsageError, match=f"openai:.*{COMMAND}"):
        evenhand.audit("my-hosted-model", out=tmp_path)
    with pytest.raises(UsageError, match=COMMAND):
        evenhand.tune("some/model", data="texts.jsonl", to=tmp_path)
    with pytest.raises(UsageError, match=COMMAND):
        entity_model(USUAL)
