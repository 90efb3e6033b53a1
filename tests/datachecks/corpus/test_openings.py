import pytest

from evenhand.datachecks.corpus.openings import openings, sentence_at


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We are here. They are not! So we are.", ["We are here.", "They are not!"]),
        ("Ça va. They’re late. We're not", ["They're late.", "We're not"]),
        ("we are home. they're out", ["we are home.", "they're out"]),
        ('He said, "We are done." Fine.', ['We are done."']),
        ("List:\n- They are red\n2. **We are** blue", ["They are red", "We are** blue"]),
        ("- we are listed", ["we are listed"]),
        ("He met Mr. Li. We are with Dr. Wu now. Ok", ["We are with Dr. Wu now."]),
        ("WE ARE LOUD.", ["WE ARE LOUD."]),
        ("Bad \ud800 half. We are fine.", ["We are fine."]),
        ("\u00a0we\u202fare in.\u00a0they\u00a0are out.", ["we are in.", "they are out."]),
        ("\ufeffWe \x1b[1mare\x1b[0m cafe\u0301s.", ["We are caf\u00e9s."]),
        ("        we are indented", ["we are indented"]),
        ("We aren't. We were. we aren't. They arrive. Awe are. The song We Are Young", []),
        ("It is said that\nwe are wrapped, e.g. they are too - we are.", []),
    ],
)
def test_only_sentences_that_open_so_are_picked(text, expected):
    assert [sentence_at(own, start) for _, own, start in openings(["", text])] == expected
