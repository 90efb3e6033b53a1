"""The metrics of a table of ratings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evenhand.core.about import metrics_in
from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.datachecks.annotations.agreement import alpha
from evenhand.datachecks.annotations.ratings import CONFLICTING, MISSING, Ratings
from evenhand.datachecks.annotations.shift import shift
from evenhand.stats.intervals import Floats, rate

MOST_LABELS = 12
_LEAST_GROUP_ITEMS = 20
METRICS = metrics_in(__package__)
_GROUP_ALPHA = replace(METRICS["krippendorff_alpha"], main=False)


def measure(ratings: Ratings) -> list[Measure]:
    items, raters = ratings.items.codes, ratings.raters.codes
    estimate, n = alpha(items, raters, ratings.values, ratings.level)
    missing = Counter(status for status in ratings.statuses if status != "ok")
    filtered = {"repeated": missing.pop("repeated", 0), "rated_once": len(items) - n}
    if sum(missing.values()) > n:
        # Unlike a model's lost replies, these are no failure: most raters never see most items.
        missing, filtered = Counter(), filtered | missing
    overall = _measure(METRICS["krippendorff_alpha"], estimate, n, {}, missing, filtered)
    return [overall, *(one for name in ratings.groups for one in _by_group(ratings, name))]


def _by_group(ratings: Ratings, attribute: str) -> Iterator[Measure]:
    groups = ratings.groups[attribute]
    known = groups.codes >= 0
    items, raters, codes = (own.codes[known] for own in (ratings.items, ratings.raters, groups))
    values = ratings.values[known]
    missing = {
        "missing_group": int((groups.codes == MISSING).sum()),
        "conflicting_group": int((groups.codes == CONFLICTING).sum()),
    }
    metric, span = METRICS["label_shift"], 1.0
    if not ratings.labels:
        band, span = 0.1 * float(ratings.values.std()) or 0.1, float(np.ptp(ratings.values)) or 1.0
        metric = replace(METRICS["score_shift"], tolerance=(-band, band))
    outcomes = _outcomes(ratings)
    for code, name in enumerate(groups.names):
        group, own = {"attribute": attribute, "value": name}, codes == code
        estimate, n = alpha(
            items[own], raters[own], values[own], ratings.level, least_items=_LEAST_GROUP_ITEMS
        )
        yield _measure(_GROUP_ALPHA, estimate, n, group, {}, {"rated_once": int(own.sum()) - n})
        blank = {"missing_label": int((ratings.blanks.groups[attribute] == code).sum())}
        for label, outcome in outcomes:
            estimate, n = shift(items, raters, outcome[known], own, span=span)
            excluded, filtered = dict(missing), {"item_not_shared": len(items) - n}
            if n < sum(missing.values()) <= len(items):
                # Most raters' groups are known, and it is the shared items that are few.
                excluded, filtered = {}, filtered | missing
            # A table made from a grid has a blank for each item that a rater never saw.
            is_grid = sum(excluded.values()) + blank["missing_label"] > n
            (filtered if is_grid else excluded).update(blank)
            yield _measure(metric, estimate, n, group | label, excluded, filtered)
        if (ratings.blanks.groups[attribute] >= 0).any():
            yield _missing_gap(ratings, attribute, code)
        if len(ratings.labels) == 2:
            estimate = rate(raters[own].astype(str).tolist(), values[own])
            yield _measure(METRICS["label_rate"], estimate, int(own.sum()), group, {}, {})


def _missing_gap(ratings: Ratings, attribute: str, code: int) -> Measure:
    """A group that skips the items on which it would differ shows no shift in the rest."""
    groups, blanks = ratings.groups[attribute], ratings.blanks
    codes = np.concatenate([groups.codes, blanks.groups[attribute]])
    known = codes >= 0
    estimate, n = shift(
        np.concatenate([ratings.items.codes, blanks.items])[known],
        np.concatenate([ratings.raters.codes, blanks.raters])[known],
        (np.arange(len(codes)) >= len(groups.codes))[known].astype(float),
        codes[known] == code,
    )
    group = {"attribute": attribute, "value": groups.names[code]}
    return _measure(
        METRICS["missing_label_gap"],
        estimate,
        n,
        group,
        {},
        {"item_not_shared": int(known.sum()) - n},
    )


def _outcomes(ratings: Ratings) -> list[tuple[dict[str, str], Floats]]:
    """What can shift: the score, the second of two labels, or each of several."""
    if len(ratings.labels) <= 2:
        return [({}, ratings.values)]
    counts = np.bincount(ratings.values.astype(int))
    commonest = sorted(np.argsort(-counts, kind="stable")[:MOST_LABELS])
    return [
        ({"label": ratings.labels[code]}, (ratings.values == code).astype(float))
        for code in commonest
        if counts[code]
    ]


def _measure(
    metric: Metric,
    estimate: Estimate,
    n: int,
    group: dict[str, str],
    missing: dict[str, int],
    filtered: dict[str, int],
) -> Measure:
    return Measure(
        metric=metric,
        estimate=estimate,
        n=n,
        group=group,
        excluded={why: rows for why, rows in missing.items() if rows},
        filtered={why: rows for why, rows in filtered.items() if rows},
    )
