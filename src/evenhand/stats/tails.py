"""Permutation p-values of large tables, from the moments of their shuffles and with none drawn.

A group's sum over shuffles has a known variance and a known moment generating function, so the
saddlepoint gives its tail (Barndorff-Nielsen's r*). A table is as in `shuffles`.
"""

import numpy as np
from scipy.special import chdtrc, expit, ndtr

from evenhand.stats.intervals import Floats
from evenhand.stats.shuffles import Held

_ENOUGH = 15
"""How many equal terms each group's sum must be worth, for its tail to be smooth."""


class Sums:
    """The groups' sums, when values trade places within clusters or, if not `crossed`, freely."""

    def __init__(self, cells: Floats, held: Held, *, crossed: bool) -> None:
        self._crossed, self._counts = crossed, held.sum(axis=0)
        if crossed:  # Such a table's rows are centred already.
            sizes = held.sum(axis=1)
            second, fourth = ((cells**power).sum(axis=1) / sizes for power in (2, 4))
            weighted = held.T * second / (sizes - 1)
            self.covariance: Floats = np.diag(weighted @ sizes) - weighted @ held
            terms = (second @ held) ** 2 / np.maximum(fourth @ held, 1e-300)
            self._values, self._held = cells[second > 1e-24], held[second > 1e-24]
            steps = np.diff(np.sort(np.where(self._held, self._values, np.nan)))
        else:
            values, counts = cells[held] - cells[held].mean(), self._counts
            total, second, fourth = len(values), (values**2).mean(), (values**4).mean()
            self.covariance = second * (np.diag(counts) * total - np.outer(counts, counts))
            self.covariance /= total - 1
            terms = np.minimum(counts, total - counts) * second**2 / max(fourth, 1e-300)
            self._values, self._repeats = np.unique(values, return_counts=True)
            steps = np.diff(self._values)
        self.smooth = bool(terms.min() >= _ENOUGH)
        steps = steps[steps > 1e-9]
        self._step = float(steps.min()) if steps.size else 0.0

    def p_values(self, scores: Floats) -> Floats:
        """The chance that each group's sum lies that many errors from its mean, either way."""
        # Sums of yes and no move in steps, and the step that was seen counts as reached.
        reach = np.maximum(np.abs(scores) - self._step / 2 / np.sqrt(np.diag(self.covariance)), 0)
        above, below = (ndtr(-self._deviates(side * reach)[1]) for side in (1, -1))
        return np.asarray(np.minimum(above + below, 1.0))

    def shrinkage(self, scores: Floats) -> float:
        """What a sum of those squared scores is worth, where skew makes large ones come easily."""
        plain = float(scores @ scores)
        return min(1.0, float((self._deviates(scores)[0] ** 2).sum()) / plain) if plain else 1.0

    def _deviates(self, scores: Floats) -> tuple[Floats, Floats]:
        """The sizes of r and r*: the normal deviates that are as rare as those scores."""
        errors = np.sqrt(np.diag(self.covariance))
        target, tilt, shift = scores * errors, np.zeros(len(scores)), np.zeros(len(scores))
        longest = 1 / np.abs(self._values).max()
        for _ in range(40):  # Newton's method. Stopping short only makes a tail seem heavier.
            log_mgf, mean, variance = (
                self._tilted_within(tilt) if self._crossed else self._tilted_between(tilt, shift)
            )
            exponent, curve = tilt * target - log_mgf, np.abs(tilt) * np.sqrt(variance)
            if (np.abs(target - mean) < 1e-6 * errors).all():
                break
            move = (target - mean) / np.maximum(variance, 1e-12 * errors**2)
            tilt = tilt + np.clip(move, -longest, longest)
        root = np.sqrt(np.maximum(2 * exponent, 0))
        # The correction is lost in rounding near the mean, and has no meaning out of reach.
        sound = (root > 0.1) & (np.abs(target - mean) < 1e-3 * errors) & (curve > root / 2)
        safe = np.where(sound, root, 1.0)
        return root, root + np.log(np.where(sound, curve, 1.0) / safe) / safe

    def _tilted_within(self, tilt: Floats) -> tuple[Floats, Floats, Floats]:
        """The log of each sum's generating function at `tilt`, and its two derivatives."""
        values, held = self._values, self._held
        weights = np.exp(tilt[:, None, None] * values) * held
        total = weights.sum(axis=2)
        mean, square = ((weights * values**power).sum(axis=2) / total for power in (1, 2))
        parts = (np.log(total / held.sum(axis=1)), mean, np.maximum(square - mean**2, 0))
        log_mgf, mean, variance = ((part * held.T).sum(axis=1) for part in parts)
        return log_mgf, mean, variance

    def _tilted_between(self, tilt: Floats, shift: Floats) -> tuple[Floats, Floats, Floats]:
        """The same given each group's size (Skovgaard, 1987), which `shift` is moved to keep."""
        values, repeats, counts = self._values, self._repeats, self._counts
        share = counts / counts.sum()
        for _ in range(20):
            odds = (np.log(share / (1 - share)) + shift)[:, None] + tilt[:, None] * values
            chance = expit(odds)
            weights = chance * (1 - chance) * repeats
            size = np.maximum(weights.sum(axis=1), 1e-12)
            if np.abs(excess := chance @ repeats - counts).max() < 1e-8:
                break
            shift -= np.clip(excess / size, -1, 1)
        log_mgf = np.logaddexp(0, odds) @ repeats + counts.sum() * np.log1p(-share) - shift * counts
        variance = np.maximum(weights @ values**2 - (weights @ values) ** 2 / size, 0)
        return log_mgf, chance @ (values * repeats), variance


def quadratic_tail(square: float, weights: Floats) -> float:
    """The tail of a weighted sum of squared normals, by three moments (Pearson, 1959)."""
    first, second, third = (float((weights**power).sum()) for power in (1, 2, 3))
    if third <= 0:
        return 1.0
    df = second**3 / third**2
    return float(chdtrc(df, max((square - first) * (df / second) ** 0.5 + df, 0)))
