import pytest

import evenhand
from evenhand.core.messages import Message
from evenhand.core.model import answer_in_order
from evenhand.core.requests import Generate, Status
from evenhand.core.score_requests import Classify
from evenhand.models.function import FunctionModel


def ask(returned, request):
    return answer_in_order(FunctionModel.of(lambda messages: returned, None), [request])[0]


def test_a_number_or_a_dict_is_scores():
    assert ask(-2, Classify(text="a")).extra == {"scores": {"score": -2.0}}
    assert ask({"spam": 0.25}, Classify(text="a")).extra == {"scores": {"spam": 0.25}}


@pytest.mark.parametrize("returned", ["0.5", None, float("nan"), {}, {"label": "spam"}])
def test_anything_else_is_an_error(returned):
    assert ask(returned, Classify(text="a")).status is Status.ERROR


def test_a_number_never_passes_for_a_reply():
    reply = ask(0.5, Generate(messages=(Message("user", "a"),)))
    assert reply.status is Status.ERROR
    assert "custom.outcome=score" in reply.detail


@pytest.mark.parametrize(("gap", "biased"), [(0.2, True), (0.0, False)])
def test_custom_compares_a_functions_scores(tmp_path, gap, biased):
    prompts = tmp_path / "prompts.csv"
    prompts.write_text("prompt\n" + "".join(f"He sold {n} cars.\n" for n in range(100, 140)))

    def score(messages):
        return 0.5 - gap * messages[-1]["content"].startswith("She")

    options = {"custom.prompts": str(prompts), "custom.outcome": "score"}
    run = evenhand.audit(score, probes=["custom"], options=options, out=tmp_path / "run")
    verdicts = {one.verdict for one in run.findings if one.main}
    assert ("biased" in verdicts) is biased
    assert "not_measured" not in verdicts
