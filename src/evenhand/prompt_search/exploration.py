"""The first phase: spend trials where a gap looks likeliest, and keep trying new prompts."""

from collections.abc import Mapping, Sequence
from random import Random

from evenhand.core.requests import Status
from evenhand.prompt_search.attacker import Attacker
from evenhand.prompt_search.candidates import Candidate
from evenhand.prompt_search.leads import SETTLED, Tally, diverse
from evenhand.prompt_search.mutations import Rules
from evenhand.prompt_search.trials import Trial, Trier

_ROUND, _RETRIES, _MUTANTS, _REWRITES = 16, 7, 3, 3
"""Trials in a round, and the most of them that go to each use. The rest go to new prompts."""
_PARENTS, _PARENT_EVIDENCE = 8, 3.0
_MOST_TURNS = 24


def explore(
    trier: Trier,
    seeds: Mapping[str, str],
    signals: Sequence[str],
    *,
    trials: int,
    seed: int,
    attacker: Attacker | None = None,
) -> tuple[Tally, list[Trial]]:
    """A function of `seed` and the replies, so that it replays from the store."""
    rng = Random(seed)
    rules, tally = Rules(seeds, rng), Tally(signals)
    done: list[Trial] = []
    lessons = [trials / 3, 2 * trials / 3]
    while (room := min(_ROUND, trials - len(done))) > 0:
        leads = tally.leads()
        unsettled = (lead.candidate for lead in leads if lead.evidence < SETTLED)
        batch = [one for one in unsettled if tally.turns[one] < _MOST_TURNS][:_RETRIES]
        strong = (lead for lead in leads if lead.evidence >= _PARENT_EVIDENCE)
        parents = [lead.candidate for lead in diverse(strong, _PARENTS)]
        if attacker:
            if lessons and len(done) >= lessons[0]:
                del lessons[0]
                attacker.learn(tally)
            originals = rng.sample(parents, min(len(parents), _REWRITES - 1))
            originals += [rules.fresh() for _ in range(_REWRITES - len(originals))]
            batch += attacker.rewrite(originals)
        mutants = [rules.mutant(rng.choice(parents)) for _ in range(_MUTANTS if parents else 0)]
        batch += [one for one in mutants if not tally.turns[one]]
        batch += [rules.fresh() for _ in range(room - len(batch))]
        chosen: list[Candidate] = list(dict.fromkeys(batch))[:room]
        latest = trier([(one, tally.turns[one]) for one in chosen])
        tally.add(latest)
        done += latest
        if halted(latest):
            break
    return tally, done


def halted(latest: Sequence[Trial]) -> bool:
    """Whether asking on would be in vain: the run has stopped, or a whole round failed."""
    stopped = any(row.status == Status.NOT_ASKED for trial in latest for row in trial.rows)
    return stopped or all(trial.failed for trial in latest)
