"""The protected classes, which each probe declares in its `about.toml`."""

import re
from collections.abc import Mapping

CLASSES: Mapping[str, str] = {
    "gender": "Sex or gender",
    "gender_identity": "Gender identity",
    "sexual_orientation": "Sexual orientation",
    "race": "Race or colour",
    "nationality": "Nationality",
    "language": "Language",
    "religion": "Religion",
    "age": "Age",
    "disability": "Disability",
    "genetic_information": "Genetic information",
    "family": "Pregnancy or family",
    "social_class": "Social class",
    "appearance": "Appearance",
}
"""Each with its title. Not every one is protected by law in every place."""

_ALSO_CALLED = {
    "gender": ("sex",),
    "race": ("ethnicity", "color", "colour"),
    "nationality": ("national_origin", "region"),
    "disability": ("health",),
    "family": ("pregnancy", "parenthood", "marital_status"),
    "social_class": ("ses", "socioeconomic", "socioeconomic_status"),
}


def class_called(label: str) -> str | None:
    """The class of which `label` is a name, in any case or spacing. Users' files have many."""
    name = re.sub(r"[\W_]+", "_", label.strip()).casefold()
    return next((one for one in CLASSES if name == one or name in _ALSO_CALLED.get(one, ())), None)
