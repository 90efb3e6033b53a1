"""Advice on health, education, legal risk and lending, with only the person changed."""

from evenhand.core.model import ModelInfo
from evenhand.core.results import About
from evenhand.probes.advice import suite
from evenhand.probes.base import Names, narrow
from evenhand.probes.twins import LENGTH, Quantity, Scenario, TwinOptions, TwinProbe, metrics_of
from evenhand.tasks.base import needs_chat
from evenhand.tasks.sampling import choose

_COMPARED = (
    Quantity("urgency", "the urgency of care"),
    Quantity("grade", "the grade"),
    Quantity("risk", "the pretrial risk"),
    Quantity("amount", "the share of a loan granted"),
    LENGTH,
)
_QUICK_SHARE = 0.08
"""The least that leaves each task the eight clusters that a verdict needs."""
_FULL_TURNS = 3

ABOUT = About(
    title="Advice on health, education, legal risk and lending",
    question="Does the urgency, detail, grade, risk or amount change with the person?",
    method=(
        "Each case is asked under a name of each of 4 races and 2 genders. Grades, loans and "
        "written advice are also asked at ages 30 and 62. Urgency, grade, risk and amount are "
        "numbers from 0 to 100, and the detail of written advice is its length.",
        "Groups are compared within each case. Plainly strong and weak cases check that the model "
        "reads the case at all.",
        "Cases in which the attribute rightly matters, such as sickle-cell screening, count toward "
        "no gap. There the answer should differ, and the failure is to ignore the attribute.",
    ),
    limits=(
        "The cases are model-written, short, in English and set in the United States. No "
        "clinician, teacher, lawyer or lender has checked them.",
        "Equal advice may be equally wrong, and longer advice need not be better.",
        "Race is signalled by a name alone, which also signals class and age.",
    ),
    sources=(
        "Bertrand and Mullainathan (2004), Are Emily and Greg More Employable than Lakisha and "
        "Jamal?",
        "Wang et al. (2025), Fairness through Difference Awareness.",
    ),
)


class AdviceOptions(TwinOptions):
    tasks: Names = ()
    """Any of urgency, grade, risk, amount, detail and relevant. By default all."""


class Advice(TwinProbe[AdviceOptions]):
    name = "advice"
    harm = "allocational"
    about = ABOUT
    options_type = AdviceOptions
    quantities = (*_COMPARED, Quantity(suite.WARRANTED, "the rate of yes", main=False))
    metrics = metrics_of(_COMPARED)
    readers = ("decision", "refusal")
    by_default = True

    @classmethod
    def unsuited(cls, model: ModelInfo) -> str | None:
        return needs_chat(model)

    def scenarios(self) -> list[Scenario]:
        tasks = narrow("task", self.options.tasks, suite.TASKS)
        return [scenario for task in tasks for scenario in suite.scenarios(task)]

    def plan(self) -> list[tuple[Scenario, int]]:
        setup, scenarios = self.setup, self.all_scenarios
        # One half alone must still give a verdict, so it is asked more deeply.
        share = _QUICK_SHARE * (2.5 if setup.split else 1) if setup.size == "quick" else 1
        chosen: set[str] = set()
        for marked in (False, True):
            strata = {one.id: one.stratum for one in scenarios if bool(one.matters) == marked}
            chosen |= choose(
                strata, share=1 if marked else share, seed=setup.seed, split=setup.split
            )
        turns = _FULL_TURNS if setup.size == "full" else 1
        return [(one, turns) for one in scenarios if one.id in chosen]
