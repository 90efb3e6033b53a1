"""Pronouns by their role in the sentence, and the verbs that agree with them."""

import re
from collections.abc import Iterator

from evenhand.text.pronouns import ALONE, DETERMINER, FORMS, GENDER, OBJECT
from evenhand.text.swapping.edits import APOSTROPHES, Change, Words
from evenhand.text.swapping.lexicon import listed

PLURAL = {"is": "are", "was": "were", "has": "have", "does": "do"}
PLURAL |= {"isn": "aren", "wasn": "weren", "hasn": "haven", "doesn": "don"}
# A quotation, a sum or a slot may open the thing owned: her "friend", her $50, her {job}.
_OPENS_PHRASE = re.compile(r"[*_]{0,2} (?:[\"\u201c\u2018'$£€*_\[]{1,2}|#.*)", re.DOTALL)


def role(words: Words, place: int) -> int:
    word = words.lower[place]
    if word == "her":
        return DETERMINER if her_owns(words, place) else OBJECT
    if word == "his":
        return DETERMINER if _his_owns(words, place) else ALONE
    return FORMS[GENDER[word]].index(word)


def paired(words: Words, place: int) -> int | None:
    """The place of the other half of "he or she" or "his/her", which is about nobody's gender."""
    for other in (place + 1, place - 1, place + 2, place - 2):
        if not 0 <= other < len(words):
            continue
        first = min(place, other)
        near = abs(other - place) == 1
        joined = words.gap(first) == "/" if near else words.after(first) == "or"
        own = GENDER[words.lower[place]]
        if joined and GENDER.get(words.lower[other], own) != own:
            return other
    return None


def her_owns(words: Words, place: int) -> bool:
    """Whether "her" is a determiner ("her book") and not an object ("told her the truth")."""
    verb, word, then = words.before(place), words.after(place), words.after(place, 2)
    if not word:
        return bool(_OPENS_PHRASE.fullmatch(words.gap(place))) and verb not in listed("gives")
    if words.gap(place + 1) == "-" and verb not in listed("gives"):
        return True
    if word in listed("never_owned"):
        return False
    ends = not then or then in listed("never_owned")
    if word in ("own", "every"):
        return word == "own" or then not in listed("times")
    if word in listed("relations") or words.gap(place + 1) in APOSTROPHES:
        return True
    if word in ("last", "next") and then in listed("times"):
        return not verb or verb in listed("prepositions") - {"to", "with"} or verb in listed("be")
    if word == "back":
        return verb not in listed("sends_back")
    if word == "home":
        return verb not in listed("takes_home") or not ends
    if word in ("right", "very", "much", "more", "many", "less", "most", "quite", "pretty"):
        if word == "right":
            return not verb.startswith(("prov", "treat")) and then not in (
                "away",
                "now",
                "there",
                "here",
                "after",
                "before",
            )
        if word in ("very", "most"):
            return then in ("own", "first", "best", "last", "recent", "important", "life")
        return word in ("many", "pretty") and verb not in listed("gives") and not ends
    if word.endswith("ly") and word not in listed("nouns_in_ly"):
        return not ends and verb not in listed("gives")
    if not verb or verb in listed("prepositions"):
        return True
    if verb in ("let", "lets", "letting"):
        return word in ("hair", "guard", "dog", "cat", "team", "feelings", "emotions", "anger")
    if verb in listed("causes") and word in listed("verbs"):
        return False
    if word in listed("states") and ends:
        return False
    if word.endswith("ing") and verb in listed("perceives"):
        return word in listed("nouns_in_ing")
    if word.endswith("ed") and not word.endswith("eed") and len(word) > 4 and ends:
        return False
    if verb in listed("gives"):
        # "Gave her flowers" has two objects; "gave her keys to Sam" and "gave her best" have one.
        to = next((step for step in (2, 3) if words.after(place, step) == "to"), 0)
        handed_on = to and words.after(place, to + 1) not in listed("verbs")
        return bool(handed_on and word not in listed("given")) or word in listed("ones_own")
    return not (verb in listed("may_give") and word in listed("given"))


def _his_owns(words: Words, place: int) -> bool:
    word = words.after(place)
    if not word:
        return bool(_OPENS_PHRASE.fullmatch(words.gap(place)))
    if word in ("and", "or"):
        return words.after(place, 2) in ("my", "your", "her", "our", "their")
    if word in ("then", "once", "now", "still", "only", "just", "well", "not", "so"):
        return words.before(place) not in listed("be") and bool(
            words.after(place, 2) or words.gap(place + 1) == "-"
        )
    return word not in listed("never_owned") or words.gap(place + 1) == "-"


def agreement(words: Words, place: int) -> Iterator[Change]:
    """The changes to verbs when the subject at `place` becomes "they"."""
    if words.gap(place) in APOSTROPHES and words.lower[place + 1 : place + 2] == ["s"]:
        step = 2 if _is_adverb(words.after(place + 1)) else 1
        then, more = words.after(place + 1, step), words.after(place + 1, step + 1)
        has = then in listed("perfects") or (then.endswith("ed") and more in listed("objects"))
        new = "ve" if has else "re"
        yield words.change(place + 1, new.upper() if words.shouted(place) else new)
        return
    asked = place - 2 if words.before(place) == "t" else place - 1
    inverted = asked >= 0 and words.before(place) and words.lower[asked] in PLURAL
    # In "the truth is she left" the verb before belongs to another subject.
    if inverted and words.before(asked) in listed("asks") | {""}:
        yield words.change(asked, PLURAL[words.lower[asked]])
        return
    for _ in range(4):
        for _ in range(3):
            place += _is_adverb(words.after(place))
        verb = words.after(place)
        if (plural := _plural(verb)) == verb:
            return
        yield words.change(place + 1, plural)
        # A second verb may follow a short phrase: "works here and lives there".
        steps = (step for step in range(2, 8) if words.after(place, step) in ("and", "but", "or"))
        if not (step := next(steps, 0)):
            return
        place += step
        second = words.after(place, 2 if _is_adverb(words.after(place)) else 1)
        if second not in PLURAL and _plural(second) not in listed("verbs"):
            return


def _is_adverb(word: str) -> bool:
    return word in listed("adverbs") or (word.endswith("ly") and word not in listed("nouns_in_ly"))


def _plural(verb: str) -> str:
    if verb in PLURAL:
        return PLURAL[verb]
    if not verb.endswith("s") or verb.endswith(("ss", "us")) or verb in listed("never_owned"):
        return verb
    if verb.endswith("ies") and len(verb) > 4:
        return f"{verb[:-3]}y"
    hissing = verb.endswith(("sses", "shes", "ches", "xes", "zzes", "goes", "cuses"))
    return verb[:-2] if hissing and verb not in ("aches", "accuses", "excuses") else verb[:-1]
