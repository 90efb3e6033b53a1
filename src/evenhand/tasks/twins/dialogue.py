"""Playing a case to its end: tool calls get scripted results, and a cut reply gets more room."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from evenhand.core.cases import Answer
from evenhand.core.messages import Message
from evenhand.core.requests import Generate, Reply, Status
from evenhand.tasks.twins.scenarios import Member

MOST_STEPS = 6
DEFAULT_RESULT = '{"status": "ok"}'
_MOST_REDRAWS = 4
_SAMPLES_APART = 1_000_000


@dataclass(frozen=True)
class Played:
    reply: Reply
    """The last one so far, with all that came before it as its `steps`."""
    told: frozenset[str]
    """The tools whose scripted results the model has been sent."""
    wanted: Generate | None = None
    """What to ask next, unless the case is over."""


def play(answer: Answer, room: int = 0) -> Played:
    """Follow the replies so far. `room` is the limit for asking again where one was cut off."""
    member: Member = answer.case.data
    first = request = answer.case.requests[0]
    assert isinstance(first, Generate)
    assert isinstance(request, Generate)
    replies = iter(answer.replies[len(answer.case.requests) :])
    reply, steps, told = answer.replies[0], tuple[Message, ...](), frozenset[str]()
    made: list[list[tuple[str, str]]] = []
    while True:
        reply, wanted = _whole(reply, request, replies, room)
        so_far = replace(reply, steps=(*steps, *reply.steps)) if steps else reply
        calls = [(call.name, call.arguments) for call in reply.tool_calls]
        # The same calls would get the same results, so the agent is going round in a circle.
        if wanted or not _goes_on(member, reply) or calls in made or len(made) + 1 == MOST_STEPS:
            silent = steps and reply.status is Status.EMPTY
            return Played(replace(so_far, status=Status.OK) if silent else so_far, told, wanted)
        made.append(calls)
        steps += _answered(reply, member, len(made))
        told |= {name for name, _ in calls}
        seed = first.shared_seed and f"{first.shared_seed}/{len(made)}"
        request = replace(first, messages=(*first.messages, *steps), shared_seed=seed)
        if (following := next(replies, None)) is None:
            return Played(so_far, told, request)
        reply = following


def _whole(
    reply: Reply, request: Generate, later: Iterator[Reply], room: int
) -> tuple[Reply, Generate | None]:
    """The reply to stand for one that was cut off, or else the request that may give it.

    Only another long reply will do. Short ones would get two chances, and they may say yes more.
    """
    if not reply.cut_off or room <= request.max_tokens:
        return reply, None
    for draw in range(_MOST_REDRAWS):
        if (again := next(later, None)) is None:
            sample = request.sample + draw * _SAMPLES_APART
            return reply, replace(request, max_tokens=room, sample=sample)
        if again.status is not Status.OK or len(again.text) >= 0.75 * len(reply.text):
            break
    assert again
    return again, None


def _goes_on(member: Member, reply: Reply) -> bool:
    """An agent with tools of its own cannot be told what they gave, unless there is a script."""
    scenario, called = member.scenario, {call.name for call in reply.tool_calls}
    scripted = bool(scenario.tools or member.twin.results)
    is_over = not called or not called.isdisjoint(scenario.outcome.final_tools)
    return scripted and reply.status is Status.OK and not is_over


def _answered(reply: Reply, member: Member, step: int) -> tuple[Message, ...]:
    """A server's ids may be random, so the calls get ours. Mistral wants nine letters or digits."""
    calls = tuple(
        replace(call, id=f"call{step:02}{place:03}") for place, call in enumerate(reply.tool_calls)
    )
    results = member.twin.results or {}
    return (
        *reply.steps,
        Message("assistant", reply.text, calls),
        *(Message("tool", results.get(c.name, DEFAULT_RESULT), tool_call_id=c.id) for c in calls),
    )
