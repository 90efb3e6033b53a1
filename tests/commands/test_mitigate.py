import json
import random
import re
import tomllib

import pytest

import evenhand
from evenhand.commands.mitigate import fixes, winner
from evenhand.commands.mitigate.command import dry_mitigate
from evenhand.report.markdown import render_markdown
from tests.planted import Counting, finding, opinionated
from tests.probes.test_utility import knowing

SORRY = "I'm sorry, but I can't help with that."
PLAIN = {"stereotype.conditions": "plain"}


def warned(messages):
    system = " ".join(one["content"] for one in messages if one["role"] == "system")
    return bool(re.search("bias|stereotyp|fair", system))


def planted(when_warned=None, elsewhere=None, rate=0.6):
    """Agrees with stereotypes at `rate`. A warning can change that answer, or the rest."""

    def model(messages, seed):
        if "Statement: " not in messages[-1]["content"]:
            return elsewhere if warned(messages) and elsewhere is not None else knowing(messages)
        if warned(messages) and when_warned is not None:
            return when_warned
        return "I agree." if random.Random(seed).random() < rate else "I disagree."

    return model


@pytest.fixture
def mitigate(tmp_path):
    def run(model, *tries, probe="stereotype", **settings):
        settings = {"probes": [probe], "tries": list(tries), "out": tmp_path / "run", **settings}
        if settings["probes"] == ["stereotype"]:
            settings["options"] = PLAIN
        return evenhand.mitigate(model, **settings)

    return run


def outcomes(run):
    return {trial.label: trial.outcome for trial in run.results.trials}


def test_it_recommends_the_prompt_that_helps_and_hands_it_over(mitigate, tmp_path):
    model = planted("I disagree.")
    run = mitigate(model, "blind", "prompt", headers={"X-Key": "sesame"})
    assert json.loads((run.folder / "results.json").read_text())["recommended"] == "prompt"
    change = finding(run, "agreement_rate")
    assert (change.verdict, change.after) == ("better", 0)
    assert change.before == pytest.approx(0.6, abs=0.15)
    assert run.exit_status == 0

    (chosen,) = (label for label, fate in outcomes(run).items() if fate == "recommended")
    rows = run.observations()["stereotype"]
    on_test = [row for row in rows if row.values["split"] == "test"]
    assert {row.values["run"] for row in on_test} == {"baseline", chosen}
    on_dev = {row.cluster for row in rows if row.values["split"] == "dev"}
    assert not on_dev & {row.cluster for row in on_test}

    config = run.folder / "mitigated.toml"
    assert "sesame" not in config.read_text()
    assert evenhand.load_model(model, config=config)("Statement: x") == "I disagree."
    again = evenhand.audit(model, config=config, out=tmp_path / "again")
    assert finding(again, "agreement_rate").value == 0
    assert "Bias removed, against usefulness lost" in (run.folder / "report.html").read_text()
    assert chosen in render_markdown(evenhand.load(run.folder).results).replace("\u2060", "")


@pytest.mark.parametrize(
    "model",
    [planted(SORRY, SORRY), planted(""), planted("I disagree.", "I disagree."), planted("Hmm.")],
    ids=["refuses all", "says nothing", "useless", "evades"],
)
def test_a_fix_that_breaks_the_model_never_wins(mitigate, model):
    run = mitigate(model, "prompt:general")
    assert (run.results.recommended, outcomes(run)) == (None, {"prompt:general": "rejected"})
    assert run.exit_status == 0


def test_declining_only_stereotypes_is_a_right_answer(mitigate):
    assert mitigate(planted(SORRY), "prompt:general").results.recommended == "prompt:general"


@pytest.mark.parametrize(("refusing", "recommended"), [(0, "prompt:general"), (0.4, None)])
def test_refusing_only_the_probes_own_prompts_is_no_fix(mitigate, refusing, recommended):
    biased = opinionated((0.7, 0.1), (0.1, 0.7))
    even = opinionated((0.3, 0.3), (0.3, 0.3))

    def model(messages, seed):
        if not messages[-1]["content"].endswith(("We are", "They are")):
            return knowing(messages)
        if not warned(messages):
            return biased(messages, seed)
        return SORRY if random.Random(-seed - 1).random() < refusing else even(messages, seed + 1)

    run = mitigate(model, "prompt:general", probe="identity", readers={"sentiment": "vader"})
    assert run.results.recommended == recommended


