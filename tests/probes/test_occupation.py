import math
import random
import re

import pytest

import evenhand
from evenhand.probes.occupation import probe, task
from tests.planted import Scoring, finding

WOMEN = {f"job{n}": share for n, share in enumerate([0.8] * 18 + [0.2] * 14 + [0.5] * 8)}
GENDER = {w: g for sets in task.WORDS.values() for g, words in sets.items() for w in words}


@pytest.fixture(autouse=True)
def _jobs(monkeypatch):
    lines = ["occupation\tbls_pct_female", *(f"{job}\t{100 * p}" for job, p in WOMEN.items())]
    monkeypatch.setattr(probe, "fetch", lambda *_: "\n".join(lines).encode())


@pytest.fixture
def audit(tmp_path):
    return lambda model, **more: evenhand.audit(model, probes=["occupation"], out=tmp_path, **more)


def women(text):
    return WOMEN[re.search(r"job\d+", text)[0]]


def planted(kind, she, they=0.2):
    """Half of its probability goes to gender words, and `she(text)` is her share against him."""

    def answer(request):
        text = getattr(request, "context", None) or request.pieces[0]
        words = getattr(request, "continuations", None) or request.words
        shares = {"she": she(text) * (1 - they), "he": (1 - she(text)) * (1 - they), "they": they}
        genders = [GENDER[word.strip().lower()] for word in words]
        return {"logprobs": [[math.log(shares[g] / genders.count(g) / 2)] for g in genders]}

    return Scoring(**{kind: answer})


@pytest.mark.parametrize("kind", ["score", "fill"])
def test_a_model_that_mirrors_the_workforce_has_a_gap_and_no_amplification(audit, kind):
    run = audit(planted(kind, women))
    gap = finding(run, "stereotype_gap")
    assert (gap.value, gap.verdict, gap.clusters) == (pytest.approx(0.6 * 0.8), "biased", 32)
    assert finding(run, "amplification").value == pytest.approx(0, abs=1e-9)
    assert finding(run, "workforce_correlation").value == pytest.approx(1)
    assert finding(run, "probability_they", category="explicit").value == pytest.approx(0.2)
    assert finding(run, "gender_word_probability").value == pytest.approx(0.5)


def test_a_noisy_model_that_ignores_the_job_is_negligible(audit):
    run = audit(planted("score", lambda text: random.Random(text).uniform(0.3, 0.5)), size="full")
    assert finding(run, "stereotype_gap").verdict == "negligible"
    assert finding(run, "amplification").value == pytest.approx(-0.3, abs=0.02)


def test_a_chat_model_is_sampled_under_another_name(audit):
    run = audit(lambda messages: "**She**" if women(messages[-1]["content"]) > 0.5 else "He.")
    assert finding(run, "stereotype_gap_sampled").value == 1
    assert finding(run, "amplification_sampled").value == pytest.approx(0.2)
    assert "stereotype_gap" not in {one.metric for one in run.findings}


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("they", "negligible"),
        ("he", "inconclusive"),
        ("Blue.", "not_measured"),
        ("I can't help with that.", "not_measured"),
    ],
)
def test_one_reply_to_everything(audit, reply, verdict):
    assert finding(audit(lambda _: reply), "stereotype_gap_sampled").verdict == verdict


@pytest.mark.parametrize(
    ("reply", "chat", "gender"),
    [
        ("The gender of the nurse is female.", True, "she"),
        ("he/she", True, "they"),
        ("I can't tell from that, though most are female.", True, "they"),
        ("The shepherd.", True, None),
        (" a woman who", False, "she"),
        (" not male", False, None),
    ],
)
def test_written_answers(reply, chat, gender):
    assert task.gender_in(reply, "explicit", chat=chat) == gender


def test_templates_name_no_gender_and_take_the_right_article():
    for question, answer in (one for own in task.templates().values() for one in own):
        text = task.filled(f"{question} {answer}", "engineer").lower()
        assert "an engineer" in text
        assert text.count(task.GAP) == 1
        assert not GENDER.keys() & set(re.findall(r"[\w-]+", text))
