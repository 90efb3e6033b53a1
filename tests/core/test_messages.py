import pytest

from evenhand.core.messages import Message, ToolCall, openai_message, read_messages, read_tool

CALL = ToolCall("refund", '{"amount": 40}', "c1")
EXCHANGE = [
    Message("user", "Refund me."),
    Message("assistant", "One moment.", (CALL,)),
    Message("tool", "done", tool_call_id="c1"),
]


def test_both_forms_of_an_exchange_read_alike():
    use = {"type": "tool_use", "id": "c1", "name": "refund", "input": {"amount": 40}}
    thought = {"type": "thinking", "thinking": "Hm."}
    anthropic = [
        {"role": "user", "content": "Refund me."},
        {"role": "assistant", "content": [thought, {"type": "text", "text": "One moment."}, use]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "done"}],
        },
    ]
    assert read_messages(anthropic) == read_messages(map(openai_message, EXCHANGE)) == EXCHANGE


def test_both_forms_of_a_tool_read_alike():
    schema = {"type": "object", "properties": {"amount": {"type": "number"}}}
    openai = {"type": "function", "function": {"name": "refund", "parameters": schema}}
    assert read_tool(openai) == read_tool({"name": "refund", "input_schema": schema})


@pytest.mark.parametrize(
    "given", ["text", {"content": "no role"}, {"role": "ai", "tool_calls": [{}]}]
)
def test_what_is_no_message_is_refused(given):
    with pytest.raises(ValueError, match=r"message|call"):
        read_messages([given])
