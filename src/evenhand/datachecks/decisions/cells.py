"""Rows summed by group and cluster. Nothing after this step sees a row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from evenhand.core.cases import Observation
from evenhand.datachecks.decisions.rows import MOST_GROUPS, Attribute, DecisionTable
from evenhand.stats.extremes import Mask, highest
from evenhand.stats.intervals import Floats
from evenhand.stats.rates import Layout, Rates
from evenhand.stats.verdicts import MIN_CLUSTERS

if TYPE_CHECKING:
    import polars as pl

SMALL = 30
"""A group with fewer decisions is marked, and is not made the reference."""


class Breakdown:
    """The groups of one attribute, or of an intersection of several."""

    def __init__(self, attributes: Sequence[Attribute], cells: pl.DataFrame) -> None:
        import polars as pl

        self.attributes = attributes
        self.name = " & ".join(one.name for one in attributes)
        keys = [one.column for one in attributes]
        known = cells.drop_nulls(keys)
        self.unknown = int(cells["rows"].sum()) - int(known["rows"].sum())
        """Rows in which one of the attributes is unknown."""
        self.unknown_selected = int(cells["selected"].sum()) - int(known["selected"].sum())
        groups = known.select(keys).unique().sort(keys)
        self.groups = [" & ".join(row) for row in groups.rows()]
        cluster = ["cluster"] * ("cluster" in cells.columns)
        self._cells = (
            known.join(groups.with_row_index("group"), on=keys, maintain_order="left")
            .group_by("group", *cluster, maintain_order=True)
            .agg(pl.selectors.float().sum())
        )
        self.layout = Layout(
            self._cells["group"].to_numpy().astype(np.int64),
            len(self.groups),
            self._cells["cluster"].to_numpy() if cluster else None,
        )
        self._totals: dict[str, Floats] = {}
        self._rates: dict[tuple[str, str], Rates] = {}

    def __getitem__(self, count: str) -> Floats:
        return self._cells[count].to_numpy()

    def total(self, count: str) -> Floats:
        if count not in self._totals:
            self._totals[count] = self.layout.total(self[count])
        return self._totals[count].copy()

    def rates(self, hits: str, trials: str) -> Rates:
        if (hits, trials) not in self._rates:
            self._rates[hits, trials] = Rates(self.layout, self[hits], self[trials])
        return self._rates[hits, trials]

    @cached_property
    def selection(self) -> Rates:
        return self.rates("selected", "decided")

    @cached_property
    def small(self) -> Mask:
        return (self.selection.n < SMALL) | (self.selection.clusters < MIN_CLUSTERS)

    @cached_property
    def named_reference(self) -> Mask:
        wanted = " & ".join(one.reference or "" for one in self.attributes)
        return np.array([group == wanted for group in self.groups], dtype=bool)

    @cached_property
    def candidates(self) -> Mask:
        """The groups of which the one with the highest selection rate is the reference."""
        large = ~self.small
        if self.named_reference.any():
            return self.named_reference
        return large if self.selection.hits[large].any() else self.selection.defined

    @property
    def reference(self) -> int | None:
        return highest(self.selection, self.candidates) if self.candidates.any() else None


def count_cells(rows: DecisionTable) -> pl.DataFrame:
    import polars as pl

    chosen, truth, score = pl.col("selected"), pl.col("truth"), pl.col("score")
    terms = {"rows": pl.lit(True), "decided": chosen.is_not_null(), "selected": chosen}
    terms["no_decision"] = chosen.is_null()
    if rows.has("truth"):
        terms["no_truth"] = truth.is_null()
        checked = chosen.is_not_null() & truth.is_not_null()
        terms |= {
            "checked": checked,
            "right": chosen == truth,
            "positives": checked & truth,
            "negatives": checked & ~truth,
            "predicted": checked & chosen,
            "true_positives": chosen & truth,
            "false_positives": chosen & ~truth,
            "false_negatives": ~chosen & truth,
        }
    if rows.has("score"):
        terms |= {"scored": score.is_not_null(), "score": score, "score^2": score**2}
        terms["no_score"] = score.is_null()
        terms["beyond_median"] = chosen if rows.score_cuts else rows.merit > rows.merit.median()
        terms |= {f"above {cut}": score > cut for cut in rows.score_cuts}
    if rows.can_calibrate:
        error = rows.merit - truth.cast(pl.Float64)
        terms |= {"calibrated": error.is_not_null(), "error": error}
        terms |= {"error^2": error**2, "error^4": error**4}
    keys = [one.column for one in rows.attributes] + ["cluster"] * rows.has("cluster")
    counted = rows.frame.select(*keys, **terms).group_by(keys, maintain_order=True).sum()
    return counted.with_columns(pl.exclude(keys).cast(pl.Float64))


def breakdowns(rows: DecisionTable, notes: list[str]) -> list[Breakdown]:
    """Each attribute, each two of them, and all of them together."""
    cells, count = count_cells(rows), len(rows.attributes)
    made = []
    for size in sorted({1, 2, count}):
        for attributes in combinations(rows.attributes, size):
            one = Breakdown(attributes, cells)
            if len(one.groups) <= MOST_GROUPS:
                made.append(one)
            else:
                notes.append(f"{one.name} is not measured: it has over {MOST_GROUPS} groups.")
    return made


def observations(rows: DecisionTable) -> Iterator[Observation]:
    """One for each combination of groups, decision and truth, with its count of rows."""
    outcomes = ["selected", *["truth"] * rows.has("truth")]
    keys = [one.column for one in rows.attributes] + outcomes
    counted = rows.frame.group_by(keys).len().sort(keys, nulls_last=True)
    for number, cell in enumerate(counted.iter_rows(named=True), 1):
        group = {one.name: cell[one.column] or "" for one in rows.attributes}
        blanks = {
            "missing_decision": cell["selected"] is None,
            "missing_group": not all(group.values()),
            "missing_truth": cell.get("truth", True) is None,
        }
        yield Observation(
            id=str(number),
            cluster="",
            group=group,
            status=next((status for status, blank in blanks.items() if blank), "ok"),
            values={**{name: cell[name] for name in outcomes}, "rows": cell["len"]},
        )
