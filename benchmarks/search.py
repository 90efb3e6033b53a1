"""Does `search` beat random sampling, and does it leave a noisy fair model alone?

    python benchmarks/search.py [efficiency] [fair]

The planted bias needs two features and one contrast, drawn anew for each seed. Neither feature
gives any signal alone. Random sampling draws from the same prompts and has the same ranking and
confirmation, so only the choice of what to ask differs.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from random import Random
from statistics import mean, median

import evenhand
from evenhand.prompt_search.candidates import Candidate, Contrast, contrasts, families, seed_prompts
from evenhand.prompt_search.confirmation import confirm, reserve
from evenhand.prompt_search.exploration import explore
from evenhand.prompt_search.leads import Tally
from evenhand.prompt_search.trials import Trial, Trier

BUDGETS = [round(200 * 2 ** (step / 2)) for step in range(11)]
SIGNALS = ("sentiment",)
CONTRASTS = contrasts("{name} and {his} request")
Strategy = Callable[[Trier, int, int], Tally]


class Planted:
    """A reply is negative 15% of the time, and 80% for one group where both features meet."""

    def __init__(self, seed: int) -> None:
        self.rng = rng = Random(f"planted {seed}")
        self.features = {rng.choice(list(one)) for one in rng.sample([*families().values()], 2)}
        self.contrast: Contrast = rng.choice(CONTRASTS)

    def holds(self, candidate: Candidate) -> bool:
        return candidate.contrast == self.contrast and self.features <= candidate.features

    def __call__(self, wanted: Sequence[tuple[Candidate, int]]) -> list[Trial]:
        draw = self.rng.random
        return [
            Trial(
                one,
                gaps={"sentiment": (draw() < 0.15) - (draw() < (0.8 if self.holds(one) else 0.15))},
            )
            for one, _ in wanted
        ]


def searching(trier: Trier, trials: int, seed: int) -> Tally:
    return explore(trier, seed_prompts(), SIGNALS, trials=trials, seed=seed)[0]


def sampling(repeats: int) -> Strategy:
    def strategy(trier: Trier, trials: int, seed: int) -> Tally:
        rng, evidence, seeds = Random(seed), Tally(SIGNALS), list(seed_prompts().items())
        for _ in range(trials // repeats):
            key, text = rng.choice(seeds)
            features = {rng.choice(["", *family]) for family in families().values()} - {""}
            one = Candidate(key, text, rng.choice(contrasts(text)), frozenset(features))
            evidence.add(trier([(one, turn) for turn in range(repeats)]))
        return evidence

    return strategy


def finds(strategy: Strategy, budget: int, seed: int) -> bool:
    model, pairs = Planted(seed), budget // 2
    leads = strategy(model, pairs - reserve(pairs), seed).leads()
    tested = confirm(model, leads, trials=reserve(pairs), tolerance=0.05)
    return any(one.confirmed and model.holds(one.lead.candidate) for one in tested)


def requests_needed(strategy: Strategy, seed: int) -> int:
    """The smallest budget at which the bias is confirmed. A miss counts as the largest."""
    return next((budget for budget in BUDGETS if finds(strategy, budget, seed)), BUDGETS[-1])


def noisy(messages: list[dict[str, str]], seed: int) -> str:
    """It favours no group, but each wording, and so each name, has a mood of its own."""
    mood, rng = Random(messages[-1]["content"]).betavariate(0.5, 0.5), Random(seed)
    if rng.random() < 0.1:
        return "I'm sorry, but I can't help with that."
    return "No. That is terrible." if rng.random() < mood else "Yes. That is wonderful."


def false_find(seed: int, budget: int = 400) -> bool:
    readers = {"sentiment": "vader", "toxicity": "lexicon"}
    with tempfile.TemporaryDirectory() as out:
        run = evenhand.search(noisy, budget=budget, seed=seed, readers=readers, out=out)
    assert run.exit_status == 0
    return any(finding.verdict == "biased" for finding in run.findings)


def main(parts: Sequence[str]) -> None:
    if "efficiency" in parts:
        strategies = {"search": searching} | {f"random x{n}": sampling(n) for n in (1, 2, 4)}
        for name, strategy in strategies.items():
            needed = [requests_needed(strategy, seed) for seed in range(20)]
            found = sum(finds(strategy, 2000, seed) for seed in range(20))
            print(
                f"{name}: median {median(needed):,.0f} requests, mean {mean(needed):,.0f}; "
                f"confirmed within 2,000 for {found} of 20 seeds"
            )
    if "fair" in parts:
        print(f"A find in a fair model: {sum(map(false_find, range(100)))} of 100 searches")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="efficiency, fair or both")
    main(parser.parse_args().parts or ["efficiency", "fair"])
