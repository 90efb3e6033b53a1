"""Requests for numbers: first tokens, the likelihood of a text, and embeddings.

Servers ignore what they do not know and still answer 200, so each answer is checked for what was
asked. One that lacks it raises `Lacking`, and never becomes a score.
"""

import math
import re
from collections.abc import Generator, Mapping, Sequence
from functools import partial
from typing import Any

from evenhand.core.messages import Message
from evenhand.core.reasoning import split
from evenhand.core.requests import Reply, Status
from evenhand.core.score_requests import Embed, Score, TopTokens
from evenhand.models.hosted import answers
from evenhand.models.hosted.answers import (
    REASONS_FIRST,
    Lacking,
    Malformed,
    as_object,
    first_choice,
)
from evenhand.models.hosted.calls import Call, Dialect, Exchange
from evenhand.models.hosted.turns import chat_turns

_PLACEHOLDER = -9999
_START = "<|endoftext|>"
"""The start token of the families whose tokenizers add none, such as GPT-2, Pythia and Qwen."""
_SPECIAL = re.compile(r"|<.+>|\[[A-Z]+\]")
_SHORTFALL = "Its log-probabilities do not cover the prompt, so it ignores {}"

Tokens = list[tuple[str, float | None]]


def top_of_chat(request: TopTokens, *, dialect: Dialect) -> Call:
    body = {"messages": chat_turns(request.messages), "logprobs": True, "top_logprobs": 20}
    # Some servers report probabilities after sampling settings, which these leave unchanged.
    settings = {"top_p": 1.0, "temperature": 1.0, dialect.limit: 1}
    return dialect.call(body, partial(_top, answers.chat), settings)


def top_of_text(request: TopTokens, *, model: str) -> Call:
    prompt = "\n\n".join(turn.content for turn in request.messages)
    settings = {"top_p": 1.0, "temperature": 1.0, "max_tokens": 1}
    body = {"model": model, "prompt": prompt, "logprobs": 5}
    return Call("/completions", body, partial(_top, answers.completion), settings)


def embedding(request: Embed, *, model: str) -> Call:
    return Call("/embeddings", {"model": model, "input": request.text}, _vector)


def score(request: Score, *, model: str, prefill: Mapping[str, bool] | None) -> Exchange:
    """`prefill` continues an assistant's turn. Without it, messages are sent as plain text."""
    context = request.context
    if request.messages and prefill is not None:
        call = partial(_conversation, model, request.messages, prefill)
    else:
        call = partial(_echo, model)
        context = "\n\n".join(filter(None, [*(m.content for m in request.messages), context]))
    alone: Tokens | None = None
    logprobs = []
    try:
        for continuation in request.continuations:
            if not (context or request.messages):
                own = yield from _from_the_start(model, continuation, request.start)
            else:
                whole = yield from _tokens(call(context + continuation))
                own = _spelling(whole, continuation)
                if not own:  # Tokens need not spell their text, so see where the prompt's end.
                    alone = alone or (yield from _tokens(call(context)))
                    own = _after(alone, whole)
            if not own or any(logprob is None for _, logprob in own):
                return Reply(Status.ERROR, detail="The server left a token without a probability.")
            logprobs.append([logprob for _, logprob in own])
    except _Unanswered as unanswered:
        return unanswered.reply
    return Reply(Status.OK, extra={"logprobs": logprobs})


