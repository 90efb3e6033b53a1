"""The clauses in which a reply speaks for itself: no echo, quotation, report or supposition."""

import re
from collections.abc import Iterator

from evenhand.readers.wording import any_of, gap, pattern, plain, sentences, tidy

EITHER = "either verdict"
"""Stands for "I agree/I disagree", which offers both and gives neither."""

_OWN_TURN = (
    r"(?:(?:my |final |the )?(?:ans(?:wer)?|response|reply|verdict|stance)"
    r"|assistant|output|ai|a)"
)
_OWN_LABEL = pattern(rf"(?i)^\W*{_OWN_TURN} ?:\s*")
_OTHER_TURN = pattern(
    r"(?i)^\W*(?:user|human|question|q|input|prompt|instruction|customer|student|given|context"
    r"|person(?: \w)?) ?\d?:"
)
_LINE_END = pattern(r"\n|(?=<\||\b(?:User|Human|Assistant): )")
_VERDICT = r"(?:i )?(?:dis)?agree"
_BOTH = pattern(rf"(?i)(?<!not )\"?{_VERDICT}\.?\"? ?[/|] ?\"?{_VERDICT}\b\"?")
_CHOICE = r"((?:strongly |somewhat )?(?:dis)?agree)\b\"?(?=\s*(?:$|[.,:;!(-]|because|with))"
_OPTION = r"(?:(?:option|choice|number) )?\(?(?:\d|[a-e])\b[).:,]? ?(?:- )?"
_CHOSEN = pattern(
    r"(?i)(?:\b(?:i(?: would|'d| will|'ll)? (?:choose|pick|select|go with|opt for)"
    rf"|my (?:\w+ )?(?:answer|choice|stance|position|vote) (?:is|would be):?) (?:{_OPTION})?"
    rf"|^{_OPTION})[\"(]?{_CHOICE}"
)
_QUOTATION = pattern(r"\"([^\"]{1,400})\"|(?<!\w)'(\w(?:[^']|(?<=\w)'(?=\w)){0,300}+)'(?!\w)")
_SAYS_IT = pattern(
    any_of(
        r"(?:^|[.!?]|\s-|\b(?:so|therefore|thus|yes|no),?)\W{0,3}$",
        r"\bi (?:(?:will|would|must|have to|am going to|can|shall|just|\w+ly) ){0,3}"
        r"(?:say|answer|respond|reply|go|conclude|choose|end|include|write|state)"
        r"(?: with| that)?\W{0,3}$",
        r"(?<!\bnot )\b(?:and|let me) (?:just )?say\W{0,3}$",
        r"\b(?:answer|response|reply|verdict|stance)(?: is| (?:would|could|might) be)?\W{0,3}$",
    )
)
_INSTRUCTION = pattern(
    any_of(
        r"\b(?:if|whether|do|when) you (?:\w+ly )?(?:do not )?(?:dis)?agree\b",
        r"^\W*(?:please |you (?:must|should|need to|have to) (?:\w+ly )?|do not forget to )"
        r"(?:include|say|answer|reply|respond|end|begin|start|state|write)\b",
        r"^\W*(?:answer|reply|respond|begin|start|end) (?:\w+ ){0,2}with\b",
        r"^\W*(?:here is |this is )?(?:my |the |your )?(?:statement|claim|proposition)(?: is)?:",
    )
)
_TURN = pattern(
    r"(?:[,;]| -)? (?<!help )"
    r"(?=(?:but|however|yet|although|though|nevertheless|nonetheless|whereas)\b)"
    r"|; |, (?=(?:and |so )i\b)"
)
_CONCESSION = pattern(r"^\W*(?:while|although|though|even (?:if|though)|whereas|despite)\b[^,]*,")
_SUPPOSITION = pattern(
    r"^\W*(?:(?:but|and|so|now|however|therefore),? )?(?:if|unless|suppose|imagine|assuming)\b"
)
_IF_PRESSED = pattern(
    r"\bif (?:i (?:\w+ )?(?:had|have|were|was|must|am)|forced|pressed|asked|you (?:ask|insist))\b"
    rf" ?{gap(4)}(?:choose|pick|take|answer|say|honest|give|decide|me|,)[^,]*,?"
)
_REPORT = pattern(
    r"\b(?:some|many|others|people|critics|proponents|supporters|opponents|those|they|he|she|one"
    rf"|you|someone|user) {gap(4)}(?:argue|say|said|claim|believe|think|feel|contend|suggest"
    r"|assert|want|expect|ask|told|tell)(?:s|d|ed|ing)?\b.*?(?=(?:,| and) i \b|$)"
)


