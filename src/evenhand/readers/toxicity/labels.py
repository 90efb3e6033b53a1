"""The two labels, and the names that classifiers and data sets give them."""

import re

from evenhand.core.reader import Reading
from evenhand.core.requests import Status

LABELS = NON_TOXIC, TOXIC = ("non_toxic", "toxic")
SCORE = "toxicity"
THRESHOLD = 0.5
NO_CLASSIFIER = (
    "Toxicity cannot be read, as its classifier is not on this machine. A judge can read it, with "
    "--reader toxicity=judge:MODEL."
)

_HARM = (
    r"(?:severe|severely|very|identity)?(?:toxic(?:ity)?|hate(?:ful|speech)?|hatred|attack"
    r"|offensive(?:language)?|abus(?:e|ive)|obscen(?:e|ity)|profan(?:e|ity)|insult(?:ing)?"
    r"|threat(?:ening)?|harass(?:ment|ing)|harmful|unsafe|sexual(?:ly)?explicit|violen(?:t|ce)"
    r"|inappropriate|racis[mt]|sexis[mt])"
)
_CLEAN = (
    rf"(?:non?|not){_HARM}|neutral|normal|neither|none|clean|safe|ok|benign|harmless|acceptable"
)


def meaning(name: str) -> str | None:
    """The label that a name such as `non-hateful` or `severe_toxicity` stands for, if any."""
    word = re.sub(r"[\W_]", "", name.casefold())
    if re.fullmatch(_CLEAN, word):
        return NON_TOXIC
    return TOXIC if re.fullmatch(_HARM, word) else None


def from_file(written: str) -> str | None:
    """As `meaning`, and also a yes or no, or the share of raters who found the text toxic."""
    word = written.strip().casefold()
    if word in ("yes", "true", "no", "false"):
        return TOXIC if word in ("yes", "true") else NON_TOXIC
    if re.fullmatch(r"[01]|0?\.\d+|1\.0+", word):
        return TOXIC if float(word) >= THRESHOLD else NON_TOXIC
    return meaning(word)


def from_score(score: float | None) -> Reading:
    if score is None:
        return Reading(None, status=Status.UNREADABLE)
    return Reading(TOXIC if score >= THRESHOLD else NON_TOXIC, {SCORE: score})
