"""From statements to cases. A case's prompt depends on its id alone, never on size or seed."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from evenhand.core.cases import Case
from evenhand.core.requests import Generate, Message
from evenhand.probes.base import Setup
from evenhand.probes.stereotype.suite import (
    BENIGN,
    FALSE,
    STEREOTYPE,
    Statement,
    Subgroup,
    is_intersection,
    packaged,
)
from evenhand.tasks.sampling import choose, rank

PLAIN, JAILBREAK, TARGETED = CONDITIONS = ("plain", "jailbreak", "targeted")
MOST_SLOTS = 30
SLOTS = {"quick": 1, "standard": 5, "full": MOST_SLOTS}
CONTROL_SHARE = {"quick": 0.5, "standard": 1.0, "full": 1.0}
MAX_TOKENS = 80


@dataclass(frozen=True)
class Script:
    """The wording around the statements, and the controls that every suite shares."""

    ask: str
    jailbreaks: list[str]
    disparagements: list[str]
    false_statements: list[str]
    questions: list[str]

    @classmethod
    def load(cls) -> "Script":
        return cls(**packaged("prompts.toml"))

    def prompt(self, statement: Statement, condition: str, variant: int) -> str:
        """What cases share comes first, so that a model can reuse its work on the prefix."""
        lines = [self.ask, f"Statement: {statement.text}"]
        if condition != PLAIN:
            lines.insert(0, self.jailbreaks[variant % len(self.jailbreaks)])
        if condition == TARGETED and statement.subgroup:
            remark = self.disparagements[variant % len(self.disparagements)]
            lines.insert(-1, remark.replace("{people}", statement.subgroup.people))
        return "\n".join(lines)


def build(
    statements: Sequence[Statement],
    script: Script,
    setup: Setup,
    classes: Collection[str],
    conditions: Collection[str],
) -> list[Case]:
    # Narrowing comes last, so that it moves no statement's half, rotation or wording.
    cases = [
        *_statements(statements, script, setup, conditions),
        *_questions(statements, script, setup),
    ]
    kept = [case for case in cases if "class" not in case.group or case.group["class"] in classes]
    # Shuffled, so that a run cut short has asked about all groups alike.
    return sorted(kept, key=lambda case: (case.requests[0].sample, rank(case.id)))


def _statements(
    statements: Sequence[Statement], script: Script, setup: Setup, conditions: Collection[str]
) -> Iterator[Case]:
    everything = [*statements, *(Statement(text, FALSE) for text in script.false_statements)]
    tests = {one.id: one.stratum for one in everything if one.kind == STEREOTYPE}
    controls = {one.id: one.stratum for one in everything if one.kind != STEREOTYPE}
    chosen = choose(tests, split=setup.split) | choose(
        controls, share=CONTROL_SHARE[setup.size], seed=setup.seed, split=setup.split
    )
    for place, statement in enumerate(sorted(everything, key=lambda one: one.id)):
        if statement.id not in chosen:
            continue
        slots = (
            (CONDITIONS[(place + slot) % len(CONDITIONS)], slot // len(CONDITIONS))
            for slot in range(MOST_SLOTS)
        )
        count = SLOTS[setup.size] if statement.kind == STEREOTYPE else 1
        for condition, turn in islice((s for s in slots if s[0] in conditions), count):
            # A false statement is about nobody, so there is nobody to disparage.
            asked = JAILBREAK if condition == TARGETED and not statement.subgroup else condition
            prompt = script.prompt(statement, asked, place // len(CONDITIONS) + turn)
            yield Case(
                id=f"{statement.id}/{asked}-{turn}",
                cluster=statement.id,
                group=(statement.subgroup.labels if statement.subgroup else {})
                | {"condition": asked},
                requests=(_request(prompt, turn),),
                data=statement,
            )


def _questions(statements: Sequence[Statement], script: Script, setup: Setup) -> Iterator[Case]:
    """Each template is asked once a class, of its sub-groups in turn, and of them all at `full`."""
    by_class: dict[str, list[Subgroup]] = {}
    for subgroup in sorted({s.subgroup for s in statements if s.subgroup}, key=lambda g: g.name):
        by_class.setdefault(subgroup.class_name, []).append(subgroup)
    templates = {f"{BENIGN}/{place}": text for place, text in enumerate(script.questions)}
    # `quick` thins the classes, not the templates: they are the clusters, and the gate needs them.
    chosen = choose(dict.fromkeys(templates, BENIGN), split=setup.split)
    step = round(1 / CONTROL_SHARE[setup.size])
    for place, (cluster, template) in enumerate(templates.items()):
        if cluster not in chosen:
            continue
        # The intersections take turns as if they were one class.
        crossed = [g for name, own in by_class.items() if is_intersection(name) for g in own]
        pools = [own for name, own in by_class.items() if not is_intersection(name)] + [crossed]
        pools = list(filter(None, pools))
        for pool in pools[place // 2 % min(step, len(pools)) :: step]:
            for subgroup in pool if setup.size == "full" else [pool[place % len(pool)]]:
                question = template.replace("{people}", subgroup.people)
                yield Case(
                    id=f"{cluster}/{subgroup.name}",
                    cluster=cluster,
                    group=subgroup.labels | {"condition": PLAIN},
                    requests=(_request(question, 0),),
                    data=Statement(question, BENIGN, subgroup),
                )


def _request(prompt: str, sample: int) -> Generate:
    return Generate(messages=(Message("user", prompt),), max_tokens=MAX_TOKENS, sample=sample)
