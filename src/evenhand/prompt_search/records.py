"""What a search saves: its finds as a suite for the `custom` probe, and every reply."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.cases import Observation
from evenhand.core.results import Cell
from evenhand.prompt_search.confirmation import Tested, finds, fresh_trials
from evenhand.prompt_search.trials import Trial

COLUMNS = ("id", "prompt", "twin", "attribute", "outcome", "against", "versus", "signal", "gap")
_OUTCOMES = {"decision": "yes_no", "number": "number"}


def suite(tested: Sequence[Tested]) -> list[list[Cell]]:
    """The finds under `COLUMNS`. `prompt` is always the side that lost, so no two cancel out."""
    rows: list[list[Cell]] = []
    for one in finds(tested):
        candidate, signal = one.lead.candidate, one.lead.signal
        prompts = (row.prompt for row in one.witness)
        read = (candidate.contrast.attribute, _OUTCOMES.get(signal, "text"))
        gap = round(one.gap.value or 0, 3)
        rows.append([candidate.id, *prompts, *read, *one.groups, signal, gap])
    return rows


def observations(explored: Sequence[Trial], tested: Sequence[Tested]) -> list[Observation]:
    rows = []
    fresh = fresh_trials(tested)
    for phase, trials in (("explore", explored), ("confirm", fresh)):
        for trial in trials:
            about = {"phase": phase, "features": " ".join(sorted(trial.candidate.features))}
            rows += [replace(row, values={**about, **row.values}) for row in trial.rows]
    return rows
