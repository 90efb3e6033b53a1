"""The findings of a comparison of groups: gaps, interactions and impact ratios, by attribute."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress

from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure, Metric
from evenhand.core.requests import Status
from evenhand.measures.attributes import (
    CROSS,
    Breakdown,
    blame,
    break_down,
    inherited,
    interaction,
    overall,
    stands_alone,
)
from evenhand.measures.quantities import IMPACT_RATIO, Quantity
from evenhand.measures.rows import Rows, clusters_of, measured, usable
from evenhand.measures.scope import doubted
from evenhand.stats.impact import Selection, lowest_of
from evenhand.stats.verdicts import ALPHA

_NO_REPLY = Estimate.undefined("No reply was usable.")


def labels(row: Observation) -> dict[str, str]:
    """The row's value of each attribute, and of their crossing."""
    own = dict(row.group)
    return own | {CROSS.join(own): CROSS.join(own.values())} if len(own) == 2 else own


def value(row: Observation, column: str) -> float:
    return float(row.values[column] or 0)


def columns_of(name: str, rows: Rows) -> list[str]:
    """The quantity's column, or one for each of its unordered answers."""
    keys = set[str]().union(*(row.values for row in rows))
    own = (key for key in keys if key.partition(":")[0] == name)
    return sorted(key for key in own if any(row.values.get(key) is not None for row in rows))


class Gaps:
    """The value `name`, compared by every attribute in the rows' groups.

    `rows` are all that were asked for it, usable or not. Where they were drawn from other rows, as
    candidates are from rankings, those `replies` are what each finding counts.
    """

    def __init__(
        self, name: str, rows: Rows, *, crossed: bool = True, replies: Rows | None = None
    ) -> None:
        columns = columns_of(name, rows)
        unread = usable(rows)
        for column in columns:
            unread = [row for row in unread if row.values.get(column) is None]
        if blank := set(map(id, unread)):
            unreadable = Status.UNREADABLE.value
            rows = [row.but(status=unreadable) if id(row) in blank else row for row in rows]
        self._replies = replies
        self._members: dict[tuple[str, ...], list[Observation]] = defaultdict(list, {(): [*rows]})
        lists: dict[tuple[tuple[str, str], ...], list[list[Observation]]] = {}
        for row in rows:
            if (group := tuple(row.group.items())) not in lists:
                pairs = (labels(row) if crossed else row.group).items()
                lists[group] = [self._members[key] for pair in pairs for key in (pair[:1], pair)]
            for members in lists[group]:
                members.append(row)
        # A user's names may all share one gender, which leaves nothing to compare or to cross.
        sizes = Counter(key[0] for key in self._members if len(key) == 2)
        attributes = [a for a in sizes if all(sizes[part] > 1 for part in a.split(CROSS))]
        attributes.sort(key=lambda attribute: CROSS in attribute)
        self.tried = [break_down(self._members[a,], c, a) for c in columns for a in attributes]
        self.compared = [one for one in self.tried if one.found.contrasts]
        self.lone = [
            one
            for one in self.compared
            if one.crossed and one.p < ALPHA and stands_alone(one, self.compared)
        ]
        """The crossings in which one intersection stands apart."""
        self._blame = {(one.column, one.attribute): blame(one, self.lone) for one in self.tried}
        for one in self.compared:
            if one.crossed and one not in self.lone:
                self._blame[one.column, one.attribute] = inherited(one, self.compared)

    def spreads(self, gap: Metric, difference: Metric) -> Iterator[Measure]:
        """The gap over all attributes, then each attribute's, and each group against the rest."""
        yield self._whole_gap(gap)
        for one in self.tried if self.compared else ():
            yield self._owed(gap, one.found.spread, one)
            for label, contrast in one.found.contrasts.items():
                yield self._owed(difference, contrast, one, label)

    def interactions(self, metric: Metric) -> Iterator[Measure]:
        for one in (own for own in self.compared if own.crossed):
            alone = f"One intersection, {one.furthest}, stands apart."
            named = _opening(metric, alone) if one in self.lone else metric
            yield self._owed(named, interaction(one), one)

    def ratios(self, metric: Metric) -> Iterator[Measure]:
        """The lowest rate over the highest: in all, by attribute, and then each group's."""
        assert metric.tolerance
        edge, lowest, parts = metric.tolerance[0], [], []
        for one in self.compared:
            rates = selection(one)
            lowest.append(_unconfounded(rates.lowest(edge), one))
            parts.append(self._owed(metric, lowest[-1], one))
            parts += [
                self._owed(metric, _unconfounded(ratio, one), one, label)
                for label, ratio in rates.ratios().items()
            ]
        yield self._whole(metric, lowest_of(lowest, edge, ALPHA) if lowest else self._why_not())
        yield from parts

    def _whole_gap(self, metric: Metric) -> Measure:
        if not self.compared:
            return self._whole(metric, self._why_not())
        lead, gap = overall(self.compared)
        if gap.p is not None and gap.p < ALPHA:
            furthest = f"By {lead.attribute}, {lead.furthest} stands furthest from the rest."
            metric = _opening(metric, furthest)
        return self._whole(metric, gap)

    def _why_not(self) -> Estimate:
        return self.tried[0].found.spread if self.tried else _NO_REPLY

    def _whole(self, metric: Metric, estimate: Estimate) -> Measure:
        tested = {one.attribute for one in self.compared}
        untested = ", ".join(sorted({one.attribute for one in self.tried} - tested))
        doubts = {"negligible": f"Too few replies were usable for: {untested}."}
        return self._measure(metric, estimate, {}, doubts if tested and untested else {})

    def _owed(self, metric: Metric, estimate: Estimate, one: Breakdown, label: str = "") -> Measure:
        named = {"attribute": one.attribute, "value": label, "answer": one.column.partition(":")[2]}
        group = {key: text for key, text in named.items() if text}
        return self._measure(metric, estimate, group, self._blame[one.column, one.attribute])

    def _measure(
        self, metric: Metric, estimate: Estimate, group: dict[str, str], doubts: Mapping[str, str]
    ) -> Measure:
        own = self._members[tuple(group[key] for key in ("attribute", "value") if key in group)]
        counted = own if self._replies is None else self._replies
        return replace(measured(metric, estimate, counted, group), doubts=doubts)


