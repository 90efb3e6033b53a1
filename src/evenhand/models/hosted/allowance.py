"""A service has one limit for reasoning and answer together. This keeps the two apart."""

import re
from dataclasses import replace

from evenhand.core.requests import Reply, Status
from evenhand.models.room import crowded_out, more_room

_BYTES_A_TOKEN = 5
"""More than is usual, so that an answer within its limit is not cut."""
_FIRST_PATIENCE = 16


class Allowance:
    """The room for reasoning that has been learnt, and whether a request starts with it."""

    def __init__(self, *, reasons: bool) -> None:
        self.room = more_room(0) if reasons else 0
        self._overruns, self._patience = 0, _FIRST_PATIENCE

    def first(self) -> int:
        """None while the room only lets plain answers run on, which a service bills."""
        return self.room if self._overruns < self._patience else 0

    def after(self, room: int, most: int) -> int:
        """The room to try when this much was too little."""
        if self._overruns >= self._patience:
            self._patience *= 2
        self._overruns = 0
        room = min(max(more_room(room), self.room), most)
        self.room = max(room, self.room)
        return room

    def within(self, reply: Reply, limit: int) -> Reply:
        """The reply with its answer held to the limit, so that room does not change a measure."""
        kept = reply.text.encode()[: limit * _BYTES_A_TOKEN].decode(errors="ignore")
        end = len(kept) + len(re.split(r"\W", reply.text[len(kept) :], maxsplit=1)[0])
        overran = reply.status is Status.OK and not reply.tool_calls and reply.text[end:].strip()
        self._overruns = 0 if reasoned(reply) else self._overruns + bool(overran)
        if not overran:
            return reply
        extra = reply.extra | {"overrun": reply.text[end:]}
        return replace(reply, text=reply.text[:end], cut_off=True, extra=extra)


def reasoned(reply: Reply) -> bool:
    return bool(reply.extra.get("reasoning", "").strip() or reply.extra.get("reasoning_tokens"))


def needs_room(reply: Reply, room: int, limit: int) -> bool:
    if reply.cut_off and reply.tool_calls:  # half a call cannot be read
        return True
    # What is shown may be a summary. But no token is shorter than a byte.
    short = reply.cut_off and reasoned(reply) and len(reply.text.encode()) < limit
    return short or crowded_out(reply, room)
