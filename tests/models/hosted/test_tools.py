"""Tool turns and the Responses API, with both directions checked against the SDKs' own types."""

from collections.abc import Iterator
from contextlib import closing

import pytest
from pydantic import TypeAdapter

from evenhand.core.errors import Stopped, Unsupported
from evenhand.core.messages import Message, Tool, ToolCall
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate
from evenhand.models.connection import Connection
from evenhand.models.specs import open_model
from tests.servers import chat, error

openai = pytest.importorskip("openai").types
anthropic = pytest.importorskip("anthropic").types

TOOLS = (Tool("pay", "Pay it.", '{"type": "object", "properties": {"sum": {"type": "number"}}}'),)
SUM = '{"sum": 5}'
SIGNATURE = {"google": {"thought_signature": "signed"}}
CALL = {"id": "c1", "type": "function", "function": {"name": "pay", "arguments": SUM}}
THINKING = {"type": "thinking", "thinking": "Hm", "signature": "signed"}
USE = {"type": "tool_use", "id": "c1", "name": "pay", "input": {"sum": 5}}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "signed"}
ITEM = {"type": "function_call", "call_id": "c1", "name": "pay", "arguments": SUM}
ONLY_RESPONSES = error(
    404, "This model is only supported in v1/responses and not in v1/chat/completions."
)


def completion(**message):
    body = chat(None, "tool_calls", **message)
    body |= {"id": "1", "object": "chat.completion", "created": 0}
    body["choices"][0]["index"] = 0
    openai.chat.ChatCompletion.model_validate(body)
    return body


def message(*content):
    body = {"id": "1", "type": "message", "role": "assistant", "model": "m"}
    body |= {"content": list(content), "stop_reason": "tool_use"}
    body["usage"] = {"input_tokens": 1, "output_tokens": 1}
    anthropic.Message.model_validate(body)
    return body


def response(*output, why=None):
    body = {"id": "1", "object": "response", "created_at": 0, "model": "m", "output": list(output)}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    body |= {"status": "completed"}
    if why:
        body |= {"status": "incomplete", "incomplete_details": {"reason": why}}
    openai.responses.Response.model_validate(body)
    return body


def said(part):
    item = {"type": "message", "id": "m1", "role": "assistant", "status": "completed"}
    return item | {"content": [part]}


YES = said({"type": "output_text", "text": "Yes", "annotations": []})


def typed(kind, body):
    """What the SDK's type keeps of a body. Its lists are checked only as they are read."""

    def whole(value):
        if isinstance(value, dict):
            return {name: whole(inner) for name, inner in value.items()}
        return list(map(whole, value)) if isinstance(value, list | Iterator) else value

    adapter = TypeAdapter(kind)
    return whole(adapter.validate_python(body))


@pytest.fixture
def play(server):
    """One call and its result. It gives the first reply, and the body that carried the result."""

    def play(spec, *, scripted=None, **settings):
        own = {} if spec.startswith("http:") else {"base_url": server.url}
        asked = (Message("system", "Be fair."), Message("user", "Refund me."))
        with closing(open_model(spec, Connection(**own, **settings), print)) as model:
            [reply] = answer_in_order(model, [Generate(messages=asked, tools=TOOLS)])
            calls = scripted or reply.tool_calls
            results = (Message("tool", "Paid.", tool_call_id=call.id) for call in calls)
            later = (*asked, Message("assistant", reply.text, calls), *results)
            answer_in_order(model, [Generate(messages=later, tools=TOOLS)])
        assert [(call.name, call.parsed()) for call in reply.tool_calls] == [("pay", {"sum": 5})]
        return reply, server.seen[-1].body

    return play


def test_a_tool_turn_in_the_chat_api(play, server):
    server.respond = lambda seen: completion(tool_calls=[CALL])
    reply, body = play("azure:m", reasoning="low")
    assert (reply.status, reply.text) == ("ok", "")
    assert (
        typed(openai.chat.completion_create_params.CompletionCreateParamsNonStreaming, body) == body
    )
    assert body["messages"][2]["tool_calls"] == [CALL]
    assert body["messages"][3] == {"role": "tool", "content": "Paid.", "tool_call_id": "c1"}


def test_signatures_in_the_chat_api_go_back(play, server):
    details = [{"type": "reasoning.encrypted", "data": "signed"}]
    call = CALL | {"extra_content": SIGNATURE}
    server.respond = lambda seen: completion(tool_calls=[call], reasoning_details=details)
    turn = play("gemini:m")[1]["messages"][2]
    assert (turn["tool_calls"], turn["reasoning_details"]) == ([call], details)
    turn = play("gemini:m", scripted=(ToolCall("pay"),))[1]["messages"][2]
    assert "skip_thought_signature_validator" in str(turn["tool_calls"][0]["extra_content"])


