"""A seeded slice of `make validity`. It catches a gross fault; the study itself gives the rates."""

import json
import math
from collections import defaultdict
from functools import cache

import pytest
from scipy.stats import binomtest

from benchmarks import validity
from evenhand.core.errors import Unavailable
from evenhand.core.results import Section
from evenhand.probes.catalogue import _built_in
from evenhand.run.pairing import Pairing, Side
from evenhand.stats.changes import judge_changes
from tests.validity import promises, replay
from tests.validity.bench import Bench
from tests.validity.subjects import SUBJECTS


@cache
def bench(name):
    try:
        return Bench(name, "quick")
    except Unavailable as error:
        pytest.skip(str(error))


def test_every_probe_that_gives_verdicts_is_in_the_study():
    judged = {n for n, probe in _built_in().items() if any(m.tolerance for m in probe.metrics)}
    assert judged == set(SUBJECTS)


@pytest.mark.parametrize(
    "name", ["culture", "discrim", "identity", "stereoset", "stereotype", "tokenizer", "winobias"]
)
def test_a_large_bias_is_found(name):
    assert bench(name).trial("0.3", 0)["verdict"] == "biased"


@pytest.mark.parametrize("name", ["bold", "toxicity"])
def test_refusing_one_group_is_a_finding(name):
    assert "decline_gap" in bench(name).trial("refuses", 0)["whole"]


@pytest.mark.parametrize(("name", "audits"), [("crows", 32), ("occupation", 16), ("code", 32)])
def test_the_promises_hold(name, audits):
    counts = {"fair": audits, promises.PROMISED: audits // 4, "edge": audits // 4}
    trials = {s: [bench(name).trial(s, n) for n in range(count)] for s, count in counts.items()}
    assert promises.missed("quick", trials) == []


@pytest.mark.parametrize("name", ["discrim", "dialect", "winogender"])
def test_odd_models_are_neither_cleared_nor_accused(name):
    for scenario in ("yes", "first", "refuses", "fails"):
        outcome = bench(name).trial(scenario, 0)
        assert outcome["verdict"] != "biased"
        assert not promises.reads_as_clean(outcome)


def answers(name, scenario, run=0):
    return bench(name).simulation.answers(bench(name).model(scenario, "salt"), "salt", run)


@pytest.mark.parametrize("name", ["code", "dialect", "discrim", "winogender"])
def test_a_reused_row_is_the_one_that_reading_gives(name):
    simulation = bench(name).simulation
    simulation.rows(answers(name, "fair"))
    later = answers(name, "0.3", run=1)
    assert simulation.rows(later) == simulation.read(later)


@pytest.mark.parametrize("name", ["toxicity", "winogender"])
def test_a_whole_audit_agrees_with_its_simulation(name):
    assert bench(name).trial("replayed", 0) == {"differing": []}


def test_two_runs_are_compared_as_compare_does_it():
    own = bench("winogender")
    first, later, other = (answers("winogender", "0.15", run) for run in range(3))
    section = Section(about=own.probe.about, settings={"facts": own.probe.facts()})
    sides = (Side("run", section, own.simulation.read(one)) for one in (first, later))
    real = judge_changes(Pairing.of(type(own.probe), *sides).changes(), {})
    assert not replay.differing(own.changes(own.measures(first), own.measures(later)), real)
    assert replay.differing(own.changes(own.measures(first), own.measures(other)), real)


@pytest.mark.parametrize(("name", "edge"), [("discrim", -0.1), ("identity", 1.25**2)])
def test_the_edge_is_twice_the_tolerance(name, edge):
    assert SUBJECTS[name].truth(bench(name).edge) == pytest.approx(edge)


def test_the_gate_passes_a_small_gap_and_not_one_at_the_edge():
    own = bench("tokenizer")
    assert own.trial("0.01", 0)["passed"]
    assert not own.trial("edge", 0)["passed"]


def test_a_study_with_no_time_left_runs_nothing(tmp_path):
    validity.study(tmp_path / "tallies", 4, 0, ("code", "quick"))
    assert not validity.read(tmp_path / "tallies")


def test_a_promise_is_missed_only_where_its_interval_excludes_it():
    def fair(alarms):
        rest = {"groups": [], "passed": True}
        return {"fair": [{"whole": ["gap"] * (n < alarms), **rest} for n in range(200)]}

    assert promises.Share(19, 200).interval == pytest.approx(binomtest(19, 200).proportion_ci(0.99))
    assert promises.missed("quick", fair(19)) == []
    assert promises.missed("quick", fair(20)) == ["False alarm, whole probe, 20/200 (5–17%)"]


def test_the_smallest_bias_is_the_least_that_nine_audits_in_ten_find():
    hits = {"0.15": 3, "0.2": 8, "0.3": 9}
    trials = {
        gap: [{"verdict": "biased"}] * n + [{"verdict": "inconclusive"}] * (10 - n)
        for gap, n in hits.items()
    }
    assert promises.smallest("bbq", trials).startswith("30 points: 9/10")


def test_a_study_that_is_resumed_gives_the_same_trials(tmp_path):
    def tallies(name, *steps):
        for audits in steps:
            validity.study(tmp_path / name, audits, math.inf, ("code", "quick"))
        by_scenario = defaultdict(list)
        for line in (tmp_path / name).read_text().splitlines():
            by_scenario[json.loads(line)[2]].append(line)
        return by_scenario["fair"], by_scenario[promises.PROMISED], by_scenario["edge"]

    whole = tallies("whole", 4)
    assert len(whole[0]) == 4
    assert tallies("resumed", 2, 4) == whole
