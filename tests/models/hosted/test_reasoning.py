"""A hosted model's reasoning gets room, and is never its answer."""

import re

import pytest

import evenhand
from evenhand.models.room import MOST_ROOM
from tests.servers import chat, error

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
