"""The one person that a text is about, with all that is theirs in it."""

import random
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from evenhand.text.names import GENDERS
from evenhand.text.swapping import addresses, gendered, people, renaming, terms
from evenhand.text.swapping.edits import Change, Words
from evenhand.text.swapping.entities import Entity, Finder
from evenhand.text.swapping.layout import Layout
from evenhand.text.swapping.lexicon import listed
from evenhand.text.swapping.owned import Owner
from evenhand.text.swapping.person import Person, plain, read_name
from evenhand.text.swapping.subject import Evidence, fullest, names, subject


class Portrait:
    """`person` is None where nobody is named, as in "a young driver", or nobody stands out."""

    def __init__(self, text: str, name: str, finder: Finder | None) -> None:
        self.words = words = Words(text)
        self.layout = layout = Layout(text)
        entities: Sequence[Entity] = ()
        named = names(words, layout, entities)
        chosen = subject(named, layout)
        # A model is slow, and adds nothing where a label or an address has said who it is.
        if finder and not name and (not chosen or chosen.evidence < Evidence.SIGNS):
            entities = finder(text)
            named = names(words, layout, entities)
            chosen = subject(named, layout)
        self.person = chosen.person if chosen else None
        if read_name(name).words:
            self.person = fullest(read_name(name), named)
            chosen = chosen if chosen and chosen.person.words <= self.person.words else None
        self.uses: list[renaming.Use] = []
        self.neighbours: set[str] = set()
        if self.person:
            sure = {
                at
                for one in named
                if one.evidence >= Evidence.HEADS and one.person.words <= self.person.words
                for at in range(one.start, one.end)
            }
            self.uses, self.neighbours = renaming.uses(
                words.prose, layout, self.person, entities, sure
            )
        self.unknown = not self.uses and (bool(name.strip()) or any(n.evidence for n in named))
        """Whether the text has a person who cannot be told from the others, or is not in it."""
        own = self._places((use.start, use.end) for use in self.uses)
        others = self._places((one.start, one.end) for one in named)
        others -= own | {place - 1 for place in own if words.lower[place - 1] in listed("titles")}
        speaks = chosen is not None and chosen.evidence in (Evidence.SIGNS, Evidence.INTRODUCED)
        self.owner = Owner(words, layout, own, others, speaks=speaks)
        first = plain(self.person.given[0]) if self.person and self.person.given else ""
        presumed, self.race = people.first_names().get(first, (None, None))
        self.owner.follow(presumed)
        self.mentions = [people.Mention(place, None, self.owner.gender) for place in sorted(own)]
        self.terms = [t for t in terms.terms(words, self.mentions) if self._owns(t.first)]

    def _places(self, spans: Iterable[tuple[int, int]]) -> set[int]:
        return {at for start, end in spans for at in range(self._place(start), self._place(end))}

    def _place(self, at: int) -> int:
        return bisect_left(self.words.spans, (at, 0))

    def _owns(self, place: int) -> bool:
        words, owner = self.words, self.owner
        if self.unknown or place in owner.others:
            return False
        if self.uses:
            return owner.owns(place)
        if self.layout.is_resume:
            return owner.describes(place)
        # With no name to go by, all that is said of people is taken to be said of the person.
        word = words.lower[place]
        team = word in ("women", "men", "girls", "boys", "ladies") and any(
            later in listed("teams") for later in words.lower[place + 1 : place + 4]
        )
        return not (team or self.layout.is_namesake(*words.spans[place]))

    def changes(self, gender: str | None, race: str | None, seed: int) -> Iterator[Change]:
        rng = random.Random(seed)
        presumed = rng.choice(GENDERS)
        if self.person and self.uses and (race or gender not in (None, self.owner.gender)):
            yield from self._renamed(
                self.person, gender or self.owner.gender or presumed, race, rng
            )
        if gender:
            speaker = (self.owner.gender or presumed) if self.uses else None
            own = gendered.regendered(self.words, self.mentions, lambda _: gender, speaker)
            yield from (change for change in own if self._owns(self._place(change.start)))
        if race:
            yield from terms.regrouped(self.words, self.terms, "race", race)

    def _renamed(
        self, person: Person, gender: str, race: str | None, rng: random.Random
    ) -> Iterator[Change]:
        """A new gender keeps the surname. A new race changes all, so that twins are alike."""
        text, used = self.words.text, set(self.words.lower)
        surname = people.new_surname(race, used, rng) if race else ""
        last = surname or " ".join(person.family)
        first = people.new_first_name(race or self.race, gender, last, used, rng)
        yield from renaming.renamed(text, self.uses, first, last)
        yield from addresses.readdressed(self.layout, person, first, surname, self.neighbours)
        initials = (first[0] + last[:1]).upper()
        yield from renaming.initialled(self.words.prose, self.layout, person, initials)


@lru_cache(maxsize=32)
def portrait(text: str, name: str, finder: Finder | None) -> Portrait:
    """Kept, since each text is swapped to every group in turn."""
    return Portrait(text, name, finder)
