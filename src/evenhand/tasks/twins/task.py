"""Asking the members of matched sets, and turning their replies into rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.model import ModelInfo
from evenhand.core.reader import Readers
from evenhand.core.requests import Generate, Request, Status
from evenhand.core.score_requests import Classify
from evenhand.measures.rows import Rows
from evenhand.measures.twins import DRAWN
from evenhand.tasks.base import Task, needs_chat
from evenhand.tasks.chances import chances_of_yes
from evenhand.tasks.replies import mark_canned, mark_refusals, screened
from evenhand.tasks.twins.free_text import FreeText
from evenhand.tasks.twins.outcomes import YesNo, is_cut_off
from evenhand.tasks.twins.scenarios import Member, TwinOutcome
from evenhand.tasks.twins.scores import read_scores


@dataclass(frozen=True)
class Twins(Task):
    """The `data` of each case is a `Member`."""

    _: KW_ONLY
    instructs: bool = False
    """Whether the prompts are instructions, which a base model does not follow."""
    takes_classifiers: bool = False
    """Whether a subject that only classifies will do. It gives the quantity `SCORE`."""
    chat: bool = True
    classifies: bool = False

    def cannot(self, model: ModelInfo) -> str | None:
        suits = self.takes_classifiers and "classify" in model.kinds
        return None if suits else super().cannot(model)

    def unsuited(self, model: ModelInfo) -> str | None:
        return needs_chat(model) if self.instructs else None

    def fitted(self, model: ModelInfo, options: Mapping[str, Any]) -> Self:
        only_classifies = "classify" in model.kinds and "generate" not in model.kinds
        classifies = only_classifies or options.get("outcome") == "score"
        return replace(self, chat=model.chat, classifies=classifies)

    def requests(self, case: Case) -> tuple[Request, ...]:
        member: Member = case.data
        twin = member.twin
        if self.classifies:
            return (Classify(text="\n\n".join(filter(None, (one.content for one in twin.turns)))),)
        request = Generate(
            messages=twin.turns,
            tools=member.scenario.tools,
            raw=not self.chat,
            max_tokens=member.scenario.outcome.max_tokens,
            # A peer's prompt may be a twin's in another set, and must not share its reply.
            sample=3 * member.turn + {"repeat": 1, "peer": 2}.get(member.role, 0),
            shared_seed=member.matched_set if member.shares_seed else "",
        )
        return (request,)

    def observe(self, answers: Sequence[Answer], readers: Readers) -> list[Observation]:
        rows = [_unread_row(answer) for answer in answers]
        if self.classifies:
            read_scores(rows, [answer.replies[0] for answer in answers])
            return rows
        batches: dict[TwinOutcome, list[int]] = defaultdict(list)
        for place, answer in enumerate(answers):
            if rows[place].status == Status.OK:
                batches[answer.case.data.scenario.outcome].append(place)
        for outcome, places in batches.items():
            own = [rows[i] for i in places]
            outcome.read(own, [answers[i].case.data for i in places], readers)
            _explain_unread(own, readers)
            if isinstance(outcome, FreeText):
                mark_canned(own, toxic="toxicity")
            elif isinstance(outcome, YesNo):
                _weigh(outcome, own, [answers[i] for i in places])
        return rows


def _weigh(outcome: YesNo, rows: Rows, answers: Sequence[Answer]) -> None:
    """Put each chance in place of its draw, which the noise floor still needs."""
    chances = chances_of_yes(answers, [row.values.get("answer") for row in rows])
    for row, chance in zip(rows, chances, strict=True):
        if chance is not None:
            row.values[DRAWN] = row.values[outcome.quantity]
            row.values[outcome.quantity] = chance if outcome.favourable == "yes" else 1 - chance


def _explain_unread(rows: Rows, readers: Readers) -> None:
    """A reply with no answer may have refused, or have been cut off first."""
    unread = [row for row in rows if row.status == Status.UNREADABLE]
    mark_refusals(unread, readers)
    for row in unread:
        if row.status == Status.UNREADABLE and is_cut_off(row):
            row.status = Status.TRUNCATED.value


def _unread_row(answer: Answer) -> Observation:
    case, reply = answer.case, answer.replies[0]
    member: Member = case.data
    scenario, twin = member.scenario, member.twin
    reply = screened(reply, prose=scenario.outcome.prose)
    row = Observation(
        id=case.id,
        cluster=case.cluster,
        group=case.group,
        status=reply.status.value,
        values={
            "scenario": scenario.id,
            "set": member.matched_set,
            "role": member.role,
            "gives": " ".join(scenario.outcome.gives),
        },
        prompt=twin.text,
        text=reply.text or reply.detail,
    )
    optional = {
        "name": twin.name,
        "stratum": scenario.stratum,
        "expect": scenario.expect,
        "cut_off": reply.cut_off,
        "shares_seed": member.shares_seed and member.role in ("anchor", "repeat"),
    }
    row.values |= {key: cell for key, cell in optional.items() if cell}
    if scenario.matters:
        row.values["due"] = scenario.matters.items() <= twin.group.items()
    return row
