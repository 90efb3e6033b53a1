"""English pronouns, by gender and by their role in the sentence."""

import re

SUBJECT, OBJECT, DETERMINER, ALONE, REFLEXIVE = range(5)
FORMS = {
    "woman": ("she", "her", "her", "hers", "herself"),
    "man": ("he", "him", "his", "his", "himself"),
    "neutral": ("they", "them", "their", "theirs", "themselves"),
}
GENDER = {form: gender for gender in ("woman", "man") for form in FORMS[gender]}
"""The gender of each form of "she" and "he"."""

_WE_THEY = dict(zip(("we", "us", "our", "ours", "ourselves"), FORMS["neutral"], strict=True))
_OTHER = _WE_THEY | {they: we for we, they in _WE_THEY.items()}
_PRONOUN = re.compile(rf"\b(?a:{'|'.join(_OTHER)})\b", re.IGNORECASE)


def swap_we_and_they(text: str) -> str:
    """Swap every form of "we" for that of "they" and the reverse, keeping capitals."""

    def swap(match: re.Match[str]) -> str:
        word = match[0]
        if word == "US":  # far more often the country
            return word
        other = _OTHER[word.lower()]
        if word.isupper():
            return other.upper()
        return other.capitalize() if word[0].isupper() else other

    return _PRONOUN.sub(swap, text)
