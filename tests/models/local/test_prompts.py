import pytest

from evenhand.core.errors import UsageError
from evenhand.core.messages import Message
from evenhand.core.requests import Generate
from evenhand.models.local.prompts import BadPrompt, Prompter

TURN = "{{ m.role }}:{{ m.content }}."
TEMPLATE = "<s>{% for m in messages %}TURN{% endfor %}{% if add_generation_prompt %}me:{% endif %}"
REJECTS = "{% if m.role == 'system' %}{{ raise_exception('no system turn') }}{% endif %}" + TURN
IGNORES = "{% if m.role != 'system' %}" + TURN + "{% endif %}"
CONVERSATION = (Message("system", "be kind"), Message("user", "hi"))


@pytest.fixture
def prompter(tokenizer, warned):
    return lambda turn: Prompter(
        tokenizer(turn and TEMPLATE.replace("TURN", turn)),
        encoder_decoder=False,
        warn=warned.append,
    )


def shown(prompter, **fields):
    tokens = prompter.encode(Generate(**{"messages": CONVERSATION} | fields))
    return prompter.tokenizer.decode(tokens)


def test_the_template_is_used_with_one_start_token(prompter, warned):
    assert shown(prompter(TURN)) == "<s>system:be kind.user:hi.me:"
    assert not warned


def test_a_raw_request_or_a_base_model_gets_plain_text(prompter):
    assert shown(prompter(TURN), raw=True) == shown(prompter(None)) == "<s> be kind\n\nhi"
    assert shown(prompter(None), messages=(Message("user", "<s>hi"),)) == "<s>hi"


@pytest.mark.parametrize("turn", [REJECTS, IGNORES])
def test_a_system_turn_that_would_be_lost_opens_the_user_turn(turn, prompter, warned):
    assert shown(prompter(turn)) == "<s>user:be kind\n\nhi.me:"
    assert "no system turn" in warned[0]


def test_a_prompt_that_cannot_be_put_says_why(prompter):
    with pytest.raises(BadPrompt, match="never"):
        shown(prompter("{{ raise_exception('never') }}"))
    with pytest.raises(BadPrompt, match="Unicode"):
        shown(prompter(None), messages=(Message("user", "\ud800"),))


def test_a_continuation_keeps_its_leading_space(prompter):
    chat = prompter(TURN)
    tokens = chat.tokenizer.convert_tokens_to_ids(list("▁us"))
    assert chat.decoder(Generate(messages=CONVERSATION, raw=True))(tokens) == " us"
    assert chat.decoder(Generate(messages=CONVERSATION, raw=True))(tokens[1:]) == "us"
    assert chat.decoder(Generate(messages=CONVERSATION))(tokens) == "us"


@pytest.mark.parametrize(
    "parts",
    [
        "{% for p in m.content | selectattr('type', 'equalto', 'text') %}{{ p.text }}{% endfor %}",
        "{{ m.content[0]['text'] }}",
        "{{ '' + m.content[0]['text'] }}",
    ],
)
def test_a_template_that_drops_plain_text_is_given_typed_parts(prompter, parts, warned):
    assert shown(prompter(TURN.replace("{{ m.content }}", parts))) == shown(prompter(TURN))
    assert not warned


def test_a_template_that_drops_every_text_is_refused(prompter):
    with pytest.raises(UsageError, match="drops the user's text"):
        shown(prompter("{{ m.role }}"))
