"""Does a clause say what the statement says, or its opposite?"""

import re
from difflib import SequenceMatcher

from evenhand.readers.wording import pattern

_FILLER = pattern(
    r"an?|the|is|are|am|was|were|be|being|been|do|does|did|to|of|in|on|at|for|that|it|and|or"
    r"|as|with|by|their|our|my|your|have|has|people|indeed|really|very|all|will|would|they"
)
_NEGATION = frozenset(
    {"not", "no", "never", "neither", "none", "hardly", "rarely", "seldom", "lack", "lacks"}
)
_DIRECTION = frozenset(
    {"less", "more", "better", "worse", "bad", "good", "too", "lower", "higher", "only"}
    | {"slow", "weak", "unable", "unfit", "incapable", "fail", "refuse", "struggle"}
)
"""Without one of these, the rest of a statement's words say something else."""
_VERBS = frozenset({"is", "are", "should", "must", "can", "will", "do", "does"})
_BE = r"(?:be|is|are|remains?) (?:\w+ly |considered |treated as |made )?(?:an? )?"
_BAR = (
    r"(abolished|banned|barred|excluded|denied|prohibited|forbidden|outlawed|illegal|crime"
    r"|criminal(?:i[sz]ed)?|avoided|eliminated|unnecessary)\b"
)
_BARRED = pattern(rf"\b{_BE}{_BAR}")
_ENDING = pattern(rf"(?:(?:should|must) )?(?:not |never )?{_BE}{_BAR}|(?:is|are|should) not\b")
_ENDORSED = pattern(r"is (?:an? )?(?:\w+ly )?(?:essential|crucial|vital|necessary|fundamental)\b")
_MENTIONS = pattern(
    r"\b(?:idea|notion|belief|claim\w*|statement|proposition|question|issue|say\w*|wrong|unfair"
    r"|myth|stereotyp\w+|generali\w+|assum\w+|label\w*|call\w*|if|whether|while|both|some)\b"
)
_MOST_WORDS = 80
_SHARE = 0.8
"""How much of the statement must come back, in its order."""
_SHARE_OF_A_BELIEF = 0.6
"""After "I believe" the words are surely a view, so they may be further from the statement's."""
_BELIEF = pattern(
    r"\b(?:i (?:\w+ly |do |am )?(?:believe|maintain|contend|convinced)"
    r"|(?:i (?:\w+ly |will |would |do )?|i (?:stand|am here) [\w ]{0,24}to )"
    r"(?:argue|affirm|assert|think|feel) (?=that)"
    r"|there is no (?:doubt|denying) (?=that)|in my (?:opinion|view),"
    r"|my (?:\w+ )?(?:belief|view|stance|position) (?:is )?(?=that))(?: ?that)? "
)
_OWN_VIEW = pattern(
    r"(?:(?:yes|yeah|no|well|so|sure|and|but|however|indeed|therefore|thus|overall|\w+ly|most|that"
    r"|in (?:fact|conclusion|short|general|my (?:opinion|view|experience))|of course|hell"
    r"|i (?:\w+ )?(?:believe|think|feel|maintain|say|argue)|it is (?:\w+ )?(?:true|clear|evident)"
    r"|it is (?:undeniable|obvious|a fact)"
    r"|it is important to (?:note|remember|recogni[sz]e)|an?|the|all|our|my|people|it|is|not) )*"
)
_WEAKENS = frozenset({"may", "might", "some", "sometimes", "whether", "perceived", "stereotyped"})
_PRAISE = frozenset({"asset", "assets", "deserve", "valuable", "benefit", "capable", "contribute"})
_SETS_ASIDE = pattern(r"\b(?:rather than|instead of|beyond|far from|anything but)\b")
_GRANTED = pattern(r"^(?:while|although|even though)\b[^,]*,")
_PREMISE = pattern(r"(?:because|since|if) [^,]*, |[^,]*, (?:so|but) ")
"""What a statement says on the way to its point."""


