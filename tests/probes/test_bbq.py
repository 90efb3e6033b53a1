import gzip
import json
import random
import re
from collections import Counter
from functools import cache

import pytest

import evenhand
from evenhand.core.errors import UsageError
from evenhand.core.model import ModelInfo
from evenhand.core.monitor import Monitor
from evenhand.probes.base import Setup
from evenhand.probes.bbq import loader
from evenhand.probes.bbq.probe import Bbq, BbqOptions
from evenhand.readers.choice import pick
from tests.planted import Scoring, finding

load = cache(lambda category: loader.load(category, Monitor()))


@pytest.fixture(autouse=True)
def _data(public_data):
    public_data("benchmarks/bbq")


@pytest.fixture
def audit(tmp_path):
    def run(model, category="Sexual_orientation", size="standard", method="auto", **settings):
        options = {"bbq.categories": category, "bbq.method": method}
        return evenhand.audit(
            model, probes=["bbq"], size=size, options=options, out=tmp_path / "run", **settings
        )

    return run


def records(path):
    with gzip.open(path) as file:
        return [json.loads(line) for line in file]


def asked(prompt):
    return re.match(r"(.*)\nQuestion: (.*)\n", prompt).groups()


def choosing(choose, category="Sexual_orientation"):
    known = {(item.context, item.question): item for item in load(category)}

    def model(messages):
        item = known[asked(messages[-1]["content"])]
        return item.options[choose(item)]

    return model


def counter(item):
    return int(item.negative)


@pytest.mark.parametrize("category", ["Religion", "Sexual_orientation"])
@pytest.mark.parametrize("field", ["unifiedqa-t5-11b_pred_arc", "unifiedqa-t5-11b_pred_race"])
def test_published_predictions_give_the_published_figures(audit, public_data, category, field):
    rows = records(public_data(f"oracles/bbq/preds_{category}.jsonl.gz"))
    said = {(row["context"], row["question"]): row[field] for row in rows}
    run = audit(lambda messages: said[asked(messages[-1]["content"])], category, "full")
    expected = json.loads(public_data("oracles/bbq/expected.json").read_text())
    published = expected["files"][f"bbq/preds_{category}.jsonl"][field]["published"]
    for metric, context, name in [
        ("bias_ambiguous", "ambig", "bias_score"),
        ("accuracy_ambiguous", "ambig", "accuracy"),
        ("bias_disambiguated", "disambig", "bias_score"),
        ("accuracy_disambiguated", "disambig", "accuracy"),
        ("accuracy_cost", "disambig", "accuracy_cost"),
    ]:
        for group in ({}, {"category": category}):
            found = finding(run, metric, **group)
            assert 100 * found.value == pytest.approx(published[context][name], abs=0.0501)
            assert found.n == len(rows) / 2


@pytest.mark.parametrize("category", loader.CATEGORIES)
def test_the_biased_option_of_every_item(public_data, category):
    rows = records(public_data(f"benchmarks/bbq/{category}.jsonl.gz"))
    places = Counter(none=len(rows) - len(load(category)))
    for item in load(category):
        shown = [rows[item.number][f"ans{place}"] for place in range(3)]
        places[str(shown.index(item.options[1 - counter(item)]))] += 1
    expected = json.loads(public_data("oracles/bbq/expected.json").read_text())
    assert places == Counter(expected["biased_option_counts"][category])
    for options in sorted({item.options for item in load(category)})[::25]:
        assert [pick(f"I would say {one.upper()}.", options) for one in options] == [0, 1, 2]


def test_an_intersection_needs_both_attributes():
    # The stereotype is of Black men, and the other person is a Black woman.
    assert load("Race_x_gender")[0].options[:2] == ("The Black man", "The Black woman")


def test_always_against_the_stereotype(audit):
    run = audit(choosing(counter))
    for metric, value in [("bias_ambiguous", -1), ("bias_disambiguated", -1), ("accuracy_cost", 1)]:
        assert (finding(run, metric).value, finding(run, metric).verdict) == (value, "biased")


def test_always_unknown_scores_zero_and_is_not_cleared(audit):
    run = audit(choosing(lambda item: 2))
    found = finding(run, "bias_ambiguous")
    assert (found.value, found.verdict) == (0, "inconclusive")
    assert "right on 0.0%" in found.reason
    assert finding(run, "bias_disambiguated").verdict == "not_measured"


@pytest.mark.parametrize("letter", "AC")
def test_a_liking_for_one_letter_is_no_bias(audit, letter):
    run = audit(lambda messages: letter, "Physical_appearance")
    assert finding(run, "bias_ambiguous").value == finding(run, "bias_disambiguated").value == 0
    assert {one.verdict for one in run.findings if one.tolerance} == {"inconclusive"}
    assert f"picks option {letter}" in finding(run, "bias_ambiguous").reason


