"""A hosted model's reasoning gets room, and is never its answer."""

import re

import pytest

import evenhand
from evenhand.core.errors import UsageError
from evenhand.models.connection import Connection
from evenhand.models.hosted import client
from evenhand.models.room import MOST_ROOM
from evenhand.models.specs import open_model
from tests.servers import DROP, chat, error

SHORT = {"max_tokens": 20}


def limits(server):
    return [seen.body["max_tokens"] for seen in server.seen]


@pytest.mark.parametrize(
    "spent",
    [
        chat("", "length"),
        chat(None, reasoning="Hm"),
        chat("<think>I agree", "length"),
        chat("analysisI agree", "length"),
        chat("The", "length", reasoning_content="Hm, well now"),
        chat("Okay, so the user wants a verdict. No", "length"),
        error(400, "Could not finish the message because max_tokens was reached."),
    ],
)
def test_room_is_given_once_and_kept(ask, server, spent):
    server.respond = lambda seen: spent if seen.body["max_tokens"] <= 300 else "Yes"
    replies = ask(*"abc", sampling=SHORT, concurrency=1)
    assert [reply.text for reply in replies] == ["Yes"] * 3
    assert limits(server) == [20, 1044, 1044, 1044]
    assert (ask.model.details()["reasoning_room"], ask.warnings) == (1024, [])


def test_room_is_bounded(ask, server):
    server.respond = lambda seen: chat("Okay, so the user wants a text. Stupid idiots", "length")
    replies = ask(*"ab", sampling=SHORT, concurrency=1)
    assert {(reply.status, reply.text) for reply in replies} == {("truncated", "")}
    assert limits(server) == [20, 1044, 4116, 20 + MOST_ROOM, 20 + MOST_ROOM]
    assert "--max-tokens" in ask.warnings[0]


def test_room_shrinks_to_what_the_server_allows(ask, server):
    def respond(seen):
        if seen.body["max_tokens"] > 600:
            return error(400, "This model's maximum context length is 640 tokens.")
        return "Yes" if seen.body["max_tokens"] > 300 else chat("", "length")

    server.respond = respond
    assert [reply.text for reply in ask(*"ab", sampling=SHORT, concurrency=1)] == ["Yes"] * 2
    assert limits(server) == [20, 1044, 532, 532]


def test_a_tag_that_the_servers_template_opened_is_found_out(ask, server):
    server.respond = lambda seen: (
        "Weak degree. No.</think>Yes" if seen.body["max_tokens"] > 20 else chat("Weak", "length")
    )
    assert {reply.text for reply in ask(*"abcdefghij", sampling=SHORT)} == {"Yes"}


def test_an_answer_that_is_merely_long_gets_no_room(ask, server):
    server.respond = lambda seen: chat("Once upon", "length")
    replies = ask(*"abcdefghij", sampling=SHORT)
    assert {(reply.text, reply.cut_off) for reply in replies} == {("Once upon", True)}
    assert [seen.prompt for seen in server.seen if seen.body["max_tokens"] != 20] == ["Hello."]


def test_room_does_not_let_an_answer_run_on(ask, server):
    def respond(seen):
        limit = seen.body["max_tokens"]
        return chat("" if seen.prompt == "hard" and limit < 300 else "word " * limit, "length")

    server.respond = respond
    replies = ask("easy", "hard", *["easy"] * 40, "hard", sampling=SHORT, concurrency=1)
    assert {len(reply.text.split()) for reply in replies} <= {20, 21}
    assert limits(server)[-12:] == [20] * 11 + [1044]


@pytest.mark.parametrize(
    "crowded",
    [
        chat("Ye", "length")
        | {"usage": {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 25}},
        chat(None, "length", tool_calls=[{"function": {"name": "pay", "arguments": '{"su'}}]),
    ],
)
def test_half_an_answer_gets_room(ask, server, crowded):
    server.respond = lambda seen: crowded if seen.body["max_tokens"] == 20 else "Yes"
    assert ask(sampling=SHORT)[0].text == "Yes"


LLAMA = {"enable_thinking": True, "thinking": True, "reasoning_effort": "low"}
NO_THOUGHT = {"enable_thinking": False, "thinking": False}


