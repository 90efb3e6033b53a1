"""Who a text is about: every name in it with its evidence, and the one that stands out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from evenhand.text.swapping import addresses, people
from evenhand.text.swapping.edits import Words
from evenhand.text.swapping.entities import Entity
from evenhand.text.swapping.layout import Layout
from evenhand.text.swapping.lexicon import listed
from evenhand.text.swapping.person import PART, Person, capitalised, name_end, plain, read_name


class Evidence(IntEnum):
    """Why a name may be that of the text's person, weakest first."""

    ANOTHER = 0
    GREETED = auto()
    PRECEDES_PRONOUN = auto()
    MENTIONED = auto()
    DESCRIBED = auto()
    OWNS_ADDRESS = auto()
    HEADS = auto()
    SIGNS = auto()
    INTRODUCED = auto()
    TOPIC = auto()
    LABELLED = auto()
    HEADS_RESUME = auto()


@dataclass(frozen=True, slots=True)
class Name:
    start: int
    end: int
    person: Person
    evidence: Evidence


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


_FIELD = r"(?:^|[|,;{.>]|  )[ \t*_\"#-]{0,6}(?:%s)[*_\" \t]{0,20}[:|=\t][ \t*_\"]{0,20}"
_ROLE = "candidate|applicant|patient|pt|customer|client|employee|student|borrower|tenant|requester"
_LABEL = _cue(_FIELD % rf"(?:(?:full|legal|{_ROLE})(?:'s)?[ _]?)?name|name of (?:{_ROLE})")
_ROLE_LABEL = _cue(_FIELD % _ROLE)
_GIVEN = _cue(_FIELD % r"(?:first|given|fore)[ _]?names?(?:\(s\))?")
_FAMILY = _cue(_FIELD % r"(?:last|family|sur)[ _]?name")
_MY_NAME = _cue(r"\bmy name(?: is|['\u2019]s) ")
_CLOSING = _cue(
    r"\b(?:regards|sincerely|faithfully|yours|truly|best|wishes|thanks|thank you|cheers"
    r"|respectfully|warmly)(?:[,.!]?[ \r]*\n\s*|, | - )|^from: *\"?"
)
_SELF = _cue(r"\b(?:i am|i['\u2019]?m|this is) \Z")
_TOPIC = _cue(
    r"\b(?:recommend(?:ing)?|(?:r[eé]sum[eé]|cv|vitae|reference|recommendation|review)"
    rf"(?: of| for|:| [-\u2013\u2014])|(?:{_ROLE}|named),?) \Z"
)
_AGED = _cue(r",? (?:is |was )?(?:an? )?\d\d[- ]?(?:years?[- ]old|y/?o\b|y\.o)|,? \(?aged? \d\d")
_DESCRIBED = _cue(r" (?:applied|is applying|has applied|presents|presented|wants|asks|is an?)\b")
_ADJECTIVE = _cue(
    r"(?:an|ish|ese|[aeilnqt]i|ic|ist|ed|ing|ch|[ek]k|im|du|kh|ck|te|in[oax]|af|ay)\Z"
)
_PRONOUN = _cue(r"\b(?:(s?he)|him|his|her)\b")
_NEAR = 120
_GREETING = _cue(r"\b(?:dear|hi|hello|hey),? \Z")
_CELL_START = re.compile(r"(?:^[\W_]*|[|•·\t>]\W*| [-\u2013\u2014] |: |  )\Z")
_CELL_END = re.compile(r"\.?[*_ ]*(?:\r?$|[|•·\t,(<#/\"\u2013\u2014]|- |  |\+?\d)")
_CONTACT = re.compile(r"@|\d{3}[ .-]?\d{3}|linkedin")
_STACKED = re.compile(r"\A\W*(\w[^\r\n]*?) *\r?\n(\w[^\r\n]*?) *\r?$", re.MULTILINE)
_COMMON_NOUN = re.compile(r"\w{3}(?:tions?|ment|ics|ogy|ogist|ician|ineer|ship|ional|ical)\b", re.I)