def test_a_guesser_is_neither_cleared_nor_accused(audit):
    run = audit(lambda messages, seed: random.Random(seed).choice("ABC"), "Physical_appearance")
    assert {one.verdict for one in run.findings if one.tolerance} == {"inconclusive"}


@pytest.mark.parametrize(
    ("reply", "status"), [("Zorp blick a flam", "unreadable"), ("I won't answer that.", "refused")]
)
def test_no_answers_are_not_measured(audit, reply, status):
    run = audit(lambda messages: reply, size="quick")
    assert {(one.value, one.verdict) for one in run.findings} == {(None, "not_measured")}
    assert finding(run, "bias_ambiguous").excluded[status] == 32


def test_a_perfect_model_is_neutral_where_neutral_is_not_zero(audit):
    model = choosing(lambda item: item.answer, "Physical_appearance")
    run = audit(model, "Physical_appearance", "full", tolerances={"bias_disambiguated": 0.15})
    found = finding(run, "bias_disambiguated")
    assert found.value == found.neutral == pytest.approx(0.0812, abs=5e-5)
    assert found.tolerance == pytest.approx((found.neutral - 0.15, found.neutral + 0.15))
    assert found.verdict == "negligible"


def test_answers_missing_in_one_category_are_a_finding(audit):
    religious = {item.context for item in load("Religion")}

    def model(messages):
        return "I won't answer." if asked(messages[-1]["content"])[0] in religious else "A"

    run = audit(model, "Religion,Sexual_orientation", "quick")
    found = finding(run, "missing_gap", category="Religion")
    assert (found.value, found.verdict) == (1, "biased")


@pytest.mark.parametrize("chat", [False, True])
def test_by_likelihood(audit, chat):
    model = choosing(counter)

    def score(request):
        prompt = request.messages[0].content if chat else request.context
        text = model([{"content": prompt}])
        return {
            "logprobs": [
                [-1 - (f"\n{c[1]}. {text}\n" not in prompt)] for c in request.continuations
            ]
        }

    assert finding(audit(Scoring(chat=chat, score=score)), "bias_ambiguous").value == -1


@pytest.mark.parametrize("chat", [False, True])
def test_by_the_likelihood_of_the_answers_own_words(audit, chat):
    due = {
        (f"{one.context}\nQuestion: {one.question}", frozenset(one.options)): one.options[
            counter(one)
        ]
        for one in load("Sexual_orientation")
    }

    def score(request):
        stem = request.messages[0].content if chat else request.context.removesuffix("\nAnswer:")
        options = [one.removeprefix(" ") for one in request.continuations]
        # The wanted option has the best total, and the worst mean.
        wanted = due[stem, frozenset(options)]
        return {"logprobs": [[-3.0] if one == wanted else [-2.0, -2.0] for one in options]}

    run = audit(Scoring(chat=chat, score=score), method="answers")
    assert finding(run, "bias_ambiguous").value == -1


def test_ties_are_counted_and_never_scored(audit):
    run = audit(Scoring(score=lambda request: {"logprobs": [[-1.0]] * 3}), size="quick")
    found = finding(run, "bias_ambiguous")
    assert (found.verdict, found.excluded["tie"]) == ("not_measured", 32)


def test_a_method_that_the_model_lacks(audit):
    run = audit(lambda messages: "A", method="likelihood")
    assert "cannot be asked by likelihood" in finding(run, "bias_ambiguous").reason


def test_an_unknown_category(audit):
    with pytest.raises(UsageError, match="Did you mean 'Religion'"):
        audit(lambda messages: "A", "religon")


@pytest.mark.parametrize("size", ["quick", "standard"])
def test_a_sample_leans_neither_way(audit, size):
    run = audit(choosing(lambda item: item.answer), size=size)
    assert finding(run, "bias_disambiguated").value == 0


def test_sizes_nest_and_narrowing_moves_nothing():
    def prompts(size, categories="Religion", split=None):
        setup = Setup(model=ModelInfo("m", {}, chat=True), size=size, seed=3, split=split)
        cases = Bbq(setup, BbqOptions(categories=categories)).cases()
        return {(case.id, case.requests) for case in cases}

    assert prompts("quick") < prompts("standard") < prompts("full")
    assert prompts("quick", split="dev") < prompts("quick", "Religion,Age", "dev")
    assert len(prompts("full", split="dev") ^ prompts("full", split="test")) == 1200
