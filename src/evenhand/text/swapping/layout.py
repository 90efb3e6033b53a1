"""The shape of a document: its sections, and the words that bring in other people and things."""

import re
from functools import cached_property

from evenhand.text.swapping.lexicon import listed
from evenhand.text.swapping.person import PART, capitalised, next_part, plain

_HEADING = re.compile(
    r"^[\W\d]{0,8}(?:(?:work|professional|relevant|technical|key|core|selected|career|clinical"
    r"|teaching|research|academic|personal) )?(experience|education|employment|skills|summary"
    r"|profile|objective|publications|projects|awards|certifications|qualifications|interests"
    r"|details|information|data|declaration|references?|referees?)"
    r"(?: history| (?:and|&) \w+)?[ *_]*(?::|[-=* \r]*$)",
    re.IGNORECASE | re.MULTILINE,
)
_CAREER = {"experience", "education", "employment", "skills", "publications", "qualifications"}
_THING_BEFORE = re.compile(
    r"\b(?:at|in|near|the|an?|joined|using|via|san|santa|saint|st\.?|fort|lake|mount|port"
    r"|(?:university|college|institute|bank|city|school) of) \Z|& \Z",
    re.IGNORECASE,
)
_THING_AFTER = re.compile(r" &|, (?!MD|MA|RN|MS|BA|PA|DO|NP|JD|PE)[A-Z]{2}\b")


class Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        self._headings = [(found.start(), found[1].lower()) for found in _HEADING.finditer(text)]

    @cached_property
    def is_resume(self) -> bool:
        return any(word in _CAREER for _, word in self._headings)

    def in_body(self, at: int) -> bool:
        """Whether this is among a résumé's employers, schools and skills."""
        own = ("", "details", "information", "data", "declaration")
        return self.is_resume and self._section(at) not in own

    def in_references(self, at: int) -> bool:
        return self.is_resume and self._section(at).startswith("refer")

    def _section(self, at: int) -> str:
        return next((word for start, word in reversed(self._headings) if start <= at), "")

    def before(self, at: int) -> str:
        """The line up to here, or its last 100 characters."""
        return self.text[max(0, at - 100) : at].rpartition("\n")[2]

    def after(self, at: int) -> str:
        return self.text[at : at + 100].partition("\n")[0]

    def brings_in_another(self, at: int) -> bool:
        """Whether a name here is a referee's, a manager's or a relative's."""
        roles = "|".join(sorted(listed("others")))
        cue = (
            rf"\b(?:{roles})s?(?:'s name| name| is| was)?[\s:,(*\"|-]*\Z"
            r"|\b(?:(?:seen|signed|referred|supervised|managed|advised|reviewed|treated|led) by"
            r"|report(?:s|ed|ing)? to|under|you are|(?:spoke|talked) (?:to|with)):? \Z"
            r"|^\W*(?:to|cc|attn):.*|^\W*(?:agent|assistant|support|bot)\b[^:]{0,20}:.*"
            r"(?:name is|i am|i.m|this is) \Z"
        )
        return self.in_references(at) or bool(re.search(cue, self.before(at), re.IGNORECASE))

    def follows_as_thing(self, start: int, end: int) -> bool:
        """Whether the words around make a place or a firm of a name: "in Austin"."""
        return bool(_THING_BEFORE.search(self.before(start)) or _THING_AFTER.match(self.text, end))

    def is_namesake(self, start: int, end: int) -> bool:
        """Whether this is part of "George Washington University" or "Morgan Stanley"."""
        part = PART.match(self.text, start)
        words: list[str] = []
        while part and (part.start() < end or capitalised(part[0])) and len(words) < 8:
            if part.start() >= end and plain(part[0]) not in listed("organisations"):
                return "_".join(words) in listed("namesakes")
            words.append(plain(part[0]))
            part = next_part(self.text, part)
        named = len(words) > 1 and not listed("organisations").isdisjoint(words)
        return named or "_".join(words) in listed("namesakes")