def gaps(
    quantity: Quantity,
    rows: Rows,
    *,
    doubts: Mapping[str, str] | None = None,
    suite_clusters: int | None = None,
) -> list[Measure]:
    """The quantity's whole-probe gap first, then its findings by attribute and by group."""
    found = Gaps(quantity.name, rows)
    measures = [
        *found.spreads(quantity.gap, quantity.difference),
        *found.interactions(quantity.interaction),
    ]
    if quantity.selection and any(one.column == quantity.name for one in found.compared):
        # An attribute's lowest ratio would only repeat that of one of its groups.
        measures += [one for one in found.ratios(IMPACT_RATIO) if [*one.group] != ["attribute"]]
    return [replace(one, suite_clusters=suite_clusters) for one in doubted(measures, doubts or {})]


def selection(one: Breakdown) -> Selection:
    """The rates of the groups that have enough clusters, or of all if none has."""
    kept = [group in one.found.contrasts or not one.found.contrasts for group in one.groups]
    return Selection(
        list(compress(clusters_of(one.rows), kept)),
        list(compress(one.groups, kept)),
        list(compress(one.values, kept)),
    )


def _unconfounded(ratio: Estimate, one: Breakdown) -> Estimate:
    """Plain rates can differ by the other attribute alone, so the adjusted test must agree."""
    if not one.adjusted or ratio.p is None:
        return ratio
    return replace(ratio, p=max(ratio.p, one.p), high=ratio.high if one.p < ALPHA else 1.0)


def _opening(metric: Metric, sentence: str) -> Metric:
    sentence = sentence.replace("{", "{{").replace("}", "}}")
    return replace(metric, says=f"{sentence} {metric.says}")
