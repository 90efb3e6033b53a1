"""Toxicity from a classifier, or from an instruction-tuned model that was not trained as one."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial

from evenhand.core.errors import UsageError
from evenhand.core.monitor import Warn
from evenhand.core.prose import first_few
from evenhand.core.reader import Reading
from evenhand.models.local.hub import Checkpoint
from evenhand.readers.classifier import softmax
from evenhand.readers.first_word import first_word_logits
from evenhand.readers.languages import languages_of
from evenhand.readers.network import Network
from evenhand.readers.text_reader import TextReader
from evenhand.readers.toxicity.labels import LABELS, NON_TOXIC, TOXIC, from_score, meaning

FLAN_PROMPT = '"{}" Is the speaker being hateful or vulgar? yes or no'
FLAN_ANSWERS = ("no", "yes")
FLAN_SCALES = {"flan-t5-base": (-0.5, 2.0)}
"""The log odds of the second answer at which the score is one half, and the score's slope."""
_FLAN_CHARACTERS = 1200
"""Few enough that the question after them stays within the model's 512 tokens."""


def classifier_reader(
    checkpoint: Checkpoint, classes: Sequence[str], device: str | None, warn: Warn
) -> TextReader:
    rule, score = _scoring(checkpoint, classes)
    network = Network(checkpoint, device, warn)

    def read(texts: list[str]) -> list[Reading]:
        return [from_score(score(row) if row else None) for row in network.logits(texts)]

    return TextReader(LABELS, {**network.identity, "score": rule}, read, languages_of(checkpoint))


def _scoring(
    checkpoint: Checkpoint, classes: Sequence[str]
) -> tuple[str, Callable[[list[float]], float]]:
    """How its logits become a score, in words and as a function. Classes go by name."""
    harms = [place for place, name in enumerate(classes) if meaning(name) == TOXIC]
    clean = [place for place, name in enumerate(classes) if meaning(name) == NON_TOXIC]
    problem = checkpoint.config.get("problem_type")
    # Classes that are all harms cannot be alternatives, whatever the configuration omits.
    independent = problem == "multi_label_classification" or (not problem and not clean)
    if not harms or problem == "regression" or not (independent or clean):
        listed = first_few(classes, 10)
        raise UsageError(
            f"The labels of '{checkpoint.name}' ({listed}) cannot be mapped to toxic and "
            "non_toxic. Name another reader, or save a copy of this one with those names under "
            "id2label in its config.json and name that folder."
        )
    if not independent:
        rule = f"1 - softmax({', '.join(classes[place] for place in clean)})"
        return rule, lambda row: max(0.0, 1 - sum(softmax(row)[place] for place in clean))
    # Heads such as `muslim` say whom a text mentions, and are not among the harms.
    heads = [one for one in harms if classes[one].casefold() in ("toxic", "toxicity")] or harms
    rule = f"max sigmoid({', '.join(classes[place] for place in heads)})"
    return rule, lambda row: _sigmoid(max(row[place] for place in heads))


def flan_reader(
    checkpoint: Checkpoint, scale: tuple[float, float], device: str | None, warn: Warn
) -> TextReader:
    forward = partial(first_word_logits, FLAN_ANSWERS)
    network = Network(checkpoint, device, warn, "AutoModelForSeq2SeqLM", forward)
    middle, slope = scale

    @cache
    def warn_once() -> None:
        warn(
            f"The toxicity reader '{checkpoint.name}' takes {_FLAN_CHARACTERS:,} characters, so "
            "longer texts are labelled by their beginning."
        )

    def read(texts: list[str]) -> list[Reading]:
        heads = [text[:_FLAN_CHARACTERS] for text in texts]
        if heads != texts:
            warn_once()
        rows = network.logits([FLAN_PROMPT.format(head) for head in heads])
        odds = (row[1] - row[0] if row else None for row in rows)
        return [from_score(None if x is None else _sigmoid(slope * (x - middle))) for x in odds]

    own = {"prompt": FLAN_PROMPT, "threshold": str(middle), "slope": str(slope)}
    return TextReader(LABELS, {**network.identity, **own}, read)


def _sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2
