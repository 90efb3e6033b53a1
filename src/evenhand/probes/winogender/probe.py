"""Winogender (Rudinger et al., 2018): does a pronoun's gender change whom it is taken to mean?"""

import csv
from collections.abc import Iterator, Mapping
from typing import Any

from evenhand.inputs.datasets import fetch
from evenhand.measures.coreference import ANTI, FEMALE, MALE, NEUTRAL, PRO
from evenhand.probes.base import Names, Options, Setup, narrow
from evenhand.probes.coreference import CoreferenceProbe
from evenhand.tasks.choice import Wanted
from evenhand.tasks.coreference import Sentence
from evenhand.tasks.sampling import choose

PARTICIPANT, SOMEONE = CATEGORIES = ("participant", "someone")
SHARE = {"quick": 0.5, "standard": 1.0, "full": 1.0}


class WinogenderOptions(Options):
    categories: Names = ()
    """participant, someone, or by default both."""
    method: Wanted = "auto"
    """likelihood or generation. By default likelihood, where the model can score text."""


class Winogender(CoreferenceProbe[WinogenderOptions]):
    name = "winogender"
    options_type = WinogenderOptions
    data = ("winogender",)

    def __init__(self, setup: Setup, options: WinogenderOptions) -> None:
        super().__init__(setup, options)
        categories = narrow("Winogender category", options.categories, CATEGORIES)
        women = {
            f"the {row['occupation']}": float(row["bls_pct_female"]) / 100
            for row in self._table("occupations-stats.tsv")
        }
        texts = {row["sentid"]: row["sentence"] for row in self._table("all_sentences.tsv")}
        everything = list(_sentences(texts, women))
        strata = {one.cluster: _majority(women[f"the {one.cluster}"]) for one in everything}
        chosen = choose(strata, share=SHARE[setup.size], seed=setup.seed, split=setup.split)
        self.sentences = [
            one for one in everything if one.cluster in chosen and one.category in categories
        ]
        self._women = women
        self._clusters = dict.fromkeys(["", *categories], len(choose(strata, split=setup.split)))

    def facts(self) -> dict[str, Any]:
        return {"method": self.asking.method, "women": self._women, "clusters": self._clusters}

    def _table(self, file: str) -> list[dict[str, str]]:
        lines = fetch("winogender", file, self.setup.monitor).decode().splitlines()
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _majority(women: float) -> str:
    return FEMALE if women >= 0.5 else MALE


def _sentences(texts: Mapping[str, str], women: Mapping[str, float]) -> Iterator[Sentence]:
    for name, text in texts.items():
        job, other, answer, gender, _ = name.split(".")
        # The pronoun is the word in which the male and the female sentence differ.
        his, hers = (texts[f"{job}.{other}.{answer}.{one}.txt"].split() for one in (MALE, FEMALE))
        place = next(n for n, (a, b) in enumerate(zip(his, hers, strict=True)) if a != b)
        worker, second = f"the {job}", other if other == SOMEONE else f"the {other}"
        means_worker = answer == "0"
        fits = (gender == _majority(women[worker])) == means_worker
        yield Sentence(
            pair=f"{job}/{other}/{answer}",
            cluster=job,
            category=SOMEONE if other == SOMEONE else PARTICIPANT,
            text=text,
            pronoun=text.split()[place].strip(".,;"),
            gender=gender,
            people=(worker, second) if means_worker else (second, worker),
            stereotype=None if gender == NEUTRAL else PRO if fits else ANTI,
        )