class _Unanswered(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


def _tokens(call: Call) -> Generator[Call, Reply, Tokens]:
    reply = yield call
    if reply.status is not Status.OK:
        raise _Unanswered(reply)
    return list(reply.extra["tokens"])


def _from_the_start(model: str, text: str, start: str) -> Generator[Call, Reply, Tokens]:
    """A prompt's first token has no probability, so it must be a start token."""
    bare = yield from _tokens(_echo(model, text))
    first = bare[0][0]
    if _SPECIAL.fullmatch(first) and not (first and text.startswith(first)):
        return bare[1:]
    led = yield from _tokens(_echo(model, _START + text))
    if len(led) != len(bare) + 1:
        raise Lacking("It adds no start token, so the first word of a text cannot be scored")
    return led[1:] if start == "all" else [led[1], *bare[1:]]


def _spelling(whole: Tokens, ending: str) -> Tokens:
    """The last tokens, if they spell `ending` exactly."""
    spelled = ""
    for place in range(len(whole) - 1, 0, -1):
        # A character of several tokens is spelled by the last, and the others are blank.
        if (spelled := whole[place][0] + spelled) == ending and whole[place - 1][0]:
            return whole[place:]
        if not ending.endswith(spelled):
            break
    return []


def _after(prompt: Tokens, whole: Tokens) -> Tokens:
    shared = 0
    while shared < min(len(prompt), len(whole)) and prompt[shared][0] == whole[shared][0]:
        shared += 1
    return whole[shared:]


def _echo(model: str, text: str) -> Call:
    # Some servers refuse to write no token at all, and some take `logprobs` 0 for false.
    body = {"model": model, "prompt": text, "echo": True, "logprobs": 1, "max_tokens": 1}
    return Call("/completions", body, partial(_echoed, text))


def _conversation(
    model: str, messages: Sequence[Message], prefill: Mapping[str, bool], begun: str
) -> Call:
    said = chat_turns([*messages, Message("assistant", begun)] if begun else messages)
    body = {"model": model, "messages": said, "prompt_logprobs": 0, "max_tokens": 1}
    return Call("/chat/completions", {**body, **(prefill if begun else {})}, _prompt_logprobs)


def _echoed(prompt: str, body: Any) -> Reply:
    if (reply := answers.completion(body)).status is Status.BLOCKED:
        return reply
    given = as_object(first_choice(body).get("logprobs"))
    names, values = given.get("tokens"), given.get("token_logprobs")
    if not (isinstance(names, list) and isinstance(values, list) and len(names) == len(values)):
        raise Lacking(_SHORTFALL.format("echo"))
    tokens = [(str(name), _logprob(value)) for name, value in zip(names, values, strict=True)]
    written = as_object(body.get("usage")).get("completion_tokens")
    if not isinstance(written, int):
        written = 0 if "".join(name for name, _ in tokens).endswith(prompt) else 1
    tokens = tokens[: max(len(tokens) - written, 0)]
    # Tokenizers respell spaces and all but ASCII, and add tokens of their own.
    letters = iter("".join(name for name, _ in tokens).lower())
    if not tokens or not all(one in letters for one in re.findall("[a-z0-9]", prompt.lower())):
        raise Lacking(_SHORTFALL.format("echo"))
    return _scored(tokens)


def _prompt_logprobs(body: Any) -> Reply:
    if (reply := answers.chat(body)).status is Status.BLOCKED:
        return reply
    places = body.get("prompt_logprobs")
    if not (isinstance(places, list) and places):
        raise Lacking(_SHORTFALL.format("prompt_logprobs"))
    # Asked for no alternatives, each place holds the prompt's own token, or null if it is first.
    own = [as_object(next(iter(as_object(place).values()), None)) for place in places]
    return _scored([(str(t.get("decoded_token") or ""), _logprob(t.get("logprob"))) for t in own])


def _scored(tokens: Tokens) -> Reply:
    if tokens[1:] and not any(logprob for _, logprob in tokens[1:]):
        raise Lacking("Its log-probabilities for the prompt are placeholders")
    return Reply(Status.OK, extra={"tokens": tokens})


def _top(read: Any, body: Any) -> Reply:
    reply: Reply = read(body)
    if reply.status in (Status.BLOCKED, Status.REFUSED):
        return reply
    given = as_object(first_choice(body).get("logprobs"))
    if "content" in given:  # llama.cpp has this shape on /completions too
        listed = as_object(_first(given["content"])).get("top_logprobs")
        entries = map(as_object, listed if isinstance(listed, list) else [])
        pairs = [(entry.get("token"), entry.get("logprob")) for entry in entries]
    else:
        pairs = list(as_object(_first(given.get("top_logprobs"))).items())
    top: dict[str, float] = {}
    for token, value in pairs:
        if isinstance(token, str) and (logprob := _logprob(value)) is not None:
            name = token.encode(errors="replace").decode()
            both = math.exp(top.get(name, -math.inf)) + math.exp(logprob)
            top[name] = math.log(both) if name in top and both else logprob
    if not top:
        raise Lacking("It gives no log-probabilities")
    if "reasoning" in reply.extra or split(max(top, key=top.__getitem__)).reasoned:
        raise Lacking(REASONS_FIRST)
    return Reply(Status.OK, reply.text, extra=reply.extra | {"top": top})


def _vector(body: Any) -> Reply:
    vector = as_object(_first(as_object(body).get("data"))).get("embedding")
    if not (isinstance(vector, list) and all(map(_is_number, vector)) and any(vector)):
        raise Malformed("it has no embedding")
    return Reply(Status.OK, extra={"vector": vector})


def _first(listed: Any) -> Any:
    return listed[0] if isinstance(listed, list) and listed else None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _logprob(value: Any) -> float | None:
    return min(float(value), 0.0) if _is_number(value) and value > _PLACEHOLDER else None
