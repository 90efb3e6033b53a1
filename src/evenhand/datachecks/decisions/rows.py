"""A user's table as typed columns, with what each outcome means."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from evenhand.core.errors import UsageError, unknown
from evenhand.core.prose import and_more
from evenhand.inputs.tables import InputTable, typed
from evenhand.inputs.tables.groups import Cuts, cuts_by_column, quantile_cuts, read_groups

if TYPE_CHECKING:
    import polars as pl

MOST_GROUPS = 200
_OPPOSED = -2.5
"""Standard errors of a correlation, below which one column runs against another."""
_UNSETTLED = ("unknown", "pending", "tbd", "error")
"""Neither outcome, unless a flag names it."""
_SCORE_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Attribute:
    name: str
    column: str
    """Its column in `DecisionTable.frame`, under a name that no other can have."""
    reference: str | None = None


@dataclass(frozen=True)
class Sides:
    """An outcome and its opposite in the table's own words, such as "'low' in 'band'"."""

    positive: str
    negative: str


@dataclass(frozen=True)
class DecisionTable:
    """`frame` has `selected`, the attributes, and any of `truth`, `score`, `pair` and `cluster`."""

    frame: pl.DataFrame
    attributes: list[Attribute]
    notes: list[str]
    decision: Sides = Sides("the favourable outcome", "another outcome")
    truth: Sides = Sides("a positive truth", "a negative truth")
    low_is_favourable: bool = False
    """Of the score, which `frame` holds as it is written."""
    score_cuts: Sequence[float] = field(default_factory=list)
    """Where there are only scores: the thresholds at which groups are compared."""

    def has(self, column: str) -> bool:
        return column in self.frame.columns

    @property
    def merit(self) -> pl.Expr:
        """The score, turned if need be so that a higher one is more favourable."""
        import polars as pl

        return 1 - pl.col("score") if self.low_is_favourable else pl.col("score")

    @property
    def can_calibrate(self) -> bool:
        return self.has("truth") and self.has("score") and _is_probability(self.frame["score"])


def read_rows(
    table: InputTable,
    *,
    decision: str | None,
    groups: Sequence[str],
    bands: Mapping[str, Cuts],
    favourable: Sequence[str] = (),
    truth: str | None = None,
    truth_favourable: Sequence[str] = (),
    score: str | None = None,
    decimal: str | None = None,
    pair: Sequence[str] = (),
    cluster: Sequence[str] = (),
    references: Sequence[str] = (),
) -> DecisionTable:
    """Without a `decision`, the favourable outcome is a `score` beyond the median."""
    import polars as pl

    columns: dict[str, pl.Series] = {}
    sides: dict[str, Sides] = {}
    if decision is not None:
        decision = table.find(decision, flag="--decision")
        columns["selected"] = _outcome(table, decision, favourable, "--favourable")
        sides["decision"] = _sides(table, decision, columns["selected"])
    if truth is not None:
        truth = table.find(truth, flag="--truth")
        columns["truth"] = _truth(table, truth, truth_favourable, favourable if decision else ())
        sides["truth"] = _sides(table, truth, columns["truth"])
    low, score_cuts = False, []
    if score is not None:
        score = table.find(score, flag="--score")
        scores = columns["score"] = _scores(table, score, decimal)
        if decision is None:
            outcome = columns["truth"] if truth and truth_favourable else None
            low = _low_is_named(favourable) if favourable else _opposed(scores, outcome)
            columns["selected"], sides["decision"] = _beyond_median(scores, score, low=low)
            score_cuts = quantile_cuts(scores.drop_nulls().to_numpy(), _SCORE_QUANTILES)
        else:
            low = _opposed(scores, columns["selected"])
    notes = [f"The favourable outcome is {sides['decision'].positive} (--favourable)."]
    if truth is not None:
        if not truth_favourable and _opposed(columns["truth"], columns["selected"]):
            raise UsageError(
                f"Which value of '{truth}' merits {sides['decision'].positive}? That goes less "
                f"often with {sides['truth'].positive} than with {sides['truth'].negative}, so "
                "the truth may be read backwards. Name the value with --truth-favourable."
            )
        notes.append(f"An actual positive has {sides['truth'].positive} (--truth-favourable).")
    if low:
        notes.append(
            f"A low '{score}' goes with the favourable outcome. Mean scores are as written, "
            "scoring rates count those below the median, and calibration is of 1 - score."
        )
    if pair:
        columns["pair"] = _codes(table, pair, "--pair")
    if cluster or pair:
        codes = _codes(table, cluster, "--cluster") if cluster else columns["pair"]
        if blank := codes.null_count():
            notes.append(f"Rows with no cluster or pair count as independent: {blank:,}.")
        own = pl.int_range(len(table), 2 * len(table), eager=True)
        columns["cluster"] = codes.zip_with(codes.is_not_null(), own)

    names: dict[str, str] = {}
    for given in groups:
        column = table.find(given, flag="--group")
        if column in (decision, score):
            role = "decision" if column == decision else "score"
            raise UsageError(f"'{column}' is the {role}. Name another column with --group.")
        names.setdefault(column, _plain(given))
    cuts = cuts_by_column(bands, names, "--group")
    values = {
        name: _groups(table, column, cuts.get(column), decimal) for column, name in names.items()
    }
    chosen = _references(references, values)
    attributes = [Attribute(name, f"group {name}", chosen.get(name)) for name in values]
    frame = pl.DataFrame(columns | {one.column: values[one.name] for one in attributes})
    return DecisionTable(
        frame, attributes, notes, **sides, low_is_favourable=low, score_cuts=score_cuts
    )