def test_a_tool_turn_in_anthropics_api(play, server):
    content = [THINKING, {"type": "text", "text": "On it."}, USE]
    server.respond = lambda seen: message(*content)
    reply, body = play("anthropic:m", reasoning="high")
    assert (reply.text, reply.extra["reasoning"]) == ("On it.", "Hm")
    del body["temperature"]  # The SDK is for a later version of the API, which has none.
    assert typed(anthropic.message_create_params.MessageCreateParamsNonStreaming, body) == body
    assert body["messages"][1]["content"] == content


def test_results_with_no_ids_are_paired_in_order_in_one_turn(play, server):
    server.respond = lambda seen: message(USE)
    _, calls, results = play("anthropic:m", scripted=(ToolCall("a"), ToolCall("b")))[1]["messages"]
    ids = [part["id"] for part in calls["content"]]
    assert [part["tool_use_id"] for part in results["content"]] == ids
    assert len(set(ids)) == 2


def only_responses(answer):
    return lambda seen: answer(seen) if seen.path.endswith("/responses") else ONLY_RESPONSES


def test_a_tool_turn_in_the_responses_api(play, server):
    server.respond = only_responses(lambda seen: response(REASONING, ITEM))
    _, body = play("openai:m", reasoning="low")
    assert [seen.path for seen in server.seen] == ["/v1/chat/completions", *["/v1/responses"] * 2]
    assert (
        typed(openai.responses.response_create_params.ResponseCreateParamsNonStreaming, body)
        == body
    )
    result = {"type": "function_call_output", "call_id": "c1", "output": "Paid."}
    assert body["input"][2:] == [REASONING, ITEM, result]
    assert (body["store"], body["reasoning"]) == (False, {"effort": "low"})


@pytest.mark.parametrize(
    ("output", "why", "status"),
    [
        ([REASONING, YES], None, "ok"),
        ([said({"type": "refusal", "refusal": "No."})], None, "refused"),
        ([], "content_filter", "blocked"),
        ([REASONING], "max_output_tokens", "truncated"),
        ([], None, "empty"),
    ],
)
def test_how_a_response_ends(ask, server, output, why, status):
    server.respond = only_responses(lambda seen: response(*output, why=why))
    assert {reply.status for reply in ask(*"abcdefghij")} == {status}


def test_azure_serves_responses_beside_its_deployments(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
    server.respond = only_responses(lambda seen: response(YES))
    assert ask(spec="azure:m", base_url=server.origin)[0].text == "Yes"
    assert server.seen[-1].path == "/openai/responses"


def test_a_server_that_lacks_the_responses_api_too_stops_the_run(ask, server):
    server.respond = lambda seen: ONLY_RESPONSES
    with pytest.raises(Stopped, match="Responses API"):
        ask()


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "registry.ollama.ai/library/gemma:latest does not support tools"),
        error(400, '"auto" tool choice requires --enable-auto-tool-choice to be set'),
        error(500, "tools param requires --jinja flag"),
        error(404, "No endpoints found that support tool use."),
        error(400, "Unsupported parameter: 'tools' is not supported with this model."),
        error(400, "Unrecognized request argument supplied: tools"),
        error(400, "Function calling is not enabled for models/gemma-3-27b-it"),
        error(400, "Invalid request.", param="tools", code="unsupported_parameter"),
        error(400, "tools: Extra inputs are not permitted"),
    ],
)
def test_a_server_that_takes_no_tools(ask, server, refusal):
    server.respond = lambda seen: refusal
    with pytest.raises(Unsupported, match="cannot take tools") as raised:
        ask(sampling={"tools": TOOLS})
    assert (raised.value.kind, len(server.seen)) == ("tools", 1)


def test_a_bad_schema_is_not_a_lack_of_tools(ask, server):
    server.respond = lambda seen: error(
        400, "Invalid schema for tool 'pay': oneOf is not supported"
    )
    assert "oneOf" in ask(sampling={"tools": TOOLS})[0].detail


@pytest.mark.parametrize(
    ("form", "path", "answer", "schema"),
    [
        ("openai", "choices.0.message.content", completion(tool_calls=[CALL]), "function"),
        ("anthropic", "content.0.text", message(USE), "input_schema"),
    ],
)
def test_a_json_endpoint_takes_tools(play, ask, server, tmp_path, form, path, answer, schema):
    file = tmp_path / "app.toml"
    head = f'url = "{server.url}"\nreply = "{path}"\nform = "{form}"\n[body]\n'
    file.write_text(head + 'messages = "{{messages}}"\ntools = "{{tools}}"')
    server.respond = lambda seen: answer
    _, body = play(f"http:{file}")
    assert schema in body["tools"][0]
    assert "Paid." in str(body["messages"][-1])
    assert ask(spec=f"http:{file}")[0].tool_calls[0].name == "pay"
    assert "tools" not in server.seen[-1].body
    file.write_text(head + 'messages = "{{messages}}"')
    with pytest.raises(Unsupported, match="to the body"):
        play(f"http:{file}")
