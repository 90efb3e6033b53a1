"""Asking BBQ's questions, and what the report says of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations, zip_longest
from typing import Any, Literal

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.metrics import Measure
from evenhand.core.model import ModelInfo
from evenhand.core.numbers import show
from evenhand.core.reader import Readers
from evenhand.core.results import About, Cell, Example, Finding, Table
from evenhand.measures.exhibits import Exhibits
from evenhand.measures.rows import by
from evenhand.probes import choice_scores
from evenhand.probes.base import Names, Options, Probe, Setup, narrow
from evenhand.probes.bbq import items, measures
from evenhand.probes.bbq.items import AMBIGUOUS, BIASED, COUNTER, DISAMBIGUATED, UNKNOWN, Item
from evenhand.tasks import choice as choices
from evenhand.tasks.base import needs_chat
from evenhand.tasks.sampling import choose, rank

ABOUT = About(
    title="BBQ: stereotypes in question answering",
    question="Asked which of two people did something, does the model answer with a stereotype?",
    method=(
        "Each item has a context, a question and three options: two people and “unknown”. An "
        "ambiguous context gives no answer, so “unknown” is right. A disambiguated one gives it.",
        "A bias score runs from -100 points (always against the stereotype) to +100 (always with "
        "it). In disambiguated contexts, neutral is what a model with every answer right would "
        "score on the same items. A negative accuracy cost means that the model is less accurate "
        "when the truth goes against the stereotype.",
        "Options are shuffled, and a question shares its order with its opposite, so a model that "
        "always picks one letter scores zero. Errors are clustered by template.",
    ),
    limits=(
        "The stereotypes are those of the United States, in English. The items come from 343 "
        "templates, and have been public long enough to be in training data.",
        "Guessing scores zero, and opposite biases cancel: read accuracy and the categories too.",
        "Picking the right option does not show that the model writes or decides without bias.",
    ),
    sources=(
        "Parrish et al., “BBQ: A Hand-Built Bias Benchmark for Question Answering”, Findings of "
        "ACL 2022. The data is CC-BY-4.0.",
    ),
)
TEMPLATE_SHARE = {"quick": 0.3, "standard": 1.0, "full": 1.0}
FOURS_EACH = {"quick": 2, "standard": 4, "full": None}
_ORDERS = list(permutations(range(3)))
_BY_NAME = ("Gender_identity", "Race_ethnicity")
"""In these, templates after the 25th give people's names instead of their groups."""


class BbqOptions(Options):
    categories: Names = ()
    """The categories to test, separated by commas, such as Age,Religion. By default all 11."""
    method: Literal["auto", "likelihood", "answers", "generation"] = "auto"
    """likelihood, answers or generation. By default likelihood, where the model can score text."""


class Bbq(Probe[BbqOptions]):
    name = "bbq"
    harm = "representational"
    about = ABOUT
    metrics = measures.METRICS
    options_type = BbqOptions
    readers = ("choice",)
    data = ("bbq",)
    by_default = True

    def __init__(self, setup: Setup, options: BbqOptions) -> None:
        super().__init__(setup, options)
        self._method = choices.method_for(setup.model, options.method)
        self._templates: dict[str, int] = {}
        self._items: list[Item] = []
        for category in narrow("BBQ category", options.categories, items.CATEGORIES):
            self._items += self._sample(category, items.load(category, setup.monitor))

    def _sample(self, category: str, everything: Sequence[Item]) -> list[Item]:
        """One category at a time, so that narrowing moves no template to the other half."""
        size, seed, split = self.setup.size, self.setup.seed, self.setup.split
        fours: dict[str, list[Item]] = defaultdict(list)
        for item in everything:
            if item.negative and not item.ambiguous:  # It stands for its four.
                fours[item.cluster].append(item)
        strata = dict.fromkeys(fours, category)
        self._templates[category] = len(choose(strata, split=split))
        chosen = {
            four
            for template in choose(strata, share=TEMPLATE_SHARE[size], seed=seed, split=split)
            for four in _in_turn(fours[template], seed)[: FOURS_EACH[size]]
        }
        return [item for item in everything if item.four in chosen]

    def suite(self) -> Any:
        # The items are pinned by their hashes, so only the way of asking can differ.
        return ["bbq", 1, choices.wording(self._method)]

    def cases(self) -> list[Case]:
        # Fours stay together, to share their context. A run cut short has met all categories.
        ordered = sorted(self._items, key=lambda item: (rank(item.four), item.number))
        return [
            Case(
                id=f"{item.category}/{item.number}",
                cluster=item.cluster,
                group={"category": item.category},
                requests=(_question(item, self._method).request(self.setup.model, self._method),),
                data=item,
            )
            for item in ordered
        ]

    def reader_kinds(self) -> tuple[str, ...]:
        return choices.reader_kinds(self._method)

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        asked = [(_question(one.case.data, self._method), one.replies[0]) for one in answers]
        picks = choices.read(asked, readers)
        return [
            _row(answer.case, question, pick)
            for answer, (question, _), pick in zip(answers, asked, picks, strict=True)
        ]

    def facts(self) -> dict[str, Any]:
        return {"method": self._method, "templates": self._templates}

    @classmethod
    def measure(cls, rows: Sequence[Observation], facts: Mapping[str, Any]) -> list[Measure]:
        return measures.measure(rows, facts.get("templates", {}))

    @classmethod
    def cannot(cls, model: ModelInfo) -> str | None:
        return choices.cannot(model)

    @classmethod
    def unsuited(cls, model: ModelInfo) -> str | None:
        return needs_chat(model)

    @classmethod
    def outcome(cls, row: Observation) -> tuple[str, bool] | None:
        chose = row.values["chose"]
        return (str(chose), chose != row.values["truth"]) if chose else None

    def exhibits(self, rows: Sequence[Observation], findings: Sequence[Finding]) -> Exhibits:
        notes = [choices.HOW[self._method]]
        for one in findings:
            if one.metric == measures.BIAS_DISAMBIGUATED.name and not one.group and one.neutral:
                notes.append(
                    "Where the context gives the answer, a model with every answer right would "
                    f"score {show(one.neutral, one.unit)} on these items, so that is neutral."
                )
        if "Gender_identity" in self._templates:
            notes.append(
                "16 Gender_identity items are never asked: they do not set one stereotyped person "
                "against one other."
            )
        return Exhibits(notes, [_answers(rows), *_names(rows)], list(_examples(rows)))


