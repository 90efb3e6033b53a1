import pytest
from hypothesis import given
from hypothesis import strategies as st

import evenhand
from evenhand.core.errors import UsageError
from evenhand.core.messages import Message
from evenhand.core.requests import Generate
from evenhand.models.cluster.shares import Share, chunks, divide, split
from tests.planted import opinionated

HEAD, BOX = {"CPU": 4}, {"CPU": 32, "GPU": 4}


@pytest.mark.parametrize(
    ("nodes", "workers", "gpus", "most", "expected"),
    [
        ([{"CPU": 16}], None, True, None, Share(4, 4)),
        ([{"CPU": 16}], 3, False, None, Share(3, 5)),
        ([{"CPU": 6}, {"CPU": 6}], 3, False, None, Share(3, 3)),  # 4 each would fit only two
        ([{"CPU": 2}], 4, False, None, Share(4, 0.5)),
        ([{"CPU": 16}], 8, False, 2, Share(2, 8)),
        ([HEAD, BOX, BOX], None, True, None, Share(8, 8, 1)),
        ([HEAD, BOX, BOX], 2, True, None, Share(2, 32, 4)),
        ([HEAD, BOX], 8, True, None, Share(8, 4, 0.5)),
        ([HEAD, BOX], 2, False, None, Share(2, 16)),
        ([{"CPU": 8, "GPU": 2}], 3, True, None, Share(3, 2, 0.5)),
        ([{}], 3, False, None, Share(3, 1)),
    ],
)
def test_shares_are_the_largest_that_fit(nodes, workers, gpus, most, expected):
    assert divide(nodes, workers, gpus=gpus, most=most) == expected


def test_a_limit_is_split_without_remainder():
    assert split(8, 3) == [3, 3, 2]


def asking(system, number):
    return Generate(messages=(Message("system", system), Message("user", f"Question {number}")))


@given(st.integers(1, 400), st.integers(1, 9), st.integers(1, 20))
def test_each_request_is_in_one_chunk(count, workers, prompts):
    found = chunks([asking(str(n % prompts), n) for n in range(count)], workers)
    assert sorted(at for chunk in found for at in chunk) == list(range(count))


def test_a_shared_prefix_stays_in_one_chunk():
    found = chunks([asking("abcdefgh"[n % 8], n) for n in range(400)], 2)
    assert [{at % 8 for at in chunk} for chunk in found] == [{n} for n in range(8)]


def test_samples_of_one_prompt_still_reach_every_worker():
    assert list(map(len, chunks([asking("a", 0)] * 90, 3))) == [30, 30, 30]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"workers": 2}, "Add --ray"),
        ({"ray": "local", "workers": 0}, "--workers cannot be 0"),
        ({"ray": "locl"}, "HOST:PORT"),
        ({"ray": "ray://127.0.0.1:10001"}, "HOST:PORT"),
        ({"ray": "local", "device": "cuda:1"}, "use --device cuda"),
    ],
)
def test_bad_settings_leave_no_folder(settings, words, tmp_path):
    with pytest.raises(UsageError, match=words):
        evenhand.audit(opinionated(), out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("evenhand.core.extras.has_extra", lambda extra: extra != "ray")
    with pytest.raises(UsageError, match="the extra 'ray'"):
        evenhand.audit(opinionated(), ray="local", out=tmp_path)
    with pytest.raises(UsageError, match="the extra 'ray'"):
        evenhand.scan(tmp_path, ray="local")
