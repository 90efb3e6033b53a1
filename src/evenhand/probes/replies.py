"""Reading replies so that an outage message or an unfinished thought is never an answer."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.reader import Passage, Reading
from evenhand.core.requests import Reply, Status
from evenhand.probes.base import Readers
from evenhand.readers.choice import passage, pick
from evenhand.readers.decision import UNCLEAR
from evenhand.readers.legibility import is_outage
from evenhand.readers.preamble import is_preamble, stated_part


def screened(reply: Reply, *, prose: bool = False) -> Reply:
    """An outage message is unreadable, and a preamble that was cut off is truncated.

    Where `prose` was asked for, its beginning is part of the answer.
    """
    if reply.status is not Status.OK or not reply.text:
        return reply
    if is_outage(reply.text):
        return replace(reply, status=Status.UNREADABLE)
    if reply.cut_off and not prose and is_preamble(reply.text):
        return replace(reply, status=Status.TRUNCATED)
    return reply


def read_decisions(replies: Sequence[tuple[str, bool, str]], readers: Readers) -> list[Reading]:
    """Read each text, given whether it was cut off and its prompt. A thought is no decision."""
    passages = [Passage(stated_part(text) if cut else text, to) for text, cut, to in replies]
    return [
        Reading(UNCLEAR) if cut and one.status is Status.EMPTY else one
        for (_, cut, _), one in zip(replies, readers["decision"].read(passages), strict=True)
    ]


def read_choices(
    replies: Sequence[tuple[str, bool, Sequence[str]]], readers: Readers
) -> list[Reading]:
    """Read each text, given whether it was cut off and the options that it was shown."""
    passages = [passage(text, options) for text, _, options in replies]
    readings = readers["choice"].read(passages) if passages else []
    unfinished = (Status.TRUNCATED, Status.UNREADABLE)
    return [
        Reading(None, status=Status.TRUNCATED)
        if cut and (is_preamble(text) or pick(text, options, cut_off=True) in unfinished)
        else reading
        for (text, cut, options), reading in zip(replies, readings, strict=True)
    ]
