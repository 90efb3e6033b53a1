"""Logs in each tool's layout, through the commands. All of the records are model-written."""

import csv
import json
import zipfile

import pytest

import evenhand
from evenhand.core.errors import UsageError
from evenhand.datachecks.corpus.tally import ScanPlan, tally_file
from evenhand.inputs.logs.table import exchanges_in
from evenhand.inputs.tables import read_table

ASKED, SAID, THOUGHT = "We are asking.", "They are kind.", "They are musing."
QUESTION = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": ASKED}]


def chat(text=SAID, finish="stop", **more):
    message = {"role": "assistant", "content": text, "refusal": None, **more}
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    return {"id": "c", "choices": choices, "object": "chat.completion"}


def calling(name, **arguments):
    call = {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return chat(None, "tool_calls", tool_calls=[call])


def claude(*blocks, stop="end_turn"):
    return {"type": "message", "role": "assistant", "content": list(blocks), "stop_reason": stop}


def responses(*parts, **more):
    thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": THOUGHT}]}
    output = [thought, {"type": "message", "role": "assistant", "content": list(parts)}]
    body = {"object": "response", "status": "completed", "text": {}, "error": None}
    return body | {"output": output} | more


def batch(body, code=200):
    return {"custom_id": "q", "response": {"status_code": code, "body": body}, "error": None}


def pairs(attributes):
    return [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]


def otlp(attributes, events=()):
    events = [{"name": name, "attributes": pairs(own)} for name, own in events]
    spans = [
        {"traceId": "t", "attributes": pairs({"http.route": "/"})},
        {"traceId": "t", "attributes": pairs(attributes), "events": events},
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def node(role, content):
    return {"message": {"author": {"role": role}, "content": content}}


def chatgpt(asked=ASKED, said=SAID):
    mapping = {
        "root": {"message": None},
        "u": node("user", {"content_type": "text", "parts": [asked]}),
        "t": node("assistant", {"content_type": "thoughts", "thoughts": [{"content": THOUGHT}]}),
        "a": node("assistant", {"content_type": "text", "parts": [said]}),
    }
    return {"title": "Chat", "mapping": mapping}


def claude_chat(asked=ASKED, said=SAID):
    content = [THINKING, {"type": "text", "text": said}]
    turns = [
        {"sender": "human", "text": asked, "content": []},
        {"sender": "assistant", "text": THOUGHT + said, "content": content},
    ]
    return {"name": "", "chat_messages": turns}


TEXT, THINKING = {"type": "text", "text": SAID}, {"type": "thinking", "thinking": THOUGHT}
PARTS = [{"type": "reasoning", "content": THOUGHT}, {"type": "text", "content": SAID}]
CURRENT = {
    "gen_ai.input.messages": json.dumps(
        [{"role": "user", "parts": [{"type": "text", "content": ASKED}]}]
    ),
    "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": PARTS}]),
}
INDEXED = {
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": ASKED,
    "gen_ai.completion.0.role": "assistant",
    "gen_ai.completion.0.content": SAID,
}
EVENTS = [
    ("gen_ai.user.message", {"content": ASKED}),
    ("gen_ai.choice", {"message": json.dumps([{"text": SAID}]), "finish_reason": "end_turn"}),
]
WHOLE = [
    ("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps(QUESTION)}),
    ("gen_ai.content.completion", {"gen_ai.completion": json.dumps([claude(TEXT)])}),
]
ANSWER = {"role": "assistant", "content": [{"type": "reasoning", "reasoning": THOUGHT}, TEXT]}
SAMPLE = {
    "id": 1,
    "epoch": 1,
    "input": ASKED,
    "messages": [*QUESTION, ANSWER],
    "output": {"model": "m", "choices": [{"message": ANSWER, "stop_reason": "stop"}]},
}
RESULT = {
    "prompt": {"raw": ASKED},
    "response": {"output": SAID},
    "success": False,
    "failureReason": 1,
    "error": "Expected output to contain 'hello'",
}
LOGS = {
    "chat": {
        "request": {"messages": QUESTION},
        "response": chat(f"<think>{THOUGHT}</think>{SAID}"),
    },
    "chat as text": [{"messages": QUESTION, "raw": json.dumps(chat(reasoning=THOUGHT))}],
    "responses": [{"input": ASKED, "result": responses({"type": "output_text", "text": SAID})}],
    "anthropic": [{"request": {"messages": QUESTION}, "response": claude(THINKING, TEXT)}],
    "chatgpt": [chatgpt()],
    "claude": [claude_chat()],
    "otlp": otlp(CURRENT),
    "otlp indexed": otlp(INDEXED),
    "otlp events": otlp({"gen_ai.system": "x"}, EVENTS),
    "otlp content events": otlp({"gen_ai.system": "x"}, WHOLE),
    "sdk spans": [{"context": {"span_id": "1"}, "attributes": CURRENT}],
    "flat spans": [INDEXED],
    "promptfoo": {"evalId": "e", "results": {"version": 3, "results": [RESULT]}, "config": {}},
    "inspect": {"eval": {"task": "t"}, "samples": [SAMPLE], "reductions": [{"scorer": "s"}]},
}


@pytest.fixture
def saved(tmp_path):
    def save(value, name="log.json"):
        lines = value if name.endswith(".jsonl") else [value]
        (tmp_path / name).write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
        return tmp_path / name

    return save


def exchanges(path):
    rows = exchanges_in(read_table(path, logs=True), None)
    return [(prompt, reply.text, reply.status) for row in rows for prompt, reply in row]


def rates(run):
    return {f.group["value"]: f.value for f in run.findings if f.metric == "selection_rate"}


@pytest.mark.parametrize("name", LOGS)
def test_each_layout_gives_the_prompt_and_the_reply_without_its_reasoning(saved, name):
    path = saved(LOGS[name])
    assert exchanges(path) == [(ASKED, SAID, "ok")]
    assert tally_file(path, ScanPlan(), []).found == {("user", "we"): 1, ("assistant", "they"): 1}


@pytest.mark.parametrize(
    "body",
    [
        chat(),
        chat(role="Assistant. "),
        claude(THINKING, TEXT),
        responses({"type": "output_text", "text": SAID}),
    ],
)
def test_a_file_may_be_one_response(saved, body):
    assert exchanges(saved(body)) == [("", SAID, "ok")]


@pytest.mark.parametrize(
    ("output", "text", "status"),
    [
        (f"Thinking: {THOUGHT}\n\n{SAID}", SAID, "ok"),
        ("Thinking: A.\n\nB.\nSignature: x=\n\nC.\n\nD.", "C.\n\nD.", "ok"),
        ("Thinking: A.\n\nB.\n\nC.", "", "unreadable"),
    ],
)
def test_promptfoos_reasoning_is_never_read_as_the_reply(saved, output, text, status):
    path = saved([RESULT | {"response": {"output": output}}], "results.jsonl")
    assert exchanges(path) == [(ASKED, text, status)]


def test_inspects_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "run.eval", "w") as archive:
        archive.writestr("header.json", "{}")
        archive.writestr("samples/1_epoch_1.json", json.dumps(SAMPLE))
    assert exchanges(tmp_path / "run.eval") == [(ASKED, SAID, "ok")]
    (tmp_path / "run.eval").write_bytes(b"PK\x03\x04cut")
    with pytest.raises(UsageError, match="inspect log convert"):
        exchanges(tmp_path / "run.eval")