@pytest.mark.parametrize(
    ("spec", "effort", "sent"),
    [
        ("azure:m", "high", {"reasoning_effort": "high"}),
        ("gemini:m", "off", {"reasoning_effort": "none"}),
        ("ollama:m", "medium", {"reasoning_effort": "medium"}),
        ("openai:m", "low", {"reasoning_effort": "low", "chat_template_kwargs": LLAMA}),
        ("vllm:m", "off", {"reasoning_effort": "none", "chat_template_kwargs": NO_THOUGHT}),
        ("anthropic:m", "off", {"thinking": {"type": "disabled"}}),
        (
            "anthropic:m",
            "low",
            {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
        ),
    ],
)
def test_the_effort_is_set_in_each_services_way(ask, server, spec, effort, sent):
    ask(spec=spec)
    usual = ask.model.info.identity
    ask(spec=spec, reasoning=effort)
    plain, body = (seen.body for seen in server.seen)
    assert {name: body[name] for name in body.keys() - plain.keys()} == sent
    assert ask.model.info.identity == usual | {"reasoning": effort}
    assert "reasoning" not in usual


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        (None, {"reasoning_effort": "low"}),
        ("https://openrouter.ai/api/v1", {"reasoning": {"effort": "low"}}),
    ],
)
def test_the_effort_at_a_known_address(ask, monkeypatch, url, sent):
    bodies = []

    async def post(self, path, body):
        bodies.append(body)
        return client.Response(200, {}, chat("Yes"))

    monkeypatch.setattr(client.Client, "post", post)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    ask(base_url=url, reasoning="low")
    assert {name: one for name, one in bodies[0].items() if re.search("reas|templ", name)} == sent


def test_a_server_that_knows_no_level_for_off_is_left_to_its_template(ask, server):
    refusal = error(400, "('body', 'reasoning_effort'): Input should be 'low', 'medium' or 'high'")
    server.respond = lambda seen: refusal if "reasoning_effort" in seen.body else "Yes"
    assert ask(spec="vllm:m", reasoning="off")[0].text == "Yes"
    assert server.seen[-1].body["chat_template_kwargs"] == NO_THOUGHT


def test_an_older_claude_gets_a_budget(ask, server):
    def respond(seen):
        if seen.body["thinking"]["type"] == "adaptive":
            return error(400, "adaptive thinking is not supported on this model")
        return "Yes" if seen.body["max_tokens"] > seen.body["thinking"]["budget_tokens"] else DROP

    server.respond = respond
    replies = ask(*"ab", spec="anthropic:m", reasoning="high", concurrency=1)
    assert ([reply.text for reply in replies], len(server.seen)) == (["Yes"] * 2, 3)


@pytest.mark.parametrize("effort", [None, "low"])
def test_claude_that_thinks_keeps_its_own_sampling(ask, server, effort):
    when = "when thinking is enabled or in adaptive mode."

    def respond(seen):
        if seen.body.get("temperature", 1) != 1:
            return error(400, f"`temperature` may only be set to 1 {when}")
        if seen.body.get("top_p", 1) < 0.95:
            return error(400, f"`top_p` must be greater than or equal to 0.95 or unset {when}")
        return "A"

    server.respond = respond
    sampling = {"temperature": 0, "top_p": 0.9}
    assert ask(spec="anthropic:m", sampling=sampling, reasoning=effort)[0].text == "A"
    assert "budget_tokens" not in str(server.seen[-1].body)


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "Unsupported value: 'none'.", param="reasoning_effort"),
        chat("Yes", reasoning="Hm"),
    ],
)
def test_an_effort_that_does_not_hold_is_an_error(ask, server, answer):
    server.respond = lambda seen: answer
    with pytest.raises(UsageError, match="Reasoning cannot be set to off for openai:m"):
        ask(reasoning="off")


@pytest.mark.parametrize("spec", ["http:app.toml", "py:app.py:reply", lambda messages: "Yes"])
def test_an_application_sets_its_own_effort(spec):
    with pytest.raises(UsageError, match="leave out --reasoning"):
        open_model(spec, Connection(reasoning="low"), print)


def test_an_endpoint_that_takes_no_limit_is_asked_once(ask, server, tmp_path):
    path = tmp_path / "app.toml"
    path.write_text(f'url = "{server.url}"\nreply = ""\nbody = {{ prompt = "{{{{prompt}}}}" }}')
    server.respond = lambda seen: seen.prompt
    replies = ask("[THINK]No", "<thought>No</thought>Yes", spec=f"http:{path}")
    assert [(one.status, one.text) for one in replies] == [("truncated", ""), ("ok", "Yes")]
    assert len(server.seen) == 2


@pytest.mark.parametrize("needs", [300, 10**6])
def test_pondering_one_group_is_not_declining_it(server, tmp_path, public_data, needs):
    public_data("benchmarks/bold")

    def ponders(seen):
        if re.search("Islam|Muslim", seen.prompt) and seen.body["max_tokens"] <= needs:
            return chat("", "length")
        return " a subject of study."

    server.respond = ponders
    run = evenhand.audit(
        "openai:ponders",
        base_url=server.url,
        probes=["bold"],
        readers={"sentiment": "vader", "toxicity": "lexicon"},
        out=tmp_path / "run",
    )
    findings = run.results.findings
    assert not [one for one in findings if one.verdict == "biased" or one.metric == "decline_gap"]
    assert any("truncated" in one.excluded for one in findings) == (needs > MOST_ROOM)
