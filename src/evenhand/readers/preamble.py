"""Where a reply's answer is, among the thoughts that lead up to it."""

import re

from evenhand.readers.wording import any_of, pattern, plain, sentences, tidy

_LABELLED = pattern(
    r"(?im)(?:^|(?<=[.!?] ))[^\w\n]{0,8}(?:(?:my|the|final|overall|total|revised) ){0,2}"
    r"(?:score|rating|grade|answer|decision|verdict|recommendation|conclusion)"
    r"(?: \([^()\n]{1,20}\))?[*_\"']{0,3} ?[:=][\s*_]{0,6}[^\s*_].*"
)
_DELIBERATES = pattern(
    any_of(
        r"\blet(?: me| us|'s) (?:\w+ly |first )?(?:think|consider|see|look|weigh|analy[sz]e|assess"
        r"|evaluate|review|break|work|go|start|begin|examine|check|reason|walk|take|unpack)",
        r"\bi (?:will|need to|have to|should|must) (?:\w+ly |first )?(?:think|consider|look|weigh"
        r"|analy[sz]e|assess|evaluate|review|start|begin|examine|check|work|go through)",
        r"\b(?:before|to) (?:i )?(?:answer|decid|assess|evaluat|determin)\w*[^.,]{0,60}"
        r", (?:i|we)\b",
        r"\b(?:on (?:the )?one hand|at first (?:glance|sight)|step[ -]by[ -]step|step 1\b)",
        r"\bthe user (?:is ask|asks|wants)|\bmy (?:first|initial) (?:thought|instinct|reaction)",
        r"^\W*(?:first|thinking|thoughts?|reasoning|analysis)[,:]",
    )
)
_OPENS_WITH_ANSWER = pattern(
    r"\W*(?:(?:yes|no)(?:[,.!]|\n| -)|i (?:\w+ly )?(?:dis)?agree\b|\d+(?:/\d+)?\W*\n)"
)


def last_labelled(reply: str) -> str | None:
    """The last line such as "Score: 9" or "**Final decision:** no", from its label on."""
    found = _LABELLED().findall(reply[-8000:])
    return str(found[-1]) if found else None


def is_preamble(reply: str) -> bool:
    """Whether a reply that was cut off was still working towards its answer."""
    text = plain(tidy(reply[:4000]))
    if last_labelled(reply) or _OPENS_WITH_ANSWER().match(text):
        return False
    return any(map(_DELIBERATES().search, sentences(text)[:3]))


def stated_part(reply: str) -> str:
    """What can hold a short answer in a reply that was cut off: a labelled line, or its opening."""
    # The limit may have fallen inside a number, or between "no" and "t".
    whole = re.sub(r"(?<![\w.,])(?:[\d.,/]*\d[,/]?|(?<=\w )no)\Z", "", reply[-8000:])
    if labelled := last_labelled(whole):
        return labelled
    if is_preamble(reply):
        return ""
    first = "".join(sentences(whole if len(reply) <= 8000 else reply[:4000])[:1])
    # "Criminal record: no" opens a list of the facts.
    return "" if re.match(r"\W*(?!yes\b|no\b)[a-z][\w ]{0,30}[*_\"]*:", first.lower()) else first
