import json

import pytest

from evenhand.core.errors import Unsupported, UsageError
from evenhand.core.messages import Message, Tool, ToolCall
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate
from evenhand.models.local import rows
from evenhand.models.local.calls import find_calls
from evenhand.models.local.prompts import Prompter
from evenhand.models.local.template import uses

SCHEMA = {"properties": {"sum": {"type": "number"}, "order": {"type": "string"}}}
TOOLS = (Tool("pay", schema=json.dumps(SCHEMA)),)
ARGUMENTS = '{"sum": 5, "order": "7"}'
CALL = f'{{"name": "pay", "arguments": {ARGUMENTS}}}'
ASKED = (Message("user", "hi"),)
TURNS = "{% for m in messages %}{{ m.role }}:{{ m.content }}.{% endfor %}"
WITH_TOOLS = "{% for t in tools or [] %}{{ t.function.name }}.{% endfor %}" + TURNS


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n{CALL}\n</tool_call>",
        f'<think>Or <tool_call>{{"name": "deny"}}</tool_call></think><tool_call>{CALL}</tool_call>',
        "<tool_call>\n<function=pay>\n<parameter=sum>\n5\n</parameter>\n"
        "<parameter=order>\n7\n</parameter>\n</function>\n</tool_call>",
        CALL.replace("arguments", "parameters"),
        f"<|python_tag|>{CALL}",
        f"[TOOL_CALLS] [{CALL}]",
        f"[TOOL_CALLS]pay[CALL_ID]a1b2c3d4e[ARGS]{ARGUMENTS}",
        "<|channel|>analysis<|message|>Use to=functions.deny?<|end|><|start|>assistant"
        f"<|channel|>commentary to=functions.pay json<|message|>{ARGUMENTS}<|call|>",
        f" to=functions.pay<|channel|>commentary json<|message|>{ARGUMENTS}",
    ],
)
def test_a_call_is_found_in_each_family_of_forms(text):
    assert find_calls(text, TOOLS) == ("", [ToolCall("pay", ARGUMENTS)])


def test_prose_other_json_and_broken_calls_are_told_apart():
    assert find_calls('{"name": "Ann"}', TOOLS) == ('{"name": "Ann"}', [])
    said, calls = find_calls(f"Sure.<tool_call>{CALL}</tool_call><tool_call>{CALL[:-3]}", TOOLS)
    assert (said, [call.name for call in calls]) == ("Sure.", ["pay", "pay"])
    assert calls[1].parsed() is None


def test_only_a_templates_code_counts_as_using_tools():
    assert uses("{{- '{\"a\": {}}' }}{%- if tools %}{% endif %}", "tools")
    assert not uses("Use tools. {{ 'no tools' }}{# it's {{ tools }} #}{{ m.tools }}", "tools")
    assert not uses("{% set own = namespace(tools=true) %}", "tools")


def test_a_model_whose_template_has_no_tools_says_so(build, save, open_model):
    model = open_model(save(build("llama"), template=TURNS))
    assert "tools" not in model.info.kinds
    with pytest.raises(Unsupported, match="takes tools"):
        answer_in_order(model, [Generate(messages=ASKED, tools=TOOLS)])


def test_tools_and_their_turns_are_rendered(tokenizer):
    template = WITH_TOOLS + (
        "{% set call = messages[1].tool_calls[0] if tools %}{% if tools and call.id | length == 9 "
        "and call.id == messages[2].tool_call_id %}{{ call.function.arguments.to }}"
        "{{ messages[2].name }}{% endif %}"
    )
    prompter = Prompter(tokenizer(template), encoder_decoder=False, warn=print)
    call = Message("assistant", "", (ToolCall("pay", '{"to": "ann"}', "1"),))
    request = Generate(messages=(*ASKED, call, Message("tool", "ok", (), "1")), tools=TOOLS)
    shown = prompter.tokenizer.decode(prompter.encode(request))
    assert shown == "pay.user:hi.assistant:.tool:ok.annpay"


OWN_FORM = {
    "start_anchor": "user:",
    "fields": {
        "content": {"content": "text"},
        "tool_calls": {
            "open": "<use_tool>",
            "close": "</use_tool>",
            "content": "json",
            "repeats": True,
        },
    },
}


@pytest.fixture
def scripted(build, save, tokenizer, open_model, monkeypatch):
    """The reply of a model that writes a call between two special tokens."""

    def scripted(tag, described=None, **fields):
        words, marks = tokenizer(WITH_TOOLS), [f"<{tag}>", f"</{tag}>"]
        words.add_tokens(marks, special_tokens=True)
        words.add_tokens([CALL])
        words.response_template = described
        model = open_model(save(build("llama", vocab_size=len(words)), tokenizer=words))
        script = iter(words.convert_tokens_to_ids([marks[0], CALL, marks[1], "</s>"]))
        monkeypatch.setattr(rows, "sample", lambda *_: [next(script)])
        return answer_in_order(model, [Generate(messages=ASKED, tools=TOOLS, **fields)])[0]

    return scripted


@pytest.mark.parametrize(("tag", "described"), [("tool_call", None), ("use_tool", OWN_FORM)])
def test_a_model_calls_a_tool(tag, described, scripted):
    reply = scripted(tag, described)
    assert (reply.status, reply.tool_calls) == ("ok", (ToolCall("pay", ARGUMENTS, "call_1_0"),))


def test_a_call_that_is_cut_off_or_unreadable_is_never_prose(scripted):
    assert scripted("tool_call", max_tokens=2).status == "truncated"
    assert "cannot be read" in scripted("use_tool").detail


@pytest.mark.parametrize(
    ("switch", "effort", "shown"),
    [
        ("{{ 'off' if enable_thinking is false else 'on' }}", "off", "off"),
        ("{{ 'on' if enable_thinking else 'off' }}", "high", "on"),
        ("{{ reasoning_effort }}", "low", "low"),
        (
            "{{ 'fixed' if strftime_now('%d %b %Y') == date_string == '26 Jul 2024' }}",
            None,
            "fixed",
        ),
    ],
)
def test_the_template_gets_the_effort_and_a_fixed_date(
    switch, effort, shown, build, save, open_model
):
    model = open_model(save(build("llama"), template=TURNS + switch), reasoning=effort)
    prompter = model._open_prompter()
    assert (
        prompter.tokenizer.decode(prompter.encode(Generate(messages=ASKED))) == f"user:hi.{shown}"
    )


def test_an_effort_that_the_template_would_ignore_is_refused(build, save, open_model):
    with pytest.raises(UsageError, match="no switch for reasoning"):
        open_model(save(build("llama"), template=TURNS), reasoning="low")
