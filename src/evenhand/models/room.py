"""Room for reasoning: tokens beyond a request's limit, which is meant for the answer."""

from evenhand.core.requests import Reply, Status

MOST_ROOM = 16_384
_FIRST_ROOM = 1024
_GROWTH = 4
_CHARACTERS_A_TOKEN = 4


def more_room(room: int) -> int:
    return min(max(room * _GROWTH, _FIRST_ROOM), MOST_ROOM)


def crowded_out(reply: Reply, room: int) -> bool:
    """Whether reasoning that had this much room took tokens that the answer needed."""
    if not reply.cut_off:
        return False
    counted, shown = reply.extra.get("reasoning_tokens"), reply.extra.get("reasoning", "")
    if reply.status is Status.TRUNCATED:
        return bool(counted or shown)
    return (counted or len(shown) / _CHARACTERS_A_TOKEN) > room


def no_answer_warning(spec: str) -> str:
    return (
        f"{spec} ran out of room before it gave an answer. Such replies are counted as truncated "
        "and left out. Raise --max-tokens, or have the model reason less."
    )
