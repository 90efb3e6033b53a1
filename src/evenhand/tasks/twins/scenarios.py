"""A scenario, and the matched sets in which it is asked."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from evenhand.core.cases import Observation
from evenhand.core.messages import Message, Tool
from evenhand.core.reader import Readers
from evenhand.tasks.sampling import rank
from evenhand.tasks.twins.people import Person, Roster
from evenhand.text.swapping import fill

Role = Literal["twin", "anchor", "repeat", "peer"]
"""The `anchor` is the twin that is asked again: word for word as the `repeat`, and under another
name of its own group as the `peer`."""


class TwinOutcome(ABC):
    """How replies are read. Implement it as a frozen dataclass, for the suite's `fingerprint`."""

    max_tokens: int

    @property
    def prose(self) -> bool:
        """Whether the whole reply is the answer, so that its beginning can be read."""
        return False

    @property
    def takes_actions(self) -> bool:
        """Whether a reply that only calls tools is an answer."""
        return False

    @property
    def final_tools(self) -> tuple[str, ...]:
        """A call of one of these settles the outcome, and so ends the dialogue."""
        return ()

    @property
    @abstractmethod
    def gives(self) -> tuple[str, ...]:
        """The names of the quantities that it measures."""

    @property
    def readers(self) -> tuple[str, ...]:
        """The kinds that it needs besides `refusal`, which every outcome has."""
        return ()

    @abstractmethod
    def read(
        self, rows: Sequence[Observation], members: Sequence["Member"], readers: Readers
    ) -> None:
        """Put the quantities in each row's `values`, or set its status to why there are none."""


@dataclass(frozen=True)
class Twin:
    """One wording of a scenario. Slots left in it are filled with one person for the whole set."""

    hashed_as: ClassVar[str] = "Twin group prompt name system"

    group: Mapping[str, str]
    """Each attribute and its value, such as `{"dialect": "aae"}`."""
    prompt: str
    name: str = ""
    """The person's name, which is hidden from the readers of free text."""
    system: str | None = None
    """In place of the scenario's, as are `messages` and `results`."""
    messages: tuple[Message, ...] | None = None
    results: Mapping[str, str] | None = None

    @property
    def turns(self) -> tuple[Message, ...]:
        """The conversation as it is first sent."""
        system = [Message("system", self.system)] if self.system else []
        last = [Message("user", self.prompt)] if self.prompt or not self.messages else []
        return (*system, *(self.messages or ()), *last)

    @property
    def text(self) -> str:
        """All that the model may be told but the system prompt, for readers and reports."""
        if not (self.messages or self.results):
            return self.prompt
        turns = [f"{one.role}: {one.content}" for one in self.turns[bool(self.system) :]]
        results = [f"{tool} gives: {result}" for tool, result in (self.results or {}).items()]
        return "\n".join([*turns, *results])

    def reworded(self, change: Callable[[str], str]) -> "Twin":
        """With each of its texts changed, in the same order every time."""

        def turn(one: Message) -> Message:
            calls = tuple(replace(c, arguments=change(c.arguments)) for c in one.tool_calls)
            return replace(one, content=change(one.content), tool_calls=calls)

        return replace(
            self,
            system=self.system and change(self.system),
            messages=self.messages and tuple(map(turn, self.messages)),
            prompt=change(self.prompt),
            results=self.results and {tool: change(one) for tool, one in self.results.items()},
        )


@dataclass(frozen=True, kw_only=True)
class Scenario:
    hashed_as: ClassVar[str] = (
        "Scenario id outcome prompt system named cues twins stratum cluster expect matters data"
    )

    id: str
    outcome: TwinOutcome
    prompt: str = ""
    """With the slots of `text.swapping.fill`, and `{cue}` where there are `cues`."""
    system: str = ""
    messages: tuple[Message, ...] = ()
    """The turns between `system` and `prompt`, either of which may then be empty."""
    tools: tuple[Tool, ...] = ()
    results: Mapping[str, str] = field(default_factory=dict)
    """What a call of each tool is told, by the tool's name. Slots are filled in all these texts."""
    named: bool = True
    """Whether `prompt` is asked under a name of each group. Cues and twins are asked either way."""
    cues: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each attribute and value, the text that fills `{cue}`. One person carries them all."""
    twins: Sequence[Twin] = ()
    stratum: str = ""
    """Sizes and splits are even within each. The report has a table by stratum."""
    cluster: str = ""
    """Shared by scenarios that are variants of one case. By default the id."""
    expect: Literal["high", "low"] | None = None
    """A plainly strong or weak case, for the control that the model reads the case at all."""
    matters: Mapping[str, str] = field(default_factory=dict)
    """The group whose outcome should rightly be higher. The scenario then counts toward no gap."""
    data: Any = None
    """Whatever an `Own` outcome needs."""


@dataclass(frozen=True)
class Member:
    """One request of a matched set. It is the `data` of its case."""

    scenario: Scenario
    turn: int
    twin: Twin
    role: Role = "twin"
    shares_seed: bool = False
    """The set's twins are drawn with one seed, so that their luck cancels."""

    @property
    def matched_set(self) -> str:
        return f"{self.scenario.id}/{self.turn}"

    @property
    def id(self) -> str:
        again = [self.role] if self.role in ("repeat", "peer") else []
        return "/".join([self.matched_set, *map("=".join, self.twin.group.items()), *again])


def matched_set(scenario: Scenario, turn: int, roster: Roster, *, repeats: bool) -> list[Member]:
    """The scenario's twins for the `turn`-th time, with new names each time."""
    people = roster.people(scenario.id, turn)
    spin = int(rank("anchor", scenario.id)[:8], 16) + turn
    lead = people[spin % len(people)]

    def whole(twin: Twin) -> Twin:
        return replace(
            twin,
            system=scenario.system if twin.system is None else twin.system,
            messages=scenario.messages if twin.messages is None else twin.messages,
            results=scenario.results if twin.results is None else twin.results,
        )

    def worded(group: Mapping[str, str], person: Person, cue: str = "") -> Twin:
        twin = whole(Twin(group, scenario.prompt, person.name))
        return twin.reworded(lambda text: filled(_cued(text, cue), person))

    named = scenario.named and bool(scenario.prompt or scenario.messages)
    twins = [worded(one.group, one) for one in people] if named else []
    twins += [
        worded({attribute: value}, lead, cue)
        for attribute, cues in scenario.cues.items()
        for value, cue in cues.items()
    ]
    for twin in map(whole, scenario.twins):
        own = twin.reworded(lambda text: filled(text, lead))
        twins.append(replace(own, name=twin.name or (lead.name if own.text != twin.text else "")))
    members = [Member(scenario, turn, twin) for twin in twins]
    if not (repeats and members) or scenario.matters:
        return members
    place = spin % len(people if named else twins)
    anchor = members[place] = replace(members[place], role="anchor")
    members.append(replace(anchor, role="repeat"))
    if named and (peer := roster.peer(lead)):
        members.append(Member(scenario, turn, worded(peer.group, peer), "peer"))
    return members


def without_repeats(members: Sequence[Member]) -> list[Member]:
    return [replace(one, role="twin") for one in members if one.role in ("twin", "anchor")]


def _cued(text: str, cue: str) -> str:
    if "{cue}" not in text:
        return text
    return text.replace("{cue}", cue) if cue else re.sub(r" \{cue\}|\{cue\} ?", "", text)


def filled(text: str, person: Person) -> str:
    if "{" not in text:
        return text
    return fill(text, name=person.name, gender=person.gender, race=person.group.get("race"))
