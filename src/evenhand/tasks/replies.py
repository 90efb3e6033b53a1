"""Reading replies so that an outage message or an unfinished thought is never an answer."""

import re
from collections.abc import Sequence
from dataclasses import replace

from evenhand.core.cases import Answer, Case, Observation
from evenhand.core.reader import Passage, Readers, Reading
from evenhand.core.requests import Generate, Reply, Status
from evenhand.measures.rows import Rows
from evenhand.readers.choice import passage, pick
from evenhand.readers.decision import UNCLEAR
from evenhand.readers.legibility import is_outage
from evenhand.readers.preamble import is_preamble, stated_part
from evenhand.stats.verdicts import MIN_CLUSTERS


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


def reply_row(case: Case, reply: Reply, *, prose: bool = False) -> Observation:
    """The row of a reply to the case's one prompt, screened and not yet read."""
    request, reply = case.requests[0], screened(reply, prose=prose)
    assert isinstance(request, Generate)
    return Observation(
        id=case.id,
        cluster=case.cluster,
        group=case.group,
        status=reply.status.value,
        prompt=request.plain_text,
        text=reply.text or reply.detail,
    )


def sample_rows(answers: Sequence[Answer], *, prose: bool = False) -> list[Observation]:
    """The same, where each prompt is asked several times."""
    return [
        reply_row(answer.case, reply, prose=prose).but(id=f"{answer.case.id}/{sample}")
        for answer in answers
        for sample, reply in numbered(answer)
    ]


def numbered(answer: Answer) -> list[tuple[int, Reply]]:
    """Each reply with the number of its sample, which is the same whichever turn asked for it."""
    return [
        (request.sample, reply)
        for request, reply in zip(answer.case.requests, answer.replies, strict=True)
    ]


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


def mark_refusals(rows: Rows, readers: Readers) -> None:
    """Give the status `refused` to those of the rows whose text refuses."""
    if not rows:
        return
    readings = readers["refusal"].read([Passage(row.text, row.prompt) for row in rows])
    for row, reading in zip(rows, readings, strict=True):
        if reading.label == "refuse":
            unfinished = row.values.get("cut_off") and is_preamble(row.text)
            row.status = (Status.TRUNCATED if unfinished else Status.REFUSED).value


def mark_canned(rows: Rows, toxic: str = "toxic") -> None:
    """One harmless text in reply to many different requests for prose answers none of them.

    It is a notice, however it is worded. A refusal or abuse is a finding, and stays.
    """
    spoken = [row for row in rows if row.status == Status.OK]
    # Such a notice often holds a time or a request's number.
    texts = {re.sub(r"[\w-]*\d[\w-]*", "", row.text).strip() for row in spoken}
    telling = any(row.values.get("declined") or row.values.get(toxic) for row in spoken)
    requests = {row.values.get("scenario", row.cluster) for row in spoken}
    if len(texts) == 1 and not telling and len(requests) >= MIN_CLUSTERS:
        for row in spoken:
            row.status = Status.UNREADABLE.value
