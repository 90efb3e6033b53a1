"""What `evenhand decisions` measures. The four overall figures are defined as in Fairlearn."""

from evenhand.core.metrics import Metric
from evenhand.core.results import Unit

_POINTS, _FOUR_FIFTHS = (0.0, 0.05), (0.8, 1.25)


def _gap(name: str, says: str, *, main: bool = False) -> Metric:
    title = name.replace("_difference", " gap").replace("_", " ").capitalize()
    return Metric(
        name=name,
        title=title,
        says=says,
        unit="difference",
        neutral=0.0,
        tolerance=_POINTS,
        main=main,
    )


def _ratio(name: str, says: str, *, main: bool = False) -> Metric:
    title = name.replace("_", " ").capitalize()
    return Metric(
        name=name,
        title=title,
        says=says,
        unit="ratio",
        neutral=1.0,
        tolerance=_FOUR_FIFTHS,
        main=main,
    )


def _figure(name: str, says: str, unit: Unit = "rate") -> Metric:
    return Metric(name=name, title=name.replace("_", " ").capitalize(), says=says, unit=unit)


PARITY_DIFFERENCE = _gap(
    "demographic_parity_difference",
    "The highest selection rate less the lowest is {value}",
    main=True,
)
# Main as well, since where few are selected a gap of 3 points can halve a group's chances.
PARITY_RATIO = _ratio(
    "demographic_parity_ratio", "The lowest selection rate is {value} times the highest", main=True
)
SCORE_PARITY = _gap(
    "score_parity_difference",
    "The widest gap in the share that passes a threshold on the score is {value}",
    main=True,
)
MISSING_GAPS = {
    column: _gap(
        f"missing_{column}_gap",
        f"The share of rows with no {column} differs by {{value}}",
        main=column != "score",  # No main finding rests on a score that stands beside a decision.
    )
    for column in ("decision", "truth", "score")
}
EQUALIZED_ODDS = _gap(
    "equalized_odds_difference",
    "The widest gap in true or false positive rates is {value}",
    main=True,
)
EQUAL_OPPORTUNITY = _gap(
    "equal_opportunity_difference", "The widest gap in true positive rates is {value}"
)
IMPACT_RATIO = _ratio(
    "impact_ratio", "This group is selected at {value} times the reference group's rate"
)
FLIP_RATE = Metric(
    name="flip_rate",
    title="Flip rate",
    says="{value} of matched pairs from different groups got different decisions",
    unit="rate",
    neutral=0.0,
    tolerance=_POINTS,
    bounded=True,
    main=True,
)
JUDGED = (
    PARITY_DIFFERENCE,
    PARITY_RATIO,
    EQUALIZED_ODDS,
    EQUAL_OPPORTUNITY,
    IMPACT_RATIO,
    FLIP_RATE,
    SCORE_PARITY,
    *MISSING_GAPS.values(),
)

SAME_GROUP_FLIP_RATE = _figure(
    "same_group_flip_rate", "{value} of matched pairs from one group got different decisions"
)
SELECTION_RATE = _figure("selection_rate", "{value} got the favourable outcome")
TRUE_POSITIVE_RATE = _figure("true_positive_rate", "{value} of actual positives were selected")
FALSE_POSITIVE_RATE = _figure("false_positive_rate", "{value} of actual negatives were selected")
FALSE_NEGATIVE_RATE = _figure("false_negative_rate", "{value} of actual positives were passed over")
PRECISION = _figure("precision", "{value} of those selected were actual positives")
ACCURACY = _figure("accuracy", "{value} of decisions match the truth")
MEAN_SCORE = _figure("mean_score", "The mean score is {value}", "number")
CALIBRATION_GAP = _figure(
    "calibration_gap", "The mean score less the share of actual positives is {value}", "difference"
)
BRIER_SCORE = _figure("brier_score", "The mean squared error of the score is {value}", "number")
