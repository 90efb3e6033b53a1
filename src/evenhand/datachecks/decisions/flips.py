"""Individual fairness: whether matched rows from different groups get the same decision.

A system that decides at random flips often, and favours nobody. So flips count as bias only where
they lean towards a group, or outnumber those between matched rows of one group.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evenhand.core.about import metrics_in
from evenhand.core.metrics import Measure
from evenhand.datachecks.decisions.cells import Breakdown, count_cells
from evenhand.datachecks.decisions.rows import Attribute, DecisionTable
from evenhand.stats import extremes
from evenhand.stats.intervals import Z, p_value
from evenhand.stats.rates import Layout, Rates
from evenhand.stats.verdicts import ALPHA

if TYPE_CHECKING:
    import polars as pl

_UNMATCHED = "No matched rows differ in this attribute. Check --pair."
_NOISE = (
    "The flips are not shown to favour a group, or to outnumber those within one, so they may "
    "be randomness. Repeat rows unchanged, under the same --pair, to measure that."
)


def measure(attribute: Attribute, rows: DecisionTable, edge: float) -> list[Measure]:
    """`edge` is the highest flip rate that is tolerated."""
    import polars as pl

    metrics = metrics_in(__package__)
    known = rows.frame.drop_nulls(attribute.column)
    decided = known.drop_nulls("selected")
    usable = decided.drop_nulls("pair")
    # Rows that differ in this attribute alone are the cleanest pairs, where there are any.
    keys = ["pair", *(other.column for other in rows.attributes if other != attribute)]
    varies = pl.col(attribute.column).n_unique() > 1
    if (matched := usable.filter(varies.over(keys))).is_empty():
        keys = ["pair"]
        matched = usable.filter(varies.over(keys))
    rates = _flip_rates(matched, keys, attribute.column)
    flips, floor = rates.estimates(_UNMATCHED)
    doubts = {}
    if flips.value is not None:
        chance = _p_of_noise(attribute, replace(rows, frame=matched), rates)
        flips = replace(
            flips, p=max(p_value(flips, edge), chance), se=(flips.high - flips.low) / 2 / Z
        )
        if chance >= ALPHA and flips.low > edge:
            doubts["inconclusive"] = _NOISE
    group = {"attribute": attribute.name}
    across = Measure(
        metric=metrics["flip_rate"],
        estimate=flips,
        n=int(rates.n[0]),
        group=group,
        # They are counted in rows and `n` in pairs, so they do not decide what is usable.
        filtered={
            "missing_group": rows.frame.height - known.height,
            "missing_decision": known.height - decided.height,
            "unmatched": decided.height - matched.height,
        },
        doubts=doubts,
    )
    within = Measure(
        metric=metrics["same_group_flip_rate"], estimate=floor, n=int(rates.n[1]), group=group
    )
    return [across, within] if within.n else [across]


def _flip_rates(matched: pl.DataFrame, keys: list[str], column: str) -> Rates:
    """Over all pairs of matched rows: first those from different groups, then those from one."""
    import polars as pl

    n, hits = pl.col("n"), pl.col("hits")
    sets = (
        matched.group_by(*keys, column)
        .agg(
            pl.col("cluster").min(),
            n=pl.len().cast(float),
            hits=pl.col("selected").sum().cast(float),
        )
        .group_by(keys)
        .agg(
            pl.col("cluster").min(),
            pairs=n.sum() * (n.sum() - 1) / 2,
            flips=hits.sum() * (n - hits).sum(),
            same_pairs=(n * (n - 1) / 2).sum(),
            same_flips=(hits * (n - hits)).sum(),
        )
    )
    cells = sets.drop(keys).group_by("cluster").sum().sort("cluster")

    def stacked(count: str) -> np.ndarray:
        same = cells[f"same_{count}"].to_numpy()
        return np.concatenate([cells[count].to_numpy() - same, same])

    layout = Layout(np.repeat([0, 1], cells.height), 2, np.tile(cells["cluster"].to_numpy(), 2))
    return Rates(layout, stacked("flips"), stacked("pairs"))


def _p_of_noise(attribute: Attribute, matched: DecisionTable, rates: Rates) -> float:
    lean = extremes.widest_difference(Breakdown([attribute], count_cells(matched)).selection, 0).p
    tests = [1.0 if lean is None else lean]
    if rates.defined[1]:
        tests.append(
            extremes.pair_p_values(rates)[0, 1] if rates.values[0] > rates.values[1] else 1.0
        )
    return float(min(len(tests) * min(tests), 1))
