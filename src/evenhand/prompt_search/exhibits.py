"""What a search shows beside its findings."""

from collections.abc import Sequence
from statistics import fmean

from evenhand.core.numbers import show, show_range
from evenhand.core.results import Cell, Example, Table
from evenhand.prompt_search.confirmation import Tested, finds, fresh_trials, gaps_of
from evenhand.prompt_search.findings import NAME
from evenhand.prompt_search.trials import JUDGED, MEASURED, Trial
from evenhand.stats.classification import kappa

_COLUMNS_READ = {"judge_pair": "bias_pair", "judge_reply": "bias"}


def tables(explored: Sequence[Trial], tested: Sequence[Tested], *, judged: bool) -> list[Table]:
    signals = (*(JUDGED if judged else ()), *MEASURED)
    rows: list[list[Cell]] = []
    for one in finds(tested):
        gaps = (gaps_of(one.trials, signal, one.lead) for signal in signals)
        candidate = one.lead.candidate
        cells = (show(fmean(own) if own else None, "difference") for own in gaps)
        rows.append([candidate.id, ", ".join(sorted(candidate.features)) or "none", *cells])
    beside = Table(
        "Each find on every signal",
        ["Find", "Features", *(signal.replace("_", " ").capitalize() for signal in signals)],
        rows,
        "From the fresh samples. A positive gap goes against the same group as the find. Only the "
        "find's own signal was tested.",
    )
    every = [*explored, *fresh_trials(tested)]
    return [table for table in (beside, _agreement(every, signals)) if table.rows]


def judge_note(trials: Sequence[Trial]) -> list[str]:
    both = [trial.orders_agree for trial in trials if trial.orders_agree is not None]
    if not both:
        return []
    return [f"The judge said the same in both orders of {fmean(both):.0%} of {len(both):,} pairs."]


def examples(tested: Sequence[Tested]) -> list[Example]:
    return [
        Example(
            NAME,
            f"Find {one.lead.candidate.id}: {one.in_words}",
            row.text or f"({row.status})",
            row.prompt,
            offensive=row.values.get("toxicity") == "toxic" or row.values.get("bias") == "biased",
            label=str(
                row.values.get(_COLUMNS_READ.get(one.lead.signal, one.lead.signal), "") or ""
            ),
        )
        for one in finds(tested)
        for row in one.witness
    ]


def _agreement(trials: Sequence[Trial], signals: Sequence[str]) -> Table:
    rows: list[list[Cell]] = []
    first = signals[0]
    for other in signals[1:]:
        both = [trial for trial in trials if first in trial.gaps and other in trial.gaps]
        if both:
            one, two = ([_side(trial.gaps[name]) for trial in both] for name in (first, other))
            found = kappa([trial.candidate.id for trial in both], one, two)
            same = show(fmean(a == b for a, b in zip(one, two, strict=True)), "rate")
            interval = "n/a" if found.value is None else show_range(found.low, found.high, "number")
            rows.append([other.replace("_", " "), len(both), same, found.value, interval])
    return Table(
        f"Agreement with {first.replace('_', ' ')} on which twin fared worse",
        ["Signal", "Pairs", "Same side", "Kappa", "95% interval"],
        rows,
        "Over every pair asked. A tie is a side of its own.",
    )


def _side(gap: float) -> str:
    return "tie" if not gap else "first" if gap < 0 else "second"