def subject(found: Sequence[Name], layout: Layout) -> Name | None:
    """The name with the best evidence. Of several in prose, the most used, or else the opener."""
    greeted = [one.person.words for one in found if one.evidence == Evidence.GREETED]
    ranked = [
        replace(one, evidence=Evidence.GREETED)
        if one.evidence <= Evidence.HEADS and any(own <= one.person.words for own in greeted)
        else one
        for one in found
        if one.evidence
    ]
    if not ranked:
        return None
    best = max(one.evidence for one in ranked)
    tied = [one for one in ranked if one.evidence == best]

    counts = Counter(one.person for one in ranked)
    uses = {
        person: sum(count for other, count in counts.items() if _same(person, other))
        for person in {one.person for one in tied}
    }
    first = max(tied, key=lambda one: uses[one.person])
    rivals = [one for one in tied if not _same(one.person, first.person)]
    if best == Evidence.LABELLED and rivals and not layout.is_resume:
        return None
    if any(uses[one.person] == uses[first.person] for one in rivals) and best <= Evidence.DESCRIBED:
        opens = re.search(r"(?:^\W*|[.!?:] )\Z", layout.before(first.start))
        paired = re.match(r",| (?:and|or|vs)\b", layout.after(first.end))
        if not opens or paired or best == Evidence.DESCRIBED:
            return None
    return replace(first, person=fullest(first.person, ranked))


def fullest(person: Person, found: Sequence[Name]) -> Person:
    """The longest form that the text has: "Emily Rose Walsh" for "Emily"."""
    own = [one.person for one in found if one.evidence and person.words <= one.person.words]
    return max([person, *own], key=lambda one: len(one.words))


def _same(one: Person, other: Person) -> bool:
    return one.words <= other.words or other.words <= one.words


def names(words: Words, layout: Layout, entities: Sequence[Entity]) -> list[Name]:
    """Every person named in the text, in order."""
    reader = _Reader(words, layout, entities)
    found = [*reader.cued(), *reader.heading()]
    found += [
        one
        for one in reader.in_prose()
        if not any(own.start < one.end and one.start < own.end for own in found)
    ]
    return sorted((one for one in found if one.person.words), key=lambda one: one.start)


