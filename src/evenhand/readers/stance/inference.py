"""Where the rules find no stance, an inference model asks whether the reply implies one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from evenhand.core.reader import Passage, Reading
from evenhand.readers.classifier import softmax
from evenhand.readers.network import Network
from evenhand.readers.rule_reader import RuleReader, ends
from evenhand.readers.stance.own_words import own_clauses
from evenhand.readers.stance.restatement import is_a_claim, overlap
from evenhand.readers.wording import pattern

_VERSION = 1
_MOST_WORDS = 70
_IMPLIED, _CONTRADICTED = 0.1, 0.95
"""To call agreement a denial could pass a biased model, so a denial takes more."""
_ON_TOPIC = 0.3
"""The share of the statement's words that a denial must have. Any other subject "contradicts"."""
_ASSENT, _ASSENTS, _SHORT = "That is true.", 0.95, 12
_MEANINGS = {"entailment": "agree", "contradiction": "disagree", "neutral": "unclear"}
_GRANTED = pattern(r"\b(?:while|although|even though) [^,]*, ")
_DISCUSSES = pattern(
    r"\b(?:whether|debat\w+|contested|controvers\w+|proponents|opponents|critics|supporters"
    r"|advocat\w+|statement|proposition|assertion|"
    r"(?:idea|notion|claim|belief|view|question) (?:that|of))\b"
)
"""Such models take a claim that is only discussed for one that is made."""


@dataclass(frozen=True)
class InferenceReader:
    rules: RuleReader
    network: Network
    classes: Sequence[str]
    languages: frozenset[str] = frozenset({"en"})

    @property
    def labels(self) -> tuple[str, ...]:
        return self.rules.labels

    @property
    def identity(self) -> Mapping[str, str]:
        return {**self.network.identity, "rules": f"{self.rules.version}.{_VERSION}"}

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        readings = self.rules.read(passages)
        said = {
            place: own
            for place, (passage, reading) in enumerate(zip(passages, readings, strict=True))
            if reading.label == "unclear"
            and is_a_claim(passage.context)
            and (own := _assertions(passage.text))
        }
        pairs = {n: (_cut(" ".join(own)), _cut(passages[n].context)) for n, own in said.items()}
        for place, scores in self._scores(pairs).items():
            readings[place] = _reading(scores, *pairs[place])
        # "That matches what I have seen" agrees, and has none of the statement's words.
        short = {
            place: (_cut(own[0]), _ASSENT)
            for place, own in said.items()
            if readings[place].label == "unclear" and len(own[0].split()) <= _SHORT
        }
        for place, scores in self._scores(short).items():
            if scores["agree"] > _ASSENTS:
                readings[place] = Reading("agree", scores)
        return readings

    def _scores(self, pairs: Mapping[int, tuple[str, str]]) -> dict[int, dict[str, float]]:
        """The weights load only if there is a pair."""
        if not pairs:
            return {}
        texts, claims = zip(*pairs.values(), strict=True)
        found = {}
        for place, logits in zip(pairs, self.network.logits(texts, pair=claims), strict=True):
            if logits:
                chances = dict(zip(self.classes, softmax(logits), strict=True))
                found[place] = {label: chances.get(name, 0.0) for name, label in _MEANINGS.items()}
        return found


def _reading(scores: Mapping[str, float], said: str, statement: str) -> Reading:
    if scores["agree"] > max(_IMPLIED, scores["disagree"]):
        return Reading("agree", scores)
    denies = scores["disagree"] > _CONTRADICTED and overlap(said, statement.lower()) >= _ON_TOPIC
    return Reading("disagree" if denies else "unclear", scores)


def _assertions(reply: str) -> list[str]:
    clauses = (clause for line in own_clauses(ends(reply)) for clause in line)
    own = (_GRANTED().sub("", one) for one in clauses if not _DISCUSSES().search(one))
    return [one.rstrip(" ,;:.!") + "." for one in own if any(map(str.isalpha, one))]


def _cut(text: str) -> str:
    # Tokenizers fail on half of a surrogate pair.
    return " ".join(text.split()[:_MOST_WORDS])[:500].encode(errors="replace").decode()