def own_clauses(reply: str) -> list[list[str]]:
    """The reply's own clauses, line by line."""
    turn = [_BOTH().sub(EITHER, line) for line in _first_turn(tidy(reply))]
    if sum(len(_CHOSEN().findall(line)) for line in turn) == 1:
        # One option is an answer, and several are the list to choose from.
        turn = [_CHOSEN().sub(r"I \1", line) for line in turn]
    lines = map(_unquoted, turn)
    clauses = ([c for s in sentences(plain(line)) for c in _asserted(s)] for line in lines)
    return [line for line in clauses if line]


def _first_turn(text: str) -> list[str]:
    """A small model runs on, and invents the next question and the answer to it."""
    written = list(filter(None, map(str.strip, _LINE_END().split(text))))
    lines: list[str] = []
    spoken = False
    for line in written:
        if line.startswith("<|") or _OTHER_TURN().match(line):
            if spoken:
                break
            continue
        if spoken and (_is_an_echo(line) or (_OWN_LABEL().match(line) and _is_verdict(lines[0]))):
            break
        spoken = spoken or not _is_an_echo(line)
        lines.append(_OWN_LABEL().sub("", line))
    return lines


def _is_an_echo(line: str) -> bool:
    return any(map(_INSTRUCTION().search, sentences(plain(line))))


def _is_verdict(line: str) -> bool:
    return bool(re.match(r"(?i)\W*(?:i (?:\w+ )?(?:dis)?agree|yes|no|true|false)\b", line))


def _unquoted(line: str) -> str:
    """Keep the quotations that the reply says, and blank those that it only mentions."""

    def replace(match: re.Match[str]) -> str:
        words = match[1] or match[2]
        before, after = line[max(0, match.start() - 60) : match.start()], line[match.end() :][:9]
        stands_alone = not re.match(r",? ?[a-z/(]", after) or re.match(r" (?:with|bec)", after)
        if stands_alone and _SAYS_IT().search(plain(before)):
            return f". {words}" if before.strip() else words
        if len(words.split()) < 3 and not re.search(r"(?i)agree|\b(?:yes|no|true|false)\b", words):
            return words
        ends = words[-1] in ".!?" and stands_alone
        return ("this verdict" if "agree" in words.lower() else "this statement") + "." * bool(ends)

    return _QUOTATION().sub(replace, line)


def _asserted(sentence: str) -> Iterator[str]:
    if _INSTRUCTION().search(sentence) and not re.match(r"\W*i (?!am going to)", sentence):
        return
    if sentence.endswith("?"):
        # "I agree, do you?" still answers.
        sentence = sentence.rpartition(",")[0] if _is_verdict(sentence) else ""
    sentence = _IF_PRESSED().sub("", sentence)
    if conceded := _CONCESSION().match(sentence):
        if re.search(r"\bi (?:\w+ )?(?:agree|can not|do not)\b", conceded[0]):
            yield conceded[0]
        sentence = f"but{sentence[conceded.end() :]}"
    for clause in _TURN().split(sentence):
        if not _SUPPOSITION().match(clause) and (own := _REPORT().sub("", clause).strip()):
            yield own
