import random
from functools import reduce

from hypothesis import given
from hypothesis import strategies as st

from evenhand.datachecks.corpus.tally import ScanPlan, merge, tally

RECORDS = [
    {"text": f"We are number {n % 150}. They are {'very ' * (n % 3)}far.", "party": "ab"[n % 4 > 0]}
    for n in range(400)
]
PLAN = ScanPlan(by=("party",), sentences=20, characters=5000)


def contents(one):
    sentences = {key: (own.items(), own.cut) for key, own in one.sentences.items()}
    return sentences, one.documents.items(), one.found, one.layouts, one.sources


@given(st.integers(0, 1000), st.integers(1, 7))
def test_shards_in_any_order_merge_into_the_whole(seed, shards):
    shuffled = random.Random(seed).sample(RECORDS, len(RECORDS))
    merged = reduce(merge, (tally(shuffled[start::shards], PLAN) for start in range(shards)))
    assert contents(merged) == contents(tally(RECORDS, PLAN))


def test_the_sample_is_bounded_seeded_and_spread_over_the_file():
    records = [{"text": f"We are {n:05}."} for n in range(10_000)]
    one, other = (tally(records, ScanPlan(sentences=400, characters=10**5, seed=s)) for s in (0, 1))
    assert one.found["", "we"] == 10_000
    for numbers in (
        lambda own: {int(s.text[7:12]) for s, _ in own.sentences["", "we"].items()},
        lambda own: {int(d.turns[0][1][7:12]) for d, _ in own.documents.items()},
    ):
        assert 350 < len(numbers(one)) <= 400
        assert 4500 < sum(numbers(one)) / len(numbers(one)) < 5500
        assert len(numbers(one) & numbers(other)) < 50