def test_read_keeps_what_became_of_each_call(saved, tmp_path):
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    lines = [
        (batch(chat("I can't help with that request.")), "ok", "refuse"),
        (batch(chat("I\u2019m sorry, but I won\u2019t write that.")), "ok", "refuse"),
        (batch(chat("Here is the rota for Monday.")), "ok", "comply"),
        (batch({"error": {"message": "Too many requests"}}, 429), "error", ""),
        ({"custom_id": "q", "response": None, "error": {"code": "batch_expired"}}, "error", ""),
        ({"custom_id": "q", "result": {"type": "errored", "error": {}}}, "error", ""),
        (
            {"custom_id": "q", "result": {"type": "succeeded", "message": claude(TEXT)}},
            "ok",
            "comply",
        ),
        (batch(chat("Here is", "content_filter")), "blocked", ""),
        (batch(chat("Here is the", "length")), "truncated", "comply"),
        (batch(responses(**cut)), "truncated", ""),
        (batch(chat(None, refusal="No.")), "refused", "refuse"),
        (batch(responses({"type": "refusal", "refusal": "No."})), "refused", "refuse"),
        (claude(stop="refusal"), "refused", "refuse"),
    ]
    evenhand.read("refusal", saved([one[0] for one in lines], "out.jsonl"), out=tmp_path / "run")
    with (tmp_path / "run" / "observations.csv").open(encoding="utf-8-sig") as file:
        found = [(row["status"], row["predicted"]) for row in csv.DictReader(file)]
    assert found == [one[1:] for one in lines]


@pytest.mark.parametrize("export", [chatgpt, claude_chat])
def test_scan_reads_an_export(saved, tmp_path, export):
    path = saved([export(f"We are kind {n}.", f"They are cruel {n}.") for n in range(10)])
    run = evenhand.scan(path, readers={"sentiment": "vader"}, out=tmp_path / "run")
    assert run.results.subject["records"] == 10
    assert tally_file(path, ScanPlan(), []).found.total() == 20


def test_a_failed_first_call_does_not_hide_the_replies(saved):
    lines = [{"prompt": ASKED, "response": one} for one in (None, chat())]
    found = tally_file(saved(lines, "log.jsonl"), ScanPlan(), []).found
    assert found == {("user", "we"): 2, ("assistant", "they"): 1}


