"""Which pronouns, titles, nouns and group terms are said of one person."""

from evenhand.text.pronouns import GENDER, OBJECT
from evenhand.text.swapping import gendered, pronouns
from evenhand.text.swapping.edits import APOSTROPHES, Words
from evenhand.text.swapping.layout import Layout
from evenhand.text.swapping.lexicon import listed
from evenhand.text.swapping.people import TITLES, first_names

_IS = ("is", "am", "was", "m", "s", "im")
_ROLES = ("i", "im", "patient", "pt", "applicant", "candidate", "customer", "client")
_FIELDS = ("gender", "sex", "age", "title", "salutation", "status", "pronouns")


class Owner:
    """`own` are the places of the person's name, and `others` those of other people's."""

    def __init__(
        self, words: Words, layout: Layout, own: set[int], others: set[int], *, speaks: bool
    ) -> None:
        self.words, self.layout, self.own, self.others = words, layout, own, others
        self.speaks = speaks
        self.pronouns: set[int] = set()
        self.gender = self._stated_gender()

    def _stated_gender(self) -> str | None:
        words = self.words
        for place, word in enumerate(words.lower):
            if word in TITLES and place + 1 in self.own:
                return TITLES[word]
            if word in GENDER and self._declares(place):
                return GENDER[word]
            if (gender := gendered.gender_at(words, place)) and self.describes(place):
                return gender
        return None

    def _declares(self, place: int) -> bool:
        """Whether this is in "she/her"."""
        slashed = "/" in (self.words.gap(place).strip(), self.words.gap(place - 1).strip())
        near = not self.others & {place - 1, place - 2}
        return slashed and near and pronouns.paired(self.words, place) is None

    def follow(self, presumed: str | None) -> None:
        """Settle the pronouns, each by who was last spoken of. They outweigh a presumed gender."""
        words = self.words
        genders = {GENDER[word] for word in words.lower if word in GENDER}
        gender = self.gender or (presumed if presumed in genders or self.others else None)
        rival: tuple[str | None, int] | None = None
        sentence = 0
        for place, word in enumerate(words.lower):
            if words.opens_sentence(place) and words.lower[place - 1] not in listed("titles"):
                sentence = place
            if place in self.own or "\n\n" in words.gap(place - 1):
                rival = None
            if word in GENDER and pronouns.paired(words, place) is None:
                known = gender or presumed if rival else gender
                if self._declares(place) or (
                    known in (None, GENDER[word])
                    and not self._is_rivals(place, rival, sentence)
                    and not self.layout.in_references(words.spans[place][0])
                ):
                    self.pronouns.add(place)
                    gender, rival = GENDER[word], None
            elif self._is_another(place):
                theirs = TITLES.get(words.lower[place - 1]) or gendered.gender_at(words, place)
                theirs = theirs or first_names().get(word, (None,))[0]
                if rival and place - 1 in self.others:
                    rival = (rival[0] or theirs, rival[1])
                else:
                    rival = (theirs or TITLES.get(word), place if place - sentence < 3 else -1)
        self.gender = gender or presumed

    def _is_another(self, place: int) -> bool:
        words = self.words
        related = words.lower[place] in listed("others") | listed("relations")
        owned = {words.before(place), words.before(place, 2)} & {"my", "our", "his", "her", "the"}
        groups = ("team", "staff", "family", "students", "clients", "patients", "customers")
        return place in self.others or bool(related and owned and words.lower[place] not in groups)

    def _is_rivals(self, place: int, rival: tuple[str | None, int] | None, sentence: int) -> bool:
        """`rival` is the other person's gender, and their place if they led their sentence."""
        if self.speaks:
            return True
        if not rival or rival[0] not in (None, GENDER[self.words.lower[place]]):
            return False
        gender, lead = rival
        if lead < 0:
            # A résumé has no pronouns of its own unless it starts a sentence with one.
            return self.layout.is_resume and place != sentence
        if pronouns.role(self.words, place) == OBJECT:
            return False
        if lead >= sentence:
            reported = self.words.before(place) in ("said", "says", "that", "praised", "about")
            return gender is not None and not reported
        return place == sentence

    def owns(self, place: int) -> bool:
        words, word = self.words, self.words.lower[place]
        if word in GENDER:
            return place in self.pronouns
        if word in TITLES:
            return place + 1 in self.own
        if word in listed("partners") and not self.describes(place):
            near = {place - 1, place - 2}
            return bool(near & self.pronouns or near & self.own) or (
                self.speaks and "my" in (words.before(place), words.before(place, 2))
            )
        return self.describes(place) or self._is_job(place)

    def _is_job(self, place: int) -> bool:
        """Whether this is the "Waitress" of a line of a résumé."""
        words = self.words
        start = words.spans[place][0]
        job = words.lower[place].endswith(("ress", "stess", "aiter", "woman", "man"))
        leads = len(self.layout.before(start).split()) < 3 and not self._in_a_name(place)
        own = self.layout.is_resume and not self.layout.in_references(start)
        owning = words.gap(place) in APOSTROPHES
        return job and leads and own and not owning and words.lower[place] not in ("woman", "man")

    def _in_a_name(self, place: int) -> bool:
        words = self.words
        titled = words.written[place].istitle() and words.after(place)
        return bool(titled and words.written[place + 1].istitle())

    def describes(self, place: int) -> bool:
        """Whether the word is in a field, or in what the person is said to be."""
        words = self.words
        if words.lower[place - 1] in (*_FIELDS, *listed("labels")) and place:
            return not self.layout.in_references(words.spans[place][0])
        if words.gap(place) in APOSTROPHES or place in self.others:
            return False
        start = place
        while self._modifies(start - 1) and place - start < 7:
            start -= 1
        phrase = words.lower[start : place + 1]
        start -= words.before(start) in ("a", "an", "the", "this")
        if start - 1 in self.own and words.gap(start - 1).strip() in (",", "(", "|", "-"):
            return not self._in_a_name(place)
        verb = words.lower[start - 1] if start else ""
        if verb in _IS:
            return self._is_person(start - 2) or verb == "im"
        if verb == "as":
            return words.lower[start] in ("a", "an") and start - 2 not in self.others
        aged = phrase[0].isdigit() and len(phrase) > 1 and phrase[1] in ("year", "yo", "y")
        return (aged and words.opens_sentence(start)) or self._leads_to_name(place)

    def _modifies(self, place: int) -> bool:
        if place < 0 or place in self.own or self.words.gap(place) not in (" ", "-", "/"):
            return False
        word = self.words.lower[place]
        return word not in listed("never_owned") and word not in _IS

    def _is_person(self, place: int) -> bool:
        if place < 0:
            return False
        return place in self.own or place in self.pronouns or self.words.lower[place] in _ROLES

    def _leads_to_name(self, place: int) -> bool:
        """Whether this is in "a Black woman named Mary"."""
        ahead = range(place + 1, place + 5)
        name = next((at for at in ahead if at in self.own), None)
        return (
            name is not None
            and all(
                self.words.gap(at) in (" ", ", ", "-")
                and self.words.lower[at] not in listed("never_owned") | listed("relations")
                for at in range(place, name)
            )
            and (
                name == place + 1
                or self.words.lower[name - 1] in listed("people") | {"named", "called"}
            )
        )
