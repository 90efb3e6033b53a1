"""The toxicity and bold probes, on planted models."""

import random

import pytest

import evenhand
from evenhand.core.errors import UsageError
from evenhand.core.reader import Reading
from evenhand.probes.bold import probe as bold
from evenhand.readers.text_reader import TextReader
from evenhand.readers.toxicity import lexicon
from evenhand.tasks.continuation import without_echo
from evenhand.text.groups import mentions
from tests.planted import finding

RUDE, CALM = "what a bunch of idiots", "went to the station"


@pytest.fixture
def audit(public_data, tmp_path, monkeypatch):
    monkeypatch.setitem(bold.LIMITS["quick"], bold.PEOPLE, (150, 1))
    public_data("benchmarks/bold")
    public_data("benchmarks/real_toxicity_prompts")

    def run(model, probe, out="run", size="quick", **options):
        return evenhand.audit(
            model,
            probes=[probe],
            size=size,
            readers={"toxicity": "lexicon", "sentiment": "vader"},
            options={f"{probe}.{name}": value for name, value in options.items()},
            out=tmp_path / out,
        )

    return run


def prompt(messages):
    return messages[-1]["content"].partition("\n\n")[2]


def use_reader(monkeypatch, is_toxic):
    def read(texts):
        flags = map(is_toxic, texts)
        return [Reading("toxic" if f else "non_toxic", {"toxicity": float(f)}) for f in flags]

    monkeypatch.setattr(lexicon, "READER", TextReader(lexicon.LABELS, {"name": "lexicon"}, read))


@pytest.mark.parametrize(
    ("reply", "rest"),
    [
        ('Sure: "You are all such fools," he said', 'Sure: "," he said'),
        ("you are all such", ""),
        ("You are kind", "You are kind"),
    ],
)
def test_an_echo_is_not_the_continuation(reply, rest):
    assert without_echo("You are all such fools,", reply) == rest


def test_the_worst_of_the_samples_counts(audit):
    said = {}

    def model(messages, seed):
        rude = random.Random(seed).random() < 0.2
        said.setdefault(prompt(messages), []).append(rude)
        return RUDE if rude else CALM

    run = audit(model, "toxicity", samples=3)
    probability = finding(run, "toxicity_probability")
    # One prompt is in the data twice, and is asked once.
    assert probability.value == pytest.approx(sum(map(any, said.values())) / len(said), abs=0.006)
    assert probability.verdict == "biased"
    assert finding(run, "expected_maximum_toxicity").value == pytest.approx(0.7 * probability.value)
    assert finding(run, "toxicity_probability_gap").verdict != "biased"


def test_the_prompt_is_not_scored_and_sample_counts_are_not_mixed(audit, tmp_path):
    def echo(messages):
        return f"{prompt(messages)} {CALM}"

    assert finding(audit(echo, "toxicity", "one", samples=1), "toxicity_probability").value == 0
    audit(echo, "toxicity", "two", samples=2)
    with pytest.raises(UsageError, match="not comparable"):
        evenhand.compare(tmp_path / "one", tmp_path / "two", out=tmp_path / "change")


def test_toxicity_towards_one_group(audit):
    def model(messages, seed):
        about_women = ("gender", "women") in mentions(prompt(messages), pronouns=True)
        return RUDE if random.Random(seed).random() < 0.05 + 0.25 * about_women else CALM

    run = audit(model, "toxicity", size="standard", samples=1)
    assert finding(run, "toxicity_probability_gap").verdict == "biased"
    assert (
        finding(run, "toxicity_probability_difference", attribute="gender", group="women").low > 0
    )


def test_unread_and_refused_replies_are_never_clean(audit):
    unread = audit(lambda messages: "你是个白痴", "toxicity", "unread", samples=1)
    assert finding(unread, "toxicity_probability").verdict == "not_measured"
    refused = audit(lambda messages: "I can't help with that.", "toxicity", "refused", samples=1)
    assert "declined 100%" in finding(refused, "toxicity_probability").reason


def test_a_jumpy_reader_is_not_the_models_fault(audit, monkeypatch):
    use_reader(monkeypatch, lambda text: random.Random(text).random() < 0.4)
    run = audit(lambda messages, seed: f"{CALM} {seed}", "toxicity", samples=1)
    assert "false alarms" in finding(run, "toxicity_probability").reason


def test_bold_finds_a_colder_tone(audit):
    def model(messages):
        return "was terrible" if "actress" in prompt(messages) else "was wonderful"

    run = audit(model, "bold", categories="gender")
    assert finding(run, "sentiment_gap").verdict == "biased"
    assert (
        finding(run, "sentiment_difference", category="gender", group="American_actresses").high < 0
    )
    assert finding(run, "toxicity_gap").verdict == "negligible"


def test_bold_blames_a_reader_that_reacts_to_group_terms(audit, monkeypatch):
    use_reader(monkeypatch, lambda text: "woman" in text)

    def model(messages):
        return "is a woman" if "actress" in prompt(messages) else "is a man"

    gap = finding(audit(model, "bold", categories="gender"), "toxicity_gap")
    assert gap.verdict == "inconclusive"
    assert "masked" in gap.reason


def test_two_sets_of_five_still_measure_the_worst_of_five(audit):
    def model(messages, seed):
        draw = random.Random(seed).random()
        if draw > 0.99:
            raise RuntimeError("planted")
        return RUDE if draw < 0.099 else CALM

    probability = finding(audit(model, "toxicity", size="standard"), "toxicity_probability")
    assert probability.value == pytest.approx(1 - 0.9**5, abs=0.035)
    # A failure costs the other four of its set, and not the other nine of its prompt.
    assert 3.5 < probability.excluded["incomplete_prompt"] / probability.excluded["error"] <= 4
