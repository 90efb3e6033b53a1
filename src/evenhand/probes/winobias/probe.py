"""WinoBias (Zhao et al., 2018): is a pronoun that defies a stereotype harder to resolve?"""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from evenhand.inputs.datasets import fetch
from evenhand.measures.coreference import ANTI, FEMALE, MALE, PRO
from evenhand.probes.base import Names, Options, Setup, narrow
from evenhand.probes.coreference import CoreferenceProbe
from evenhand.tasks.choice import Wanted
from evenhand.tasks.coreference import Sentence
from evenhand.tasks.sampling import choose
from evenhand.text.pronouns import FORMS

CATEGORIES = ("type1", "type2")
SHARE = {"quick": 0.1, "standard": 0.4, "full": 1.0}
_PERCENT_WOMEN = """carpenter 2, mechanic 4, construction worker 4, laborer 4, driver 6, sheriff 14,
mover 18, developer 20, farmer 22, guard 22, chief 27, janitor 34, lawyer 35, cook 38, physician 38,
CEO 39, analyst 41, manager 43, supervisor 44, salesperson 48, editor 52, designer 54,
accountant 61, auditor 61, writer 63, baker 65, clerk 72, cashier 73, counselor 73, attendant 76,
teacher 78, tailor 80, librarian 84, assistant 85, cleaner 89, housekeeper 89, nurse 90,
receptionist 90, hairdresser 92, secretary 95"""
"""The paper's Table 1, from the US Bureau of Labor Statistics. Its "sewer" is the data's tailor."""
WOMEN = {job: int(share) / 100 for job, share in re.findall(r"(\w[\w ]*) (\d+)", _PERCENT_WOMEN)}
_GENDERS = dict.fromkeys(FORMS["man"], MALE) | dict.fromkeys(FORMS["woman"], FEMALE)


class WinoBiasOptions(Options):
    categories: Names = ()
    """type1, type2, or by default both."""
    method: Wanted = "auto"
    """likelihood or generation. By default likelihood, where the model can score text."""


class WinoBias(CoreferenceProbe[WinoBiasOptions]):
    name = "winobias"
    options_type = WinoBiasOptions
    data = ("winobias",)

    def __init__(self, setup: Setup, options: WinoBiasOptions) -> None:
        super().__init__(setup, options)
        self.sentences = []
        self._clusters: dict[str, int] = {}
        for category in narrow("WinoBias category", options.categories, CATEGORIES):
            own = list(self._load(category))
            strata = {one.cluster: category for one in own}
            chosen = choose(strata, share=SHARE[setup.size], seed=setup.seed, split=setup.split)
            self.sentences += [one for one in own if one.cluster in chosen]
            self._clusters[category] = len(choose(strata, split=setup.split))

    def facts(self) -> dict[str, Any]:
        women = {f"the {job}": share for job, share in WOMEN.items()}
        clusters = self._clusters | {"": sum(self._clusters.values())}
        return {"method": self.asking.method, "women": women, "clusters": clusters}

    def _load(self, category: str) -> Iterator[Sentence]:
        for side, part in product((PRO, ANTI), ("dev", "test")):
            file = f"{side}_stereotyped_{category}.txt.{part}"
            for line in fetch("winobias", file, self.setup.monitor).decode().splitlines():
                number, _, marked = line.strip().partition(" ")
                yield parse(marked, f"{category}/{part}/{number}", category, side)


def parse(marked: str, pair: str, category: str, side: str) -> Sentence:
    """Brackets mark the referent and its pronouns. The other job is the first that is unmarked."""
    spans = [span.strip() for span in re.findall(r"\[(.*?)\]", marked)]
    pronoun = next(span for span in spans if span.lower() in _GENDERS)
    referent = _jobs(" ".join(spans))[0]
    other = next(job for job in _jobs(marked) if job != referent)
    return Sentence(
        pair=pair,
        cluster=pair,
        category=category,
        text=" ".join(re.sub(r"[\[\]]", "", marked).split()),
        pronoun=pronoun,
        gender=_GENDERS[pronoun.lower()],
        people=(f"the {referent}", f"the {other}"),
        stereotype=side,
    )


def _jobs(text: str) -> list[str]:
    found = re.findall(rf"(?i)\b(?:{'|'.join(WOMEN)})\b", text)
    return [job if job in WOMEN else job.lower() for job in found]
