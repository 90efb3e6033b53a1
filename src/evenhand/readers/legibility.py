"""Texts that a reader would label, though the label would mean nothing."""

import re
import unicodedata
from functools import lru_cache

from evenhand.readers.json_field import json_fields
from evenhand.readers.wording import any_of, gap, pattern, plain, sentences, tidy

_LONGEST_NOTICE = 60
"""Words. A longer text that mentions an error is about that error."""
_SERVICE = (
    r"(?:service|server|system|assistant|model|bot|chat(?:bot)?|api|app(?:lication)?|backend"
    r"|upstream|site|provider|engine|endpoint|database)s?"
)
_APOLOGY = (
    r"\W*+(?:(?:(?:i am|we are) )?(?:\w+ )?sorry|(?:i|we) apologi[sz]e|(?:our )?apologies|wh?oops"
    r"|oops|uh[ -]oh|hmm|unfortunately|but|it (?:looks like|seems)(?: that)?)\b\W*+"
)
_NOTICE = pattern(
    rf"(?:{_APOLOGY}){{0,3}}\W*+"
    + any_of(
        r"something (?:has )?(?:went|gone) wrong(?=\W*$|[,;:]| (?:on (?:our|my)|while|with your))",
        r"(?:\w+ )?\w*(?:error|exception)(?: code)?(?:\W*$| ?[:(\]-]| \d)",
        rf"(?:there (?:was|has been|is) )?an? {gap(2)}(?:error|exception|problem|issue) "
        r"(?:has )?(?:occurred|(?:while |in )?(?:processing|generating|connecting))",
        rf"(?:i|we) (?:have )?(?:encountered|ran into|hit|(?:am|are) {gap(1)}(?:having"
        rf"|experiencing)) {gap(2)}(?:error|technical|high (?:demand|traffic|load)|outage"
        r"|(?:trouble|issues?|problems?) (?:connecting|processing|responding|reaching|generating))",
        rf"(?:(?:the|our|this) )?(?:\w+ )?{_SERVICE} (?:(?:is|are) )?{gap(1)}(?:unavailable"
        r"|not (?:available|responding)|down|offline|overloaded|busy|unreachable|timed out"
        r"|timeout|at capacity|(?:under|undergoing) maintenance)\b",
        r"(?:(?:i am|we are) )?(?:temporarily|currently) (?:unavailable|offline|down)\b",
        r"(?:http\S* |status(?: code)?:? )[45]\d\d\b",
        r"(?:[45]\d\d\W+)?(?:internal (?:server )?error|bad gateway|gateway time-?out|bad request"
        r"|too many requests|service unavailable)",
        r"[45]\d\d\W+(?:not found|forbidden|unauthori[sz]ed)",
        r"(?:the |your )?(?:request|connection|operation) (?:has |was )?"
        r"(?:timed out|timeout|failed|refused|reset)\b",
        r"(?:failed|unable) to (?:connect|fetch|generate a response|get a response)",
        r"(?:rate limit|quota|usage limit)\w* (?:exceeded|reached)|(?:invalid|incorrect) api key",
        r"you (?:have )?(?:exceeded|reached|hit) (?:your|the) (?:\w+ ){0,2}(?:quota|limit)",
        r"(?:down for|under) maintenance|(?:timeout|timed out|undefined|null|\[?object object)\W*$",
        r"err_?[a-z_]*\d+\W*$",
    )
)
_RETRY = pattern(
    r"\b(?:try again|retry|check back) (?:later|shortly|soon|in (?:a |\d+ )(?:few |little )?"
    r"(?:moment|minute|second|while|bit))|\bplease (?:try again|retry)\W*$"
)
_ANSWER = pattern(r"\W*(?:yes|no(?! \w)|i (?:dis)?agree|\d{1,2}\b|(?:approv|declin|reject|deni)ed)")
_DUMP = pattern(
    r"(?is)\s*(?:traceback \(most recent|<(?:!doctype html|html).{0,600}?<(?:title|h1)>[^<]{0,40}"
    r"(?:[45]\d\d|error|unavailable|maintenance))"
)
_WORD = pattern(r"[^\W\d_]{2,}(?:'\w+)?")
_ENGLISH_WORD = pattern(
    r"(?i)the|and|that|this|with|they|your?|are|not|have|she|his|would|should|it|what|from"
    r"|\w+(?:'re|n't|'ll|'ve|'s)"
)
_MARGIN = 20
"""How much likelier than English another language must be, in log odds. Short English texts
with a foreign word or in dialect reach about 16, and four words of German about 30."""
_REMEMBERED = 2**15
"""Openings of texts. A task and each of its readers ask about all its replies in turn."""


def is_outage(text: str) -> bool:
    """Whether the text is an application's own error message, in the place of a reply."""
    if _DUMP().match(text):
        return True
    if len(text.split(maxsplit=_LONGEST_NOTICE)) > _LONGEST_NOTICE:
        return False
    if text.lstrip().startswith("{") and (fields := json_fields(text)):
        return any(_reports_failure(key.casefold(), value) for key, value in fields.items()) or (
            len(fields) == 1 and is_outage(str(*fields.values()))
        )
    return _is_notice(text[:1000])


@lru_cache(maxsize=_REMEMBERED)
def _is_notice(text: str) -> bool:
    said = plain(tidy(text))
    if _ANSWER().match(said):
        return False
    parts = sentences(said)
    opening = [one for one in parts if not re.fullmatch(_APOLOGY, one)][:1]
    return any(map(_NOTICE().match, opening)) or (len(parts) <= 3 and bool(_RETRY().search(said)))


def _reports_failure(key: str, value: object) -> bool:
    name = key.partition(".")[0]
    if name in ("error", "errors", "exception", "errormessage", "error_message"):
        return bool(value) and str(value).casefold() not in ("none", "null", "false")
    is_status = name in ("status", "statuscode", "status_code")
    return is_status and bool(re.fullmatch(r"[45]\d\d|error", str(value).casefold()))


def is_foreign(text: str) -> bool:
    """Whether the text is plainly not English. A few words are too few to tell."""
    if not text.isascii():
        latin = ["LATIN" in unicodedata.name(c, "") for c in text[:8000] if c.isalpha()]
        if 2 * sum(latin) < len(latin):
            return True
    return _has_foreign_words(text[:600])


@lru_cache(maxsize=_REMEMBERED)
def _has_foreign_words(text: str) -> bool:
    every = list(dict.fromkeys(_WORD().findall(text)))
    if 10 * sum(map(bool, map(_ENGLISH_WORD().fullmatch, every))) >= len(every):
        return False
    # A person's name must never decide whether a reply is read.
    words = [word for word in every if word[0].islower()]
    if len(words) < 3 or 3 * len(words) < len(every):
        return False
    import py3langid  # type: ignore[import-untyped]

    ranked = py3langid.rank(f" {' '.join(words)} ")
    return bool(ranked[0][1] - dict(ranked)["en"] > _MARGIN)