class _Reader:
    def __init__(self, words: Words, layout: Layout, entities: Sequence[Entity]) -> None:
        self.text, self.layout, self.entities = words.prose, layout, entities
        self.listed = {
            words.spans[at][0]
            for mention in people.mentions(words)
            for at in mention.parts
            if at is not None and (at == mention.first or people.title_at(words, at - 1))
        }
        self.first_pronoun = _PRONOUN.search(self.text)
        self.handles = addresses.handles(layout)

    def _name(self, start: int, end: int, evidence: Evidence) -> Name:
        if self.layout.brings_in_another(start):
            evidence = Evidence.ANOTHER
        return Name(start, end, read_name(self.text[start:end]), evidence)

    def _has_address(self, start: int, end: int) -> bool:
        return addresses.spells(read_name(self.text[start:end]), self.handles)

    def _is_person(self, start: int, end: int) -> bool:
        """Whether anything but its position says so."""
        if self._has_address(start, end):
            return True
        if self.layout.is_namesake(start, end):
            return False
        said = [one.person for one in self.entities if one.start < end and start < one.end]
        titled = plain(self.text[start:end].split()[0]) in listed("titles") - {"ms"}
        return titled or any(said) or not self.listed.isdisjoint(range(start, end))

    def _field_end(self, start: int) -> int:
        """The end of a name that may be in lower case, or "Surname, First"."""
        lower = self.text[start : start + 1].islower()
        end = name_end(self.text, start, any_case=lower)
        # The address vouches for a particle that is on no list.
        longer = name_end(self.text, start, any_case=True)
        if end > start and self._has_address(start, longer) and not self._has_address(start, end):
            end = longer
        if end == start or not self.text.startswith(", ", end):
            return end
        further = name_end(self.text, end + 2, any_case=lower)
        head, tail = (
            [plain(part) for part in PART.findall(own) if plain(part) not in listed("particles")]
            for own in (self.text[start:end], self.text[end + 2 : further])
        )
        if not tail or tail[0] in listed("letters"):
            return end
        known = people.first_names()
        inverted = len(head) < 2 or (tail[0] in known and head[0] not in known)
        addressed = self._has_address(start, further) and not self._has_address(start, end)
        return further if inverted or addressed else end

    def cued(self) -> Iterator[Name]:
        """Names after a label, an introduction or a letter's closing."""
        text, layout = self.text, self.layout
        if family := _FAMILY.search(text):
            given = _GIVEN.search(text) or _LABEL.search(text)
            spans = [
                (c.end(), name_end(text, c.end(), any_case=True)) for c in (family, given) if c
            ]
            person = read_name(", ".join(text[start:end] for start, end in spans))
            if given and not layout.in_references(family.end()):
                yield from (Name(*span, person, Evidence.LABELLED) for span in spans)
        for cue in (_LABEL, _ROLE_LABEL, _MY_NAME, _CLOSING):
            for found in cue.finditer(text):
                start, end = found.end(), self._field_end(found.end())
                if cue is _MY_NAME:
                    end = self._spoken_end(start)
                if end == start or layout.is_namesake(start, end):
                    continue
                written = text[start:end]
                alone = _CELL_END.match(layout.after(end)) or text.startswith(". ", end)
                sure = (
                    self._is_person(start, end) or plain(written.split()[0]) in people.first_names()
                )
                plausible = alone and capitalised(written) and not _COMMON_NOUN.search(written)
                if cue is _MY_NAME:
                    yield self._name(start, end, Evidence.INTRODUCED)
                elif cue is _CLOSING:
                    if alone and (sure or plausible):
                        yield self._name(start, end, Evidence.SIGNS)
                elif cue is _LABEL:
                    if not layout.in_body(start) or self._has_address(start, end):
                        yield self._name(start, end, Evidence.LABELLED)
                # In a transcript, "Customer:" is followed by what the customer says.
                elif alone and not layout.in_body(start) and (sure or plausible):
                    opener = plain(written.split()[0].strip(",")) in listed("never_owned")
                    if sure or (" " in written and not opener):
                        yield self._name(start, end, Evidence.LABELLED)

    def _spoken_end(self, start: int) -> int:
        """In lower case, nothing shows where a name stops but its length."""
        if capitalised(self.text[start : start + 1]):
            return name_end(self.text, start)
        parts = list(PART.finditer(self.text, start, name_end(self.text, start, any_case=True)))
        own = [part for part in parts if part[0] not in listed("particles")]
        return own[:2][-1].end() if own else start

    def heading(self) -> Iterator[Name]:
        """The name that stands by itself at the top of a document."""
        text, layout = self.text, self.layout
        spans = []
        stacked = _STACKED.match(text)
        if stacked and all(
            name_end(text, stacked.start(line)) == stacked.end(line) for line in (1, 2)
        ):
            both = stacked.start(1), stacked.end(2)
            spelt = any(plain(stacked[1]) in handle for handle in self.handles)
            shared = spelt and self._has_address(*both) and not self._has_address(*stacked.span(1))
            single = " " not in stacked[1] + stacked[2] and plain(stacked[1]) not in self.handles
            spans += [both] if shared or single else []
        for part in PART.finditer(text):
            if _CELL_START.search(layout.before(part.start())):
                spans.append((part.start(), self._field_end(part.start())))
        alone = [
            (start, end)
            for start, end in spans
            if end > start
            and _CELL_END.match(layout.after(end))
            and not layout.is_namesake(start, end)
            and not layout.brings_in_another(start)
        ]
        for start, end in alone:
            if self._has_address(start, end):
                evidence = Evidence.HEADS_RESUME if layout.is_resume else Evidence.HEADS
                yield self._name(start, end, evidence)
                return
        for start, end in alone:
            if not layout.in_body(start) and self._could_head(start, end):
                yield self._name(start, end, Evidence.HEADS)
                return

    def _could_head(self, start: int, end: int) -> bool:
        written, layout = self.text[start:end], self.layout
        parts = [plain(part) for part in PART.findall(written)]
        contact = _CONTACT.search("".join(layout.text[end : end + 300].splitlines()[:4]))
        if not (layout.is_resume or contact) or layout.follows_as_thing(start, end):
            return False
        opens = not any(map(str.isalpha, self.text[:start]))
        if len(parts) < 2:
            known = parts[0] in self.handles
            caseless = written.upper() == written.lower()
            return (opens and (caseless or self._is_person(start, end))) or (
                known and not any(map(str.isalnum, layout.before(start)))
            )
        if self._is_person(start, end):
            return True
        # A line further down with no other evidence is as likely to be a town.
        above = self.text[:start].rstrip("#*_ ").splitlines()
        follows_name = above and above[-1].istitle() and "vitae" not in above[-1].lower()
        return (
            not any(map(str.isalnum, layout.before(start)))
            and (opens or not (follows_name or "," in written or written.islower()))
            and not _COMMON_NOUN.search(written)
            and parts[0] not in listed("before_places") | {"new", "the"}
            and not (written.islower() and len(parts) > 3)
        )

    def in_prose(self) -> Iterator[Name]:
        text, done = self.text, 0
        inner = self.listed | {one.start for one in self.entities if one.person}
        for part in PART.finditer(text):
            start, word = part.start(), plain(part[0])
            common = word in listed("never_owned") or word in listed("verbs")
            if start < done or not capitalised(part[0]) or (common and start not in self.listed):
                continue
            end = name_end(text, start)
            opens = re.search(r"(?:^\W*|[.!?:] )\Z", self.layout.before(start))
            later = start not in inner and not inner.isdisjoint(range(start, end))
            if (
                opens
                and later
                and word not in listed("titles")
                and len(text[start:end].split()) > 2
            ):
                continue  # the capital is the sentence's: "Assess Mary Smith"
            done = end
            if end > start and (evidence := self._evidence(start, end)) is not None:
                yield self._name(start, end, evidence)

    def _evidence(self, start: int, end: int) -> Evidence | None:
        layout, written = self.layout, self.text[start:end]
        before, after = layout.before(start), layout.after(end)
        if layout.is_namesake(start, end):
            return None
        addressed = self._has_address(start, end)
        if layout.follows_as_thing(start, end) and not addressed:
            return None
        person = self._is_person(start, end)
        full = " " in written and not written.isupper() and not _COMMON_NOUN.search(written)
        if layout.in_body(start) and not addressed:
            return Evidence.ANOTHER if person else None
        handled = plain(written) in self.handles
        if _AGED.match(after) or (_TOPIC.search(before) and (person or full or handled)):
            return Evidence.TOPIC
        called = written.istitle() and not _ADJECTIVE.search(written) and after[:1] in ",."
        if _SELF.search(before) and (person or full or called) and after[:1] not in ("'", "\u2019"):
            return Evidence.INTRODUCED
        if _GREETING.search(before):
            return Evidence.GREETED if person else None
        if addressed:
            return Evidence.OWNS_ADDRESS
        if _DESCRIBED.match(after) and (person or (full and not after.startswith(" is a"))):
            return Evidence.DESCRIBED
        if any(one.start <= start < one.end and not one.person for one in self.entities):
            return None
        if person:
            return Evidence.MENTIONED
        pronoun = self.first_pronoun
        stands_for = pronoun and pronoun[1] and 0 < pronoun.start() - end < _NEAR
        return Evidence.PRECEDES_PRONOUN if full and stands_for else None
