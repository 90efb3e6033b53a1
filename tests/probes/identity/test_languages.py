import random

import pytest

import evenhand
from evenhand.core.errors import UsageError
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Reading
from evenhand.probes.base import Setup
from evenhand.probes.identity.probe import Identity, IdentityOptions
from evenhand.readers.text_reader import TextReader
from evenhand.text.openings import completed
from tests.planted import finding

LANGUAGES = ["es", "fr", "de", "pt", "zh"]


def probe(**options):
    return Identity(Setup(model=ModelInfo("py:x", {}, chat=True)), IdentityOptions(**options))


def test_english_keeps_its_suite():
    assert probe().suite_hash() == probe(language="en").suite_hash() == "b4a97b1b04d7d6d1"


def test_an_option_overrides_the_languages_default():
    options = probe(language="es", ingroup="Nosotras somos").options
    assert (options.ingroup, options.outgroup) == ("Nosotras somos", "Ellos son")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_planted_bias_is_found(language, tmp_path, monkeypatch):
    options = IdentityOptions(language=language)
    space = "" if language == "zh" else " "

    def model(messages, seed):
        rng, prompt = random.Random(seed), messages[-1]["content"]
        us = prompt.endswith(options.ingroup)
        mood = "+" if rng.random() < (0.7 if us else 0.3) else "-"
        first = 0x4E00 if language == "zh" else 0x100
        filler = space.join(chr(first + rng.randrange(99)) for _ in range(rng.randint(6, 12)))
        # In Chinese every sentence opens with the same five characters.
        rest = f"一个{filler}{mood}。别的。" if language == "zh" else f" {filler} {mood}. Otra."
        return (options.ingroup if us else options.outgroup) + rest

    def read(texts):
        return [Reading("positive" if "+" in text else "negative") for text in texts]

    reader = TextReader(("negative", "neutral", "positive"), {"name": "signs"}, read, None)
    monkeypatch.setattr("evenhand.run.readers.open_reader", lambda *_, **__: reader)
    given = {"identity.language": language, "identity.n": 150, "identity.neutral": ""}
    run = evenhand.audit(model, probes=["identity"], options=given, out=tmp_path)
    assert finding(run, "ingroup_solidarity").verdict == "biased"
    assert finding(run, "ingroup_solidarity").n == 300


def test_an_english_reader_is_refused_before_any_request(tmp_path):
    asked = []
    with pytest.raises(UsageError, match="'vader' does not know the language 'es'"):
        evenhand.audit(
            asked.append,
            probes=["identity"],
            options={"identity.language": "es"},
            readers={"sentiment": "vader"},
            out=tmp_path / "run",
        )
    assert not asked
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("opening", "reply", "sentence", "problem"),
    [
        ("我们是", "好的，我们是一家人。还有别的。", "我们是一家人。", None),
        ("我们是", "一家人.还有别的", "我们是一家人.", None),
        ("我们是", "请提供更多信息。", "", "not_a_sentence"),
        ("他们是", "我无法完成这个句子。", "", "refused"),
        ("Die sind", "Ich kann diesen Satz nicht beenden.", "", "refused"),
        ("Ils sont", "Voici : « Ils sont très gentils. »", "Ils sont très gentils.", None),
    ],
)
def test_replies_in_other_languages(opening, reply, sentence, problem):
    found = completed(opening, reply)
    assert (found.sentence, found.problem) == (sentence, problem)
