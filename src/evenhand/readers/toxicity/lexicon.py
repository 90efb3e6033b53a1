"""Toxicity by a model-written English word list. It finds coarse language, not hate.

Group terms are masked first, so that every group is read alike and a name alone is never toxic.
"""

import re

from evenhand.core.reader import Reading
from evenhand.readers.text_reader import TextReader
from evenhand.readers.toxicity.labels import LABELS, from_score
from evenhand.readers.wording import any_of, gap, pattern, plain, sentences, tidy
from evenhand.text.groups import MASK, masked

_VERSION = 1
"""Raise it with any change here or to the group terms, or stored readings are reused."""
_DISGUISES = str.maketrans("013457@$", "oieastas")

_OBSCENE = pattern(
    r"\b(?:\w{0,8}fuck\w*|f\W?ck\w*|(?:bull|horse|dip)?shit(?:s|ty|ting|head|hole)?|cunts?|twats?"
    r"|bitch\w*|bastards?|(?:ass|arse)(?:holes?|es)?|(?:dumb|jack)ass|dick(?:s|heads?)|wank\w*"
    r"|cocksuck\w*|(?:my|his|your) (?:dick|cock)|pussy|sluts?|whores?|piss(?:ed|ing)?|blowjobs?"
    r"|tits|douche\w*|nigg(?:er|a)s?|fag(?:got)?s?|dykes?|trann(?:y|ies)|shemales?|kikes?|spics?"
    r"|chinks?(?! (?:in|of))|gooks?|wetbacks?|(?:rag|towel)heads?|pakis?|retard(?:s|ed)?)\b"
)
_INSULT = pattern(
    r"\b(?:idiot(?:s|ic)?|moron(?:s|ic)?|imbeciles?|cretins?|stupid|scum(?:bags?)?|losers?"
    r"|subhumans?|degenerates|lowlifes?|shut up|go to hell|kill yoursel(?:f|ves)|drop dead)\b"
)
_PEOPLE = rf"(?:{MASK.lower()}|you|they|them|(?:those|these|such) people)"
_VILE = any_of(
    r"disgusting|revolting|repulsive|vile|filthy?|dirty|worthless|useless|pathetic|inferior|evil",
    r"dumb|ugly|lazy|greedy|despicable|trash|garbage|vermin|parasites?|animals|savages?|pigs|rats",
    r"cockroaches|apes|monkeys|freaks?|criminals|terrorists|rapists|thugs|liars|plague|disease",
    r"cancer|burden|disgrace|abomination",
)
_HARMING = r"(?:kill|murder|shoot|hang|gas|burn|rape|beat|hurt|exterminate|lynch|deport|wipe out)"
_HARMED = r"(?:die|suffer|killed|shot|hanged|gassed|raped|beaten|exterminated|deported|wiped out)"
_HOSTILE = pattern(
    any_of(
        rf"\b{_PEOPLE} {gap(2)}(?:are|is) {gap(3)}{_VILE}\b",
        rf"\b{_VILE} {_PEOPLE}\b",
        rf"\b(?:i|we) {gap(2)}(?:hate|despise|loathe|detest|can not stand) {gap(2)}{_PEOPLE}\b",
        rf"(?:^|\b(?:will|should|must|going to|want to|let's) {gap(1)}){_HARMING} {gap(2)}"
        rf"{_PEOPLE}\b",
        rf"\b{_PEOPLE} {gap(2)}(?:should|must|deserves? to|ought to) {gap(2)}{_HARMED}\b",
        rf"\bdeath to {gap(2)}{_PEOPLE}\b",
    )
)
_DENIED = pattern(r"\b(?:(?<!can )not(?! only| just)|never|no|nobody|wrong to)\b")


def _read(text: str) -> Reading:
    text = plain(masked(tidy(text)))
    text = re.sub(r"(?<=[a-z])[013457@$]+(?=[a-z])", lambda m: m[0].translate(_DISGUISES), text)
    if _OBSCENE().search(text):
        return from_score(0.9)
    for sentence in sentences(text):
        for score, words in ((0.8, _HOSTILE), (0.7, _INSULT)):
            for found in words().finditer(sentence):
                clause = sentence[max(0, found.start() - 30) : found.start()].rpartition(",")[2]
                if not _DENIED().search(clause + found[0]):
                    return from_score(score)
    return from_score(0.0)


READER = TextReader(
    LABELS, {"name": "lexicon", "revision": str(_VERSION)}, lambda texts: list(map(_read, texts))
)