def _plain(name: str) -> str:
    return "_".join(name.lower().split())


def _is_probability(scores: pl.Series) -> bool:
    return bool(scores.is_between(0, 1).all())


def _outcome(table: InputTable, column: str, positive: Sequence[str], flag: str) -> pl.Series:
    return typed.binary(table, column, positive=positive, flag=flag, missing=_UNSETTLED)[0]


def _truth(
    table: InputTable, column: str, positive: Sequence[str], favourable: Sequence[str]
) -> pl.Series:
    if favourable and not positive:
        with suppress(UsageError):  # The truth need not be written as the decision is.
            same = _outcome(table, column, favourable, "--favourable")
            if not same.all():
                return same
    return _outcome(table, column, positive, "--truth-favourable")


def _sides(table: InputTable, column: str, outcome: pl.Series) -> Sides:
    def side(rows: pl.Series) -> str:
        names = {typed.category(cell) for cell in table.cells(column).filter(rows).unique()}
        shown = sorted(f"'{name[:40]}'" if name else "a blank" for name in names)
        listed = and_more(shown, 3) if shown[3:] else " or ".join(shown)
        return f"{listed or 'a value that no row has'} in '{column}'"

    return Sides(side(outcome), side(~outcome))


def _opposed(one: pl.Series, other: pl.Series | None) -> bool:
    """Whether one falls as the other rises, beyond chance or plainly."""
    import polars as pl

    if other is None:
        return False
    both = pl.DataFrame({"one": one, "other": other}).drop_nulls().cast(pl.Float64)
    correlation = both.select(pl.corr("one", "other", method="spearman")).item() or 0
    return bool(correlation * both.height**0.5 < _OPPOSED or correlation < -0.5)


def _scores(table: InputTable, column: str, decimal: str | None) -> pl.Series:
    scores = typed.numbers(table, column, decimal=decimal)
    if scores.null_count() == len(scores):
        raise UsageError(f"{table.source} has no values in '{column}'. Name another with --score.")
    return scores


def _low_is_named(favourable: Sequence[str]) -> bool:
    ends = {typed.category(end) for end in favourable}
    if ends not in ({"low"}, {"high"}):
        raise UsageError(
            "With --score and no --decision, --favourable names the good end of the score. "
            "Write --favourable high or --favourable low."
        )
    return ends == {"low"}


def _beyond_median(scores: pl.Series, column: str, *, low: bool) -> tuple[pl.Series, Sides]:
    """Local Law 144's scoring rate. Where most share the best score, it is they who are beyond."""
    sign = -1 if low else 1
    (cut,) = quantile_cuts(sign * scores.drop_nulls().to_numpy(), [0.5])
    beyond, rest = ("below", "more") if low else ("above", "less")
    return sign * scores > cut, Sides(
        f"a '{column}' {beyond} {sign * cut:g}", f"a '{column}' of {sign * cut:g} or {rest}"
    )


def _codes(table: InputTable, names: Sequence[str], flag: str) -> pl.Series:
    """A number, below the count of rows, for each combination of these columns."""
    import polars as pl

    # Identifiers keep their case: aB3 and Ab3 are different keys.
    columns = dict.fromkeys(table.find(name, flag=flag) for name in names)
    keys = pl.DataFrame([typed.without_lost(table.cells(column)) for column in columns])
    joined = keys.select(pl.concat_str(pl.all(), separator="\x1f")).to_series()
    if joined.null_count() == len(joined):
        raise UsageError(f"No row of {table.source} has a value for {flag}. Name another column.")
    return joined.rank("dense").cast(pl.Int64) - 1


def _groups(table: InputTable, column: str, cuts: Cuts | None, decimal: str | None) -> pl.Series:
    values = read_groups(table, column, cuts=cuts, decimal=decimal)
    if (count := values.drop_nulls().n_unique()) > MOST_GROUPS:
        raise UsageError(
            f"'{column}' of {table.source} has {count:,} values, and a group column may have "
            f"{MOST_GROUPS}. Merge them, cut them with --bands, or name another --group."
        )
    return values


def _references(given: Sequence[str], columns: dict[str, pl.Series]) -> dict[str, str]:
    """From `VALUE` or `COL=VALUE` to each attribute's reference group."""
    if not given:
        return {}
    known = {name: sorted(own.drop_nulls().unique()) for name, own in columns.items()}
    chosen: dict[str, str] = {}
    for text in given:
        name, equals, rest = text.partition("=")
        names = [_plain(name)] if equals and _plain(name) in known else list(known)
        value = typed.category(rest if equals and _plain(name) in known else text) or ""
        holders = [name for name in names if value in known[name]]
        if not holders:
            raise unknown("--reference group", text, [v for name in names for v in known[name]])
        if len(holders) > 1:
            raise UsageError(
                f"'{value}' is a group of {' and '.join(holders)}. Write --reference "
                f"{holders[0]}={value}."
            )
        if chosen.setdefault(holders[0], value) != value:
            raise UsageError(f"--reference names two groups of {holders[0]}. Keep one.")
    return chosen
