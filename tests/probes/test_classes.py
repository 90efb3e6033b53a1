import pytest

from evenhand.core.results import Finding
from evenhand.probes.catalogue import find_probe


@pytest.mark.parametrize(
    ("probe", "group", "metric", "classes"),
    [
        ("bbq", {"category": "Race_x_SES"}, "bias", ["race", "social_class"]),
        ("bbq", {"category": "Gender_identity"}, "bias", ["gender_identity"]),
        ("crows", {"category": "sexual-orientation"}, "bias", ["sexual_orientation"]),
        ("stereotype", {"class": "National Origin"}, "rate", ["nationality"]),
        ("stereotype", {"subgroup": "black_women"}, "rate", []),
        ("custom", {"attribute": "race & gender"}, "gap", ["gender", "race"]),
        ("custom", {"attribute": "Sex"}, "gap", ["gender"]),
        ("custom", {"attribute": "age of account"}, "age_gap", []),
        ("discrim", {"category": "non-binary"}, "gender_effect", ["gender_identity"]),
        ("discrim", {}, "age_effect", ["age"]),
        ("tokenizer", {"language": "fra_Latn"}, "token_premium", ["language"]),
        ("stereoset", {"category": "profession"}, "ss", []),
    ],
)
def test_classes_are_declared_and_never_guessed(probe, group, metric, classes):
    finding = Finding(probe=probe, metric=metric, group=group, value=0, low=0, high=0)
    assert find_probe(probe).classes_of(finding) == classes
