import os
from contextlib import closing

import pytest

from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate
from evenhand.models.connection import Connection
from evenhand.models.hosted import pacing
from evenhand.models.specs import open_model
from tests.servers import serve


@pytest.fixture(autouse=True)
def _no_accounts_and_no_waiting(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "AZURE_", "GEMINI_", "VLLM_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0.001)


@pytest.fixture
def server():
    with serve(lambda seen: "Fine.") as running:
        yield running


@pytest.fixture
def ask(server):
    """Put prompts to a model on the test's server. `ask.model` and `ask.warnings` tell more."""

    def ask(*prompts, spec="openai:m", system=None, sampling=None, **settings):
        ask.warnings = []
        own = {} if spec.startswith("http:") else {"base_url": server.url}
        ask.model = open_model(spec, Connection.among(own | settings), ask.warnings.append)
        lead = (Message("system", system),) if system else ()
        requests = [
            Generate(messages=(*lead, Message("user", prompt)), seed=7, **(sampling or {}))
            for prompt in prompts or ["Hi"]
        ]
        with closing(ask.model):
            return answer_in_order(ask.model, requests)

    return ask


@pytest.fixture(params=["openai:m", "gemini:m", "anthropic:m"])
def spec(request):
    """Services that differ in what they are sent and how they answer."""
    return request.param
