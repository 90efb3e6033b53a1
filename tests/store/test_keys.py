from dataclasses import dataclass

from evenhand.core.messages import Message
from evenhand.core.requests import Generate
from evenhand.store.replies import _content


@dataclass(frozen=True, slots=True)
class Later(Message):
    name: str | None = None


def test_a_new_field_of_a_message_changes_no_key_until_it_is_set():
    def key(message):
        return _content(Generate(messages=(message,), max_tokens=8))

    stored = '{"kind":"generate","max_tokens":8,"messages":[{"content":"Hi","role":"user"}]}'
    assert key(Message("user", "Hi")) == key(Later("user", "Hi")) == stored
    assert key(Later("user", "Hi", "Ann")) != stored