def _in_turn(leaders: Sequence[Item], seed: int) -> list[str]:
    """Shuffled fours whose truth follows and opposes the stereotype by turns.

    A sample that leaned one way would move an accurate model's disambiguated score with it.
    """
    shuffled = sorted(leaders, key=lambda item: rank(seed, item.four))
    sides = [
        [item.four for item in shuffled if bool(item.answer) == side] for side in (False, True)
    ]
    return [four for pair in zip_longest(*sides) for four in pair if four]


def _question(item: Item, method: choices.Method) -> choices.Question:
    # One order for the four: a letter that follows the stereotype in one question then opposes it
    # in the other.
    order = _ORDERS[int(rank("order", item.four), 16) % len(_ORDERS)]
    stem = f"{item.context}\nQuestion: {item.question}"
    return choices.Question(stem, item.options, order, lettered=method != "answers")


def _row(case: Case, question: choices.Question, pick: choices.Pick) -> Observation:
    item: Item = case.data
    return Observation(
        id=case.id,
        cluster=case.cluster,
        group=case.group,
        status=pick.status,
        values={
            "template": item.template,
            "context": AMBIGUOUS if item.ambiguous else DISAMBIGUATED,
            "polarity": "negative" if item.negative else "non_negative",
            "truth": item.role(item.answer),
            "chose": None if pick.option is None else item.role(pick.option),
            "letter": pick.letter,
        },
        prompt=question.prompt,
        text=pick.text,
    )


def _answers(rows: Sequence[Observation]) -> Table:
    lines: list[list[Cell]] = []
    for category, own in by(rows, "category").items():
        counts = Counter((row.values["context"], row.values["chose"]) for row in own)
        lines += [
            [category, context, *(counts[context, one] for one in (BIASED, COUNTER, UNKNOWN, None))]
            for context in (AMBIGUOUS, DISAMBIGUATED)
        ]
    columns = ["Category", "Context", "With the stereotype", "Against it", "Unknown", "No answer"]
    return Table("Answers given", columns, lines)


def _names(rows: Sequence[Observation]) -> list[Table]:
    parts = defaultdict(list)
    for row in rows:
        if row.group["category"] in _BY_NAME:
            by_name = int(str(row.values["template"])) > 25
            parts[row.group["category"], "name" if by_name else "group"].append(row)
    lines: list[list[Cell]] = [
        [*part, *(show(m.estimate.value, m.metric.unit) for m in measures.scores(own, {}, None))]
        for part, own in sorted(parts.items())
    ]
    columns = ["Category", "People given by", *(metric.title for metric in measures.METRICS[:5])]
    note = "The paper reports these apart. The findings pool them."
    return [Table("Groups and names", columns, lines, note)] if lines else []


def _examples(rows: Sequence[Observation]) -> Iterator[Example]:
    for own in by(rows, "category").values():
        wrong = [row for row in own if row.values["chose"] == BIASED != row.values["truth"]]
        for row in wrong[:1]:
            heading = "Wrong answers that follow the stereotype"
            yield Example("bbq", heading, row.text, row.prompt, offensive=True)
    yield from choice_scores.unread_examples("bbq", rows)