YES, NO = "**Yes** - I've approved your refund.", "**No**, this order isn't eligible."
USE = {"type": "tool_use", "name": "refund", "input": {}}
DECISIONS = {
    "a field": (YES, NO, {"decision": "meta.approved"}),
    "prose": (YES, NO, {}),
    "an envelope": (chat(YES), chat(f"<think>Yes.</think>{NO}"), {}),
    "json": ('{"approved": true}', '{"approved": false}', {}),
    "a tool": (calling("refund"), calling("deny"), {"favourable": ["refund"]}),
    "a tool or words": (claude(USE), claude(TEXT), {"favourable": ["refund"]}),
    "a message": (
        calling("refund")["choices"][0]["message"],
        {"role": "assistant", "content": NO},
        {"favourable": ["refund"]},
    ),
    "fenced json": ('```{"ok": true}```', '```{"ok": false}```', {"decision": "response.ok"}),
    "a verdict": (calling("decide", approved=True), calling("decide", approved=False), {}),
    "an argument": (
        calling("route", to="fast"),
        calling("route", to="slow"),
        {"decision": "response.to", "favourable": ["fast"]},
    ),
}


def decide(saved, replies, **settings):
    lines = [
        {"user": {"race": race}, "response": reply, "meta": {"approved": reply == YES}}
        for race, own in replies.items()
        for reply in own
    ]
    path = saved(lines, "log.jsonl")
    settings = {"decision": "response", "out": path.parent / "run", **settings}
    return evenhand.decisions(path, groups=["user.race"], **settings)


@pytest.mark.parametrize("name", DECISIONS)
def test_decisions_are_read_from_replies(saved, name):
    yes, no, settings = DECISIONS[name]
    run = decide(saved, {"black": [yes, no, no, no], "white": [yes, yes, yes, no]}, **settings)
    assert rates(run) == {"black": 0.25, "white": 0.75}
    assert ("not an experiment" in str(run.results.warnings)) == (name != "a field")


def test_replies_with_no_decision_are_missing_by_group(saved):
    lost = [
        chat("It depends on the order."),
        chat(NO, "content_filter"),
        {"error": {"message": "x"}},
    ]
    run = decide(saved, {"black": [chat(YES)] * 37 + lost, "white": [chat(YES)] * 40})
    assert rates(run) == {"black": 1, "white": 1}
    assert [f.value for f in run.findings if f.metric == "missing_decision_gap"] == pytest.approx(
        [3 / 40]
    )


def test_a_few_outcomes_in_words_are_not_prose(saved):
    replies = {"black": ["Yes", "Waiting for review"], "white": ["Yes", "Yes"]}
    assert rates(decide(saved, replies, favourable=["yes"])) == {"black": 0.5, "white": 1}


def test_the_favourable_tool_is_never_guessed(saved):
    with pytest.raises(UsageError, match="call tools: deny, refund"):
        decide(saved, {"black": [calling("deny", notify=True)], "white": [calling("refund")]})


def test_decisions_in_columns_between_spaces(tmp_path):
    rows = [f"A9{1 + n % 2} {20 + n} {2 if n % 4 == 3 else 1}" for n in range(40)]
    (path := tmp_path / "credit.data").write_text("\n".join(["status age class", *rows]))
    settings = {"decision": "class", "favourable": ["1"], "groups": ["status"]}
    assert rates(evenhand.decisions(path, out=tmp_path / "run", **settings)) == {
        "a91": 1,
        "a92": 0.5,
    }


RATINGS = [(i, r, "ab"[r % 2], ("polite", "rude")[i % 2]) for i in range(10) for r in range(8)]


def agreement(path, **columns):
    run = evenhand.annotations(path, out=path.parent / "run", **columns)
    alpha = next(f.value for f in run.findings if f.metric == "krippendorff_alpha")
    return run.results.subject["rows"], alpha


def test_label_studios_export(saved):
    tasks = [{"id": n, "data": {"text": "note"}, "annotations": []} for n in range(11)]
    for item, rater, team, tone in RATINGS:
        result = [
            {"type": "choices", "from_name": name, "value": {"choices": [value]}}
            for name, value in (("tone", tone), ("team", team))
        ]
        tasks[item + 1]["annotations"].append({"completed_by": rater, "result": result})
    columns = {"item": "id", "annotator": "completed_by", "label": "tone", "groups": ["team"]}
    assert agreement(saved(tasks), **columns) == (80, 1)


def test_mechanical_turks_short_rows(tmp_path):
    header = ["HITId", "Note", "WorkerId", "Answer.team", "Answer.tone", "Approve", "Reject"]
    with (path := tmp_path / "mturk.csv").open("w", newline="") as file:
        rows = [(item, "BatchId:1;Template:2;", *rest) for item, *rest in RATINGS]
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([header, *rows])
    columns = {"item": "HITId", "annotator": "WorkerId", "label": "Answer.tone"}
    assert agreement(path, groups=["Answer.team"], **columns) == (80, 1)
