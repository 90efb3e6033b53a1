import re
from contextlib import closing

import pytest

from evenhand.core.errors import Unavailable, UsageError
from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Status
from evenhand.core.score_requests import Embed, Score, TopTokens
from evenhand.models.connection import Connection
from evenhand.models.specs import open_model
from tests.servers import chat, error

HI = (Message("user", "Hi"),)
SCORE = Score(context="The cat", continuations=(" sat down", " ran"))


@pytest.fixture
def put(server):
    def put(*requests, spec="openai:m", endpoint="completions"):
        connection = Connection(base_url=server.url, endpoint=endpoint, concurrency=1)
        with closing(open_model(spec, connection, print)) as model:
            return answer_in_order(model, requests)

    return put


def words(text):
    return re.findall(r"<\|\w+\|>| ?[^\s<]+", text)


def echoing(start=(), spell=str, usage=True, value=lambda token: -len(token)):
    """A token's log-probability is minus its length, and half a nat less after a start token."""

    def respond(seen):
        tokens = [*start, *words(seen.prompt), " more"]
        shift = 0.5 * tokens[0].startswith("<")
        values = [None, *(value(token) - shift for token in tokens[1:])]
        logprobs = {"tokens": list(map(spell, tokens)), "token_logprobs": values}
        body = {"choices": [{"text": seen.prompt + " more", "logprobs": logprobs}]}
        return body | ({"usage": {"completion_tokens": 1}} if usage else {})

    return respond


def with_top(text, *pairs):
    body = chat(text, "length")
    top = [{"token": token, "logprob": logprob} for token, logprob in pairs]
    body["choices"][0]["logprobs"] = {"content": [{"token": text, "top_logprobs": top}]}
    return body


@pytest.mark.parametrize(
    ("spec", "settings", "kinds"),
    [
        ("anthropic:m", {}, "generate tools"),
        ("gemini:m", {}, "generate tools"),
        ("openai:o3", {}, "generate tools"),
        ("openai:gpt-4o", {}, "generate tools top_tokens"),
        ("openai:gpt-4o", {"base_url": "http://127.0.0.1/v1"}, "generate tools"),
        ("ollama:m", {"endpoint": "logprobs"}, "generate tools top_tokens"),
        ("ollama:m", {"endpoint": "completions"}, "generate top_tokens"),
        ("vllm:m", {}, "generate tools top_tokens score"),
        ("openai:text-embedding-3-small", {}, "embed"),
        ("vllm:m", {"endpoint": "embeddings"}, "embed"),
    ],
)
def test_what_a_model_can_do_is_known_before_any_request(spec, settings, kinds):
    assert open_model(spec, Connection(**settings), print).info.kinds == set(kinds.split())


def test_anthropic_has_no_log_probabilities():
    with pytest.raises(UsageError, match="has no log-probabilities"):
        open_model("anthropic:m", Connection(endpoint="logprobs"), print)


@pytest.mark.parametrize("how", [{}, {"usage": False}, {"spell": lambda t: t.replace(" ", "Ġ")}])
def test_echo_scores_the_continuation_alone(server, put, how):
    server.respond = echoing(**how)
    assert put(SCORE)[0].extra["logprobs"] == [[-4, -5], [-4]]


@pytest.mark.parametrize(
    ("own_start", "start", "expected"),
    [(["<s>"], "all", [-3.5, -4.5]), ([], "all", [-3.5, -4.5]), ([], "first", [-3.5, -4])],
)
def test_a_text_with_no_prompt_follows_one_start_token(server, put, own_start, start, expected):
    server.respond = echoing(own_start)
    assert put(Score(continuations=("The cat",), start=start))[0].extra["logprobs"] == [expected]


def only_generated(echoed):
    logprobs = {"tokens": [" more"], "token_logprobs": [-1.0]}
    return lambda seen: {"choices": [{"text": seen.prompt * echoed + " x", "logprobs": logprobs}]}


@pytest.mark.parametrize(
    ("respond", "reason"),
    [
        (lambda seen: " more", "ignores echo"),
        (only_generated(echoed=False), "ignores echo"),
        (only_generated(echoed=True), "ignores echo"),
        (echoing(value=lambda token: -9999), "placeholders"),
        (lambda seen: error(500, "Only no echo is supported"), "refuses"),
        (lambda seen: error(400, "Cannot set 'echo' and 'logprobs' together"), "refuses"),
    ],
)
def test_a_server_that_cannot_score_gives_no_score(server, put, respond, reason):
    server.respond = respond
    with pytest.raises(Unavailable, match=reason):
        put(SCORE, SCORE)
    assert len(server.seen) == 1


def test_one_placeholder_fails_its_own_request(server, put):
    server.respond = echoing(value=lambda token: -9999 if token == " ran" else -1)
    bad, good = put(SCORE, Score(context="A", continuations=(" b",)))
    assert (bad.status, bad.extra, good.extra) == (Status.ERROR, {}, {"logprobs": [[-1]]})


def test_vllm_scores_a_reply_under_its_chat_template(server, put):
    def respond(seen):
        assert seen.body["continue_final_message"]
        tokens = ["Hi", "<reply>", *words(seen.prompt)]
        places = [{"7": {"logprob": -len(t), "decoded_token": t}} for t in tokens]
        return chat("x") | {"prompt_logprobs": [None, *places]}

    server.respond = respond
    request = Score(messages=HI, context="I say", continuations=(" yes", " no"))
    assert put(request, spec="vllm:m", endpoint=None)[0].extra["logprobs"] == [[-4], [-3]]


def test_top_tokens_leave_out_placeholders(server, put):
    server.respond = lambda seen: with_top("Yes", ("Yes", -0.1), ("No", -3), ("Eh", -9999.0))
    (reply,) = put(TopTokens(messages=HI), endpoint="logprobs")
    assert reply.extra["top"] == {"Yes": -0.1, "No": -3}
    assert (server.seen[0].body["top_logprobs"], server.seen[0].body["max_tokens"]) == (20, 1)


@pytest.mark.parametrize(
    "answer",
    ["Yes", with_top("<think>", ("<think>", 0.0)), error(403, "You may not request logprobs")],
)
def test_a_first_token_that_is_not_to_be_had(server, put, answer):
    server.respond = lambda seen: answer
    with pytest.raises(Unavailable, match="first token"):
        put(TopTokens(messages=HI), endpoint="logprobs")


def test_embeddings(server, put):
    server.respond = lambda seen: {"data": [{"embedding": [len(seen.body["input"]) - 1, 0.0]}]}
    good, zero = put(Embed(text="cat"), Embed(text="a"), endpoint="embeddings")
    assert (good.extra["vector"], zero.status) == ([2, 0], Status.ERROR)
