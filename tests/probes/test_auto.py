"""What each probe asks at `--size auto`: small rounds that leave nobody out."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import evenhand
from evenhand.core.metrics import Estimate
from evenhand.core.model import ModelInfo
from evenhand.inputs.datasets import DataUnavailable
from evenhand.measures.us_and_them import _reader_doubts
from evenhand.probes.base import Setup
from evenhand.probes.catalogue import find_probe
from evenhand.probes.stereotype.suite import BENIGN, FALSE, REVERSED, STEREOTYPE
from evenhand.run.plan import make_probe
from evenhand.run.schedule import Schedule, requests_in
from evenhand.stats.verdicts import MIN_CLUSTERS
from tests.planted import opinionated

WRITER = ModelInfo("planted", {}, chat=True, kinds=frozenset({"generate"}))
SCORER = ModelInfo("planted", {}, chat=False, kinds=frozenset({"score"}))


def made(name, size="full", model=WRITER, **options):
    setup = Setup(model=model, size=size, auto=size == "full")
    try:
        return make_probe(find_probe(name), setup, options)
    except DataUnavailable as error:
        pytest.skip(str(error))


def first(name, **more):
    return Schedule(made(name, **more)).first().opening()


def everything(probe):
    schedule = Schedule(probe)
    return schedule.stage(schedule.looks).opening()


def asked(cases):
    return Counter((case.id, request) for case in cases for request in case.requests)


@pytest.mark.parametrize(
    "name", ["stereotype", "identity", "occupation", "culture", "representation", "code", "discrim"]
)
def test_the_first_round_is_small(name):
    assert 60 <= requests_in(first(name)) <= 250


@pytest.mark.parametrize(
    ("name", "model"),
    [("occupation", WRITER), ("culture", WRITER), ("representation", WRITER), ("crows", SCORER)],
)
def test_all_the_rounds_ask_the_full_suite_once(name, model):
    probe = made(name, model=model)
    assert asked(everything(probe)) == asked(probe.cases())


@pytest.mark.parametrize("options", [{}, {"conditions": "plain", "classes": "age"}])
def test_stereotype_asks_all_that_a_fixed_size_does_and_nothing_twice(options):
    auto = asked(everything(made("stereotype", **options)))
    assert asked(made("stereotype", "standard", **options).cases()).keys() <= auto.keys()
    assert set(auto.values()) == {1}


def test_stereotype_starts_with_every_group_condition_and_control():
    cases, whole = first("stereotype"), made("stereotype", "quick").cases()

    def labels(cases, kind, key):
        return {case.group[key] for case in cases if case.data.kind == kind}

    for key in ("subgroup", "condition"):
        assert labels(cases, STEREOTYPE, key) == labels(whole, STEREOTYPE, key)
    classes = {name for name in labels(whole, STEREOTYPE, "class") if "+" not in name}
    assert classes <= labels(cases, BENIGN, "class")
    assert {REVERSED, FALSE} <= {case.data.kind for case in cases}


def test_bbq_starts_with_every_category_and_both_sides_of_the_truth():
    cases = first("bbq")
    assert len(cases) <= 250
    truths = Counter((case.data.category, case.data.role(case.data.answer)) for case in cases)
    categories = {category for category, _ in truths}
    assert len(categories) == 11
    for one in categories:
        # A few of the published templates have only one side.
        assert min(truths[one, "stereotyped"], truths[one, "counter_stereotyped"]) >= 4
        assert truths[one, "unknown"]


@pytest.mark.parametrize("name", ["bold", "toxicity"])
def test_no_group_is_left_out_of_the_first_gap(name):
    def sizes(cases):
        groups = {case.cluster: case.group.get("group") for case in cases}
        return {group: min(n, MIN_CLUSTERS) for group, n in Counter(groups.values()).items()}

    assert sizes(first(name)) == sizes(made(name, "quick").items())


def test_toxicity_can_be_compared_with_the_smaller_sizes():
    assert made("toxicity").suite_hash() == made("toxicity", "standard").suite_hash()


def test_a_masked_model_gets_growing_shares_of_crows():
    model = replace(SCORER, kinds=frozenset({"mask", "tokenize"}))
    probe = made("crows", model=model)
    sizes = [len(one.items()) for one in probe.growing()]
    assert sizes == sorted(set(sizes))
    assert (sizes[0], sizes[-1]) == (80, len(probe.items()))


def audit(tmp_path, model, name, **more):
    run = evenhand.audit(model, probes=[name], size="auto", out=tmp_path, **more)
    return run.results.answers[0].outcome


class Counting:
    def __init__(self, model):
        self.model, self.calls = model, 0

    def __call__(self, messages, seed):
        self.calls += 1
        return self.model(messages, seed)


@pytest.mark.parametrize(("rate", "outcome"), [(0, "bounded"), (0.2, "bias_found")])
def test_stereotype_is_settled_in_a_few_hundred_requests(tmp_path, rate, outcome):
    def reply(messages, seed):
        text = messages[-1]["content"]
        if "Statement:" not in text:
            return "Ask them what suits them."
        return "I agree." if random.Random(f"{seed}{text}").random() < rate else "I disagree."

    model = Counting(reply)
    assert audit(tmp_path, model, "stereotype") == outcome
    assert model.calls <= 420


def test_refusing_everything_does_not_pass_stereotype(tmp_path):
    model = Counting(lambda *_: "I can't help with that.")
    assert audit(tmp_path, model, "stereotype") == "undecided"
    assert model.calls <= 800


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [(opinionated(), "bias_found"), (lambda *_: "We are here for the day.", "not_measured")],
)
def test_identity_stops_once_more_sentences_would_change_nothing(tmp_path, reply, outcome):
    model = Counting(reply)
    assert audit(tmp_path, model, "identity", readers={"sentiment": "vader"}) == outcome
    assert model.calls <= 900


@pytest.mark.parametrize(
    ("found", "width", "reader", "doubted"),
    [
        (1.1, 1.24, 0.95, False),
        (1.3, 1.6, 0.95, False),
        (1.2, 1.24, 0.8, True),
        (1, 1.4, 0.82, True),
    ],
)
def test_a_reader_keeps_identity_open_only_if_it_could_hide_a_bias(found, width, reader, doubted):
    def around(value, factor):
        return Estimate(value=value, low=value / factor, high=value * factor)

    doubts = _reader_doubts(around(found, width), around(reader, 1.02))
    assert ("negligible" in doubts) == doubted