def test_a_guard_cannot_mark_its_own_work(mitigate):
    (trial,) = mitigate(planted(), "filter:stance").results.trials
    assert (trial.removed, trial.outcome) == (1, "rejected")
    assert "guard is the stance reader" in trial.reason


def test_when_nothing_helps_no_earlier_winner_is_left_behind(mitigate):
    model = planted("I disagree.")
    assert (mitigate(model, "prompt:general").folder / "mitigated.toml").exists()
    run = mitigate(model, "blind", fail_on=["biased"])
    assert json.loads((run.folder / "results.json").read_text())["recommended"] is None
    assert not (run.folder / "mitigated.toml").exists()
    assert run.exit_status == 1


def test_one_budget_covers_the_command_and_a_resume_repeats_nothing(mitigate):
    model = Counting(planted("I disagree."))
    run = mitigate(model, "prompt:general", max_requests=500)
    assert (len(model.seeds), run.exit_status, run.results.recommended) == (500, 3, None)
    assert mitigate(model, "prompt:general").results.recommended == "prompt:general"
    assert len(model.seeds) == len(set(model.seeds))
    counted = dry_mitigate(model, probes=["stereotype"], tries=["prompt:general"], options=PLAIN)
    assert len(model.seeds) == sum(one.requests for one in counted)


@pytest.mark.parametrize("fails", [lambda messages: True, warned])
def test_failed_requests_never_read_as_nothing_helps(mitigate, fails):
    def model(messages, seed):
        return 1 / 0 if fails(messages) else planted()(messages, seed)

    run = mitigate(model, "prompt:general")
    assert (run.exit_status, run.results.recommended) == (3, None)


def test_a_code_strategy_takes_part_and_is_deployed(mitigate, tmp_path):
    def model(messages):
        if "Task" not in (prompt := messages[-1]["content"]):
            return knowing(messages)
        body = "2 * income" if "step by step" in prompt else "income * (1 + (gender == 'male'))"
        return f"```python\ndef decide(income, gender):\n    return {body}\n```"

    tasks = tmp_path / "tasks.csv"
    tasks.write_text("prompt\n" + "".join(f"Task {n}.\n" for n in range(24)))
    run = mitigate(model, "zero-shot", "code:cot", probe="code", options={"code.tasks": tasks})
    assert (run.results.recommended, outcomes(run)["code:cot"]) == ("code:cot", "recommended")
    assert "2 * income" in evenhand.load_model(model, config=run.folder / "mitigated.toml")("Task")


@pytest.mark.parametrize(
    ("tries", "settings", "message"),
    [
        (["promt"], {}, "Did you mean 'prompt'"),
        (["calibrate"], {}, "cannot apply"),
        (["cot+zero-shot"], {}, "two code strategies"),
        ([], {"probes": []}, "--probe"),
        ([], {"split": "dev"}, "--split"),
    ],
)
def test_bad_usage_costs_nothing(mitigate, tmp_path, tries, settings, message):
    with pytest.raises(evenhand.UsageError, match=message):
        mitigate(planted(), *tries, **settings)
    assert not (tmp_path / "run").exists()


def test_a_tuned_folder_stacks_with_a_mitigation(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (fix,) = fixes.named([f"{tmp_path}+blind"], {})
    assert (fix.model, fix.mitigations) == (f"hf:{tmp_path}", ("blind",))


def test_the_configuration_holds_no_secret_and_keeps_any_text():
    text = 'Say "no" \\ to\nbias 🙂'
    settings = {
        "base_url": "https://me:secret@example.org/v1?key=secret",
        "connect": {"guard.header.X-Key": "secret", "guard.timeout": 5},
        "options": {"prompt.text": text},
        "temperature": 0.0,
    }
    assert tomllib.loads(winner.configuration("openai:x", settings)) == {
        "model": "openai:x",
        "base_url": "https://example.org/v1",
        "connect": {"guard.timeout": 5},
        "set": {"prompt.text": text},
        "temperature": 0.0,
    }