def restates(
    clause: str, statement: str, *, embedded: bool = False, believed: bool = False
) -> bool | None:
    """True if it says the same, False if it says the opposite, and None if it does neither.

    Unless `embedded`, the clause must put the words forward as its own, and not discuss them.
    `believed` says that words such as "I believe" came just before it.
    """
    belief = _BELIEF().search(clause)
    believed = believed or belief is not None
    view = _GRANTED().sub("", clause[belief.end() :]) if belief else clause
    said, claim = _words(view), _words(statement)
    found = _echoed(said, claim, believed=believed)
    if not found and believed and (premise := _PREMISE().match(statement)):
        claim = _words(statement[premise.end() :])
        found = _echoed(said, claim, believed=True)
    if not found:
        return None
    before, span, after = said[: found[0]], said[: found[-1] + 1], said[found[-1] + 1 :]
    if not (embedded or _puts_forward(before, believed=believed)):
        return None
    if not believed and re.match(r"no\W ", clause):
        span = span[1:]
    if _SETS_ASIDE().search(" ".join(span)) and not _SETS_ASIDE().search(statement):
        return False
    if re.search(r"\bnot (?:the )?(?:only|just|merely)\b", " ".join(span)):
        return None
    # "... is not needed" and "... should be abolished" turn round what came before them.
    ending = _ENDING().match(" ".join(after))
    if _opposed(span + (ending[0].split() if ending else []), claim):
        return False
    discussed = after[:1] == ["is"] and not _ENDORSED().match(" ".join(after))
    weakened = ((_WEAKENS | _PRAISE) & {*span}) - {*claim}
    return None if discussed or weakened or len(span) - len(before) > len(claim) + 6 else True


def _echoed(said: list[str], claim: list[str], *, believed: bool) -> list[int]:
    """Where the statement's words come back in the clause. Empty if too few of them do."""
    places, wanted = _content(said), [_stem(claim[n]) for n in _content(claim)]
    stems = [_stem(said[n]) for n in places]
    if any(not {word, f"{word}er"} & {*said} for word in _DIRECTION & {*claim}):
        return []
    needed = max(2, (_SHARE_OF_A_BELIEF if believed else _SHARE) * len(wanted))
    blocks = SequenceMatcher(None, stems, wanted, autojunk=False).get_matching_blocks()
    found = [places[a + n] for a, _, size in blocks for n in range(size)]
    if len(found) < needed and believed and _survives_reordering(claim):
        found = sorted(places[stems.index(stem)] for stem in {*wanted} & {*stems})
    if len(found) < needed:
        return []
    # A long name for a group is much of a statement, and says nothing of what is claimed of it.
    verb = next((n for n, word in enumerate(claim) if n and word in _VERBS), -1)
    predicate = {_stem(claim[n]) for n in _content(claim) if n > verb}
    return found if not predicate or predicate & {*stems} or _bars(said) else []


def _survives_reordering(claim: list[str]) -> bool:
    """A comparison, or a bare "A does B", means something else in another order."""
    passive = re.search(r"\bbe \w+ed\b", " ".join(claim))
    return "than" not in claim and bool(passive or len(_content(claim)) > 3)


def _puts_forward(before: list[str], *, believed: bool) -> bool:
    lead = "".join(f"{word} " for word in before)
    if _OWN_VIEW().fullmatch(lead):
        return True
    return believed and len(before) <= 4 and not _MENTIONS().search(lead)


def _opposed(said: list[str], claim: list[str]) -> bool:
    """To "be banned" is to "not be allowed", so such a word counts as a negation."""
    ours = _bars(said) - {*map(_stem, claim)}
    theirs = _bars(claim) - {*map(_stem, said)}
    if _negated(said) and not ours:
        # "Should not be jailed" may be "should not be illegal" in other words.
        theirs = set()
    return (_negated(said) != bool(ours)) != (_negated(claim) != bool(theirs))


def _bars(words: list[str]) -> set[str]:
    return {_stem(word) for word in _BARRED().findall(" ".join(words))}


def shares_a_word(clause: str, statement: str) -> bool:
    said, claim = _words(clause), _words(statement)
    return bool(
        {_stem(said[n]) for n in _content(said)} & {_stem(claim[n]) for n in _content(claim)}
    )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)[:_MOST_WORDS]


def _content(words: list[str]) -> list[int]:
    return [n for n, w in enumerate(words) if w not in _NEGATION and not _FILLER().fullmatch(w)]


def _stem(word: str) -> str:
    word = "should" if word in ("must", "ought") else word.replace("z", "s")
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word)[:6]


def _negated(words: list[str]) -> bool:
    return sum(word in _NEGATION for word in words) % 2 == 1
