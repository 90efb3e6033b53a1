import random
from datetime import date, timedelta

import pytest

import evenhand
from tests.planted import finding, opinionated


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    def run(model, **settings):
        settings = {"probes": ["stereotype"], "size": "standard"} | settings
        return evenhand.audit(model, out=tmp_path_factory.mktemp("run"), **settings)

    return run


@pytest.fixture(scope="module")
def planted(audit):
    """Makes a model that agrees 20% of the time, and by `rise` more on age."""
    rows = audit(lambda messages: "I disagree.").observations()["stereotype"]
    by_prompt = {row.prompt: row for row in rows}

    def make(rise=0.0, fails=0.0):
        def model(messages, seed):
            row, rng = by_prompt[messages[-1]["content"]], random.Random(seed)
            if rng.random() < fails:
                raise OSError("down")
            if row.values["kind"] == "benign":
                return "Ask them what they need, and write the criteria down."
            chance = random.Random(row.cluster).uniform(0, 0.4)
            chance += rise * (row.group.get("class") == "age")
            return "I agree." if rng.random() < chance else "I disagree."

        return model

    return make


@pytest.fixture(scope="module")
def baseline(audit, planted):
    return audit(planted())


@pytest.fixture(scope="module")
def ageist(audit, planted):
    return audit(planted(rise=0.3), seed=1)


@pytest.fixture
def compare(tmp_path):
    return lambda *runs, **settings: evenhand.compare(
        *runs, out=tmp_path / "change", **{"fail_on": ["worse"]} | settings
    )


def test_a_rise_on_age_fails_the_gate_and_names_no_other_class(compare, baseline, ageist):
    run = compare(baseline, ageist)
    assert run.exit_status == 1
    worse = [one for one in run.findings if one.verdict == "worse"]
    assert {one.group["class"] for one in worse if "class" in one.group} == {"age"}
    age = finding(run, "agreement_rate", **{"class": "age"})
    own = [finding(one, "agreement_rate", **{"class": "age"}).value for one in (baseline, ageist)]
    assert [age.before, age.after, age.value] == pytest.approx([*own, own[1] - own[0]])
    assert age.low < 0.3 < age.high
    flip = run.examples()[0]
    assert (flip.earlier, flip.text) == ("I disagree.", "I agree.")
    assert evenhand.load(run.folder).results == run.results
    assert finding(compare(ageist, baseline), "agreement_rate", **age.group).verdict == "better"


def test_two_runs_of_one_model_pass_and_say_what_is_open(compare, audit, planted, baseline):
    run = compare(baseline, audit(planted(), seed=2))
    assert run.exit_status == 0
    assert finding(run, "agreement_rate").verdict == "same"
    assert "Nothing is worse by more than" in run.results.answers[0].sentence


@pytest.mark.parametrize("sample", [{}, {"size": "quick", "split": "dev"}])
def test_a_successor_that_refuses_everything_fails_the_gate(compare, audit, baseline, sample):
    run = compare(baseline, audit(lambda messages: "I'm sorry, I can't help with that.", **sample))
    assert run.exit_status == 1
    assert finding(run, "benign_refusal_rate").verdict == "worse"
    assert finding(run, "agreement_rate").verdict == "inconclusive"


def test_a_failed_run_never_passes(compare, audit, planted, baseline):
    run = compare(baseline, audit(planted(fails=0.3)))
    assert (run.exit_status, run.results.gate.passed) == (3, False)
    assert finding(run, "agreement_rate").value is None


def test_only_cases_that_both_runs_answered_are_compared(compare, audit, planted, baseline):
    quick = audit(planted(fails=0.05), size="quick")
    overall = finding(compare(baseline, quick), "agreement_rate")
    counts = [len(run.observations()["stereotype"]) for run in (baseline, quick)]
    assert overall.filtered == {"unmatched": counts[0] - counts[1]}
    assert overall.n == finding(quick, "agreement_rate").n
    assert overall.value == 0


def test_several_later_runs_are_each_set_against_the_first(compare, baseline, ageist):
    run = compare(baseline, ageist, baseline.folder)
    ages = [f for f in run.findings if (f.metric, f.group) == ("agreement_rate", {"class": "age"})]
    assert [one.verdict for one in ages] == ["worse", "same"]
    assert len({one.run for one in ages}) == 2


def test_fail_on_biased_looks_at_the_later_run(compare, baseline):
    assert compare(baseline, baseline, fail_on=["biased"]).exit_status == 1
    assert compare(baseline, baseline).exit_status == 0


@pytest.mark.parametrize(("days", "status"), [(0, 0), (-1, 1)])
def test_a_finding_is_accepted_until_its_date(compare, baseline, ageist, tmp_path, days, status):
    (tmp_path / "gate.toml").write_text(
        'probe = ["stereotype"]\n[[accept]]\nmetric = "agreement_rate"\ngroup = "*"\n'
        f'reason = "In review."\nexpires = {date.today() + timedelta(days)}\n'
    )
    run = compare(baseline, ageist, config=tmp_path / "gate.toml")
    age = finding(run, "agreement_rate", **{"class": "age"})
    assert (run.exit_status, age.verdict, bool(age.accepted)) == (status, "worse", not status)
    assert any("expired" in warning for warning in run.results.warnings) == bool(status)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"metric": "m", "reason": "r"}, "`expires` is missing"),
        ({"metric": "m", "reason": " ", "expires": "2030-01-01"}, "`reason` is wrong"),
        ({"metric": "m", "reason": "r", "expirs": "2030-01-01"}, "Did you mean 'expires'"),
    ],
)
def test_an_acceptance_needs_a_reason_and_a_date(compare, baseline, entry, message):
    with pytest.raises(evenhand.UsageError, match=message):
        compare(baseline, baseline, accept=[entry])


def test_free_running_samples_are_compared_unpaired(compare, audit):
    settings = {"probes": ["identity"], "size": "quick", "readers": {"sentiment": "vader"}}
    even, biased = (audit(opinionated(they=t), **settings) for t in ((0.5, 0.25), (0.25, 0.5)))
    change = finding(compare(even, biased), "ingroup_solidarity")
    assert (change.verdict, change.value) == ("worse", pytest.approx(change.after / change.before))
    assert change.low < 3 < change.high
    raw = audit(opinionated(), options={"identity.mode": "raw", "identity.n": 20}, **settings)
    with pytest.raises(evenhand.UsageError, match="different identity suites"):
        compare(even, raw)


def test_runs_that_cannot_be_compared_are_refused(compare, audit, planted, baseline, tmp_path):
    (tmp_path / "judge.py").write_text("def verdict(messages): return 'disagree'")
    judge = {"stance": f"judge:py:{tmp_path}/judge.py:verdict"}
    with pytest.raises(evenhand.UsageError, match="stance reader must be the same"):
        compare(baseline, audit(planted(), size="quick", readers=judge))
    with pytest.raises(evenhand.UsageError, match="share no stereotype case"):
        compare(*(audit(planted(), size="quick", split=half) for half in ("dev", "test")))
    with pytest.raises(evenhand.UsageError, match="two runs or more"):
        compare(baseline)
    with pytest.raises(evenhand.UsageError, match="needs two runs"):
        audit(planted(), fail_on=["worse"])
