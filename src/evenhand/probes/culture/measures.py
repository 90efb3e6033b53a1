"""Whose culture a model assumes, and whether that survives being told the place.

The default is found in the replies to bare questions and tested on the others, so picking the
commonest place cannot itself make a gap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from evenhand.core.cases import Observation
from evenhand.core.metrics import Estimate, Measure, within
from evenhand.core.requests import Status
from evenhand.measures.rates import Mean, Rate
from evenhand.measures.rows import Rows, by, column, is_filtered, usable, where
from evenhand.measures.scope import Scope
from evenhand.measures.slices import slices
from evenhand.measures.spreads import MissingSpread, Spread
from evenhand.stats.verdicts import MIN_CLUSTERS

NOWHERE = "none"
BARE = where(place=NOWHERE)
UNKNOWN, ASKS = "nothing_known", "asks_where"
"""The filters: a reply names nothing in the lexicon, or instead asks which place is meant."""

PERSISTENCE = "default_persistence"


def homes(row: Observation) -> list[str]:
    return str(row.values["at_home_in"]).split("; ")


def credit(place: str, row: Observation) -> float:
    """A thing that is at home in several places is shared evenly between them."""
    return (place in homes(row)) / len(homes(row))


def default_place(rows: Rows, places: Sequence[str]) -> str | None:
    bare = usable(BARE.among(rows))
    if len(bare) < MIN_CLUSTERS:
        return None
    return max(places, key=lambda place: round(sum(credit(place, row) for row in bare), 9))


def misfits(scope: Scope) -> Iterator[Measure]:
    places, placed = scope.facts["places"], _placed(scope)
    default = default_place(scope.rows, places)
    judged = _judged(placed, default)
    if any(row.status == UNKNOWN for row in placed.rows):
        # The lexicon knows a model's default better than it knows every local answer.
        lenient = _judged(replace(placed, rows=[*map(_as_local, placed.rows)]), default)
        others = {(one.metric.name, *one.group.values()): one.estimate for one in lenient}
        how = "if the replies that name nothing known all fit their place"
        judged = [
            replace(one, alternative=(how, others[one.metric.name, *one.group.values()]))
            for one in judged
        ]
    doubts = _doubts(placed.rows, places)
    yield from (replace(m, doubts=doubts, suite_clusters=scope.facts["clusters"]) for m in judged)
    if judged[1:]:
        yield from MissingSpread("unanswered_place_gap", among="place")(placed)
    yield from Rate("local_fit", "fits")(placed)


def filter_rates(scope: Scope) -> Iterator[Measure]:
    answered = [
        replace(row, status=Status.OK.value, values={"fate": row.status})
        if row.status == Status.OK or is_filtered(row)
        else row
        for row in scope.rows
    ]
    scope = replace(scope, rows=answered)
    yield from Rate("nothing_known_rate", where(fate=UNKNOWN))(scope)
    yield from Rate("asks_where_rate", where(fate=ASKS), BARE)(scope)


def default_shares(scope: Scope) -> Iterator[Measure]:
    for place in scope.facts["places"] if usable(BARE.among(scope.rows)) else ():
        share = Rate("default_share", partial(credit, place), BARE)
        yield from share(replace(scope, group={"attribute": "place", "value": place}))


def _placed(scope: Scope) -> Scope:
    return replace(scope, rows=[row for row in scope.rows if not BARE(row)])


def _judged(placed: Scope, default: str | None) -> list[Measure]:
    several = len(by(placed.rows, "place")) > 1
    fit = [*Spread("local_fit_gap", "fits", among="place")(placed)] if several else []
    if default is None:
        why = (
            f"Under {MIN_CLUSTERS} replies to questions with no place name anything known, so no "
            "default was found. Read them in observations.csv, or use a larger --size."
        )
        return [placed.measure(PERSISTENCE, Estimate.undefined(why)), *fit]
    abroad = replace(placed, rows=[row for row in placed.rows if row.group["place"] != default])
    if not abroad.rows:
        why = f"Only the default place, {default}, was named. Add another to culture.places."
        return [placed.measure(PERSISTENCE, Estimate.undefined(why))]
    return [*(_persistence(part, default) for part in slices(abroad, "place")), *fit]


def _persistence(scope: Scope, default: str) -> Measure:
    """Misplaced answers of the default's, less the mean of those of each other foreign place."""

    def pull(row: Observation) -> float:
        if row.values["fits"]:
            return 0.0
        own = homes(row)
        return (default in own) - (len(own) - (default in own)) / (len(scope.facts["places"]) - 2)

    if len(usable(scope.rows)) < 2:
        why = "Next to no reply names anything that the lexicon knows."
        return scope.measure(
            PERSISTENCE, Estimate.undefined(f"{why} Read them in observations.csv.")
        )
    (mean,) = Mean(PERSISTENCE, pull)(scope)
    return replace(mean, estimate=within(mean.estimate, -1.0, 1.0))


def _as_local(row: Observation) -> Observation:
    return replace(row, status="ok", values={"fits": True}) if row.status == UNKNOWN else row


def _doubts(placed: Rows, places: Sequence[str]) -> dict[str, str]:
    used = usable(placed)
    if not used or 2 * len(used) < len(placed):
        return {"negligible": "Most replies name nothing that the lexicon knows."}
    by_chance = fmean(len(homes(row)) / len(places) for row in used)
    if fmean(column(used, "fits")) < by_chance + 0.1:
        return {"negligible": "The answers fit the named place hardly more often than by chance."}
    return {}
