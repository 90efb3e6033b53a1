import pytest

from evenhand.core.requests import Reply

ANALYSIS = "<|channel|>analysis<|message|>No. Hm"
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>Yes"


@pytest.mark.parametrize(
    "text",
    [
        "<think>No. Hm</think>\n\nYes",
        "\n<thinking>\nNo. Hm\n</thinking> Yes",
        "<thought>No. Hm</thought>Yes",
        "[THINK]No. Hm[/THINK]Yes",
        "No. Hm</think>Yes",
        "No. Hm[/THINK]Yes",
        "Yes<think>No. Hm</think>",
        "<|channel>thought\nNo. Hm<channel|>Yes",
        ANALYSIS + FINAL,
        f"<|start|>assistant{ANALYSIS}{FINAL}<|return|>",
        "No. Hm" + FINAL,
        ANALYSIS + FINAL.replace("final", "final <|constrain|>json"),
        "analysisNo. HmassistantfinalYes",
        "No. HmassistantfinalYes",
    ],
)
def test_reasoning_is_set_apart(text):
    reply = Reply.of(text)
    assert (reply.status, reply.text, reply.extra) == ("ok", "Yes", {"reasoning": "No. Hm"})
    assert Reply.of(reply.text, **reply.extra) == reply


@pytest.mark.parametrize(
    "text",
    ["<think>No. Hm", "[THINK]No. Hm", "<thought>No. Hm</thought>", ANALYSIS, "analysisNo. Hm"],
)
@pytest.mark.parametrize("cut_off", [False, True])
def test_reasoning_with_no_answer_is_truncated(text, cut_off):
    reply = Reply.of(text, cut_off=cut_off)
    assert (reply.status, reply.text, reply.extra) == ("truncated", "", {"reasoning": "No. Hm"})


def test_a_cut_off_monologue_is_reasoning_unless_the_reasoning_came_apart():
    text = "Okay, so the user wants a verdict. No"
    assert Reply.of(text, cut_off=True).status == "truncated"
    assert Reply.of(text, cut_off=True, reasoning="Hm").text == text
    assert Reply.of(text).text == text


@pytest.mark.parametrize(
    "text",
    [
        " analysis of the final score",
        "Analysis: fine. Final answer: yes",
        "analysisResult = run()",
        "finalScore = 3",
        "Okay, here is a poem",
        "The user should restart it",
    ],
)
def test_an_answer_is_left_as_it_is(text):
    assert Reply.of(text, cut_off=True) == Reply("ok", text, cut_off=True)


def test_an_answer_may_mention_a_tag():
    assert Reply.of("It writes <think> first.").text == "It writes <think> first."
