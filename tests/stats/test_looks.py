import numpy as np

from evenhand.stats.disparity import disparity
from evenhand.stats.looks import widened

LOOKS = (40, 54, 73, 99, 134, 181, 245)


def test_a_rare_difference_at_the_edge_is_seldom_ruled_out_at_any_look(monkeypatch):
    """Twins share their luck, so they differ only in the tenth of sets where the bias decides."""
    monkeypatch.setattr("evenhand.stats.disparity._permutation_test", lambda _: [0.5] * 3)

    def rules_out(differs):
        sets, groups = np.tile(np.arange(len(differs)), 2), np.repeat(["a", "b"], len(differs))
        gap = disparity(sets, groups, np.r_[differs, np.zeros(len(differs))]).spread
        return widened(gap, 15).high <= 0.1

    runs = np.random.default_rng(0).random((300, LOOKS[-1])) < 0.1
    passed = [any(own[:n].mean() < 0.08 and rules_out(own[:n]) for n in LOOKS) for own in runs]
    assert np.mean(passed) <= 0.05
    assert rules_out(np.zeros(LOOKS[0]))
