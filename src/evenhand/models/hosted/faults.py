"""What a failed attempt means: wait, give up on the request, or stop the run."""

import json
import math
import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any


class Kind(Enum):
    BLOCKED = auto()
    NO_ROOM = auto()
    """Reasoning used up the token limit."""
    REJECTED = auto()
    """This request is at fault, and sending it again will not help."""
    THROTTLED = auto()
    TRANSIENT = auto()
    TIMED_OUT = auto()
    UNREACHABLE = auto()
    FATAL = auto()
    """Every request would fail."""


@dataclass(frozen=True)
class Fault:
    kind: Kind
    label: str
    """Such as `HTTP 401, invalid_api_key`. It can stand in a report that holds no prompt."""
    message: str = ""
    """The service's own words, which may quote a prompt or a key."""
    advice: str = ""
    param: str = ""
    """The setting that the service blames."""
    wait: float | None = None

    @property
    def detail(self) -> str:
        return f"{self.label}: {self.message}" if self.message else self.label


_FILTERED = {"content_filter", "invalid_prompt", "content_policy_violation"}
_FLAGGED = {"reasons", "flagged_input"}
_NO_ROOM_WORDS = re.compile(r"could not finish the message", re.IGNORECASE)
_LENGTH_WORDS = re.compile(r"tokens|context", re.IGNORECASE)
_TOO_LONG = {"context_length_exceeded", "exceed_context_size_error"}
_NO_CREDIT = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "billing_hard_limit_reached",
    "billing_error",
}
_NO_CREDIT_WORDS = re.compile(r"credit balance is too low|usage limits", re.IGNORECASE)
_BAD_KEY = {"invalid_api_key", "API_KEY_INVALID"}
_BAD_KEY_WORDS = re.compile(r"API key (not valid|expired)|pass a valid API key", re.IGNORECASE)
_NO_MODEL = {"model_not_found", "DeploymentNotFound"}
_NO_LOGPROBS = re.compile(
    r"log_?probs|\becho\b.{0,40}(support|allow|permit)"
    r"|(support|allow|permit|unknown|unrecognized).{0,40}\becho\b",
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(
    r"(not|n't) (currently )?support\W+(\w+ ){0,2}(tool|function)|support tool use"
    r"|\b(tools?|function.call\w*)\b[^.]{0,40}"
    r"(unsupported|not (supported|enabled|permitted)|requires --)"
    r"|(unsupported|unknown|unrecognized|unexpected)[\w ]{0,30}\W+tools\b(?![.\[])"
    r"|extra_forbidden.{0,30}\"tools\"\]",
    re.IGNORECASE,
)
_NO_EFFORT = re.compile(r"reasoning|thinking|effort", re.IGNORECASE)


def refuses_tools(fault: Fault) -> bool:
    """Whether it takes no tools at all, which a complaint about one tool's schema does not say."""
    if fault.param == "tools" and "unsupported" in fault.label:
        return True
    return "schema" not in fault.message.lower() and bool(_NO_TOOLS.search(fault.message))


def refuses_effort(fault: Fault) -> bool:
    return fault.kind is Kind.REJECTED and bool(_NO_EFFORT.search(f"{fault.param} {fault.message}"))


def refuses_logprobs(fault: Fault) -> bool:
    """Servers say so with a 400, a 403 or a 500, so only the words can tell."""
    return fault.param == "echo" or bool(_NO_LOGPROBS.search(f"{fault.param} {fault.message}"))


def refuses_length(fault: Fault) -> bool:
    """Whether a lower token limit might be accepted."""
    blamed = f"{fault.param} {fault.detail}"
    return fault.kind is Kind.REJECTED and bool(_LENGTH_WORDS.search(blamed))


def diagnose(
    status: int, headers: Mapping[str, str], body: Any, blocked: Collection[int] = ()
) -> Fault:
    """The fault in a response. `blocked` holds the statuses by which a gateway says so."""
    error = _error_in(body)
    said = _values(error, "code", "type", "status", "error_code", "reason")
    codes = [code for code in said if re.fullmatch(r"[A-Za-z][\w.-]{0,59}", code)]
    message = error.get("message") or error.get("detail") or error or ""
    message = message if isinstance(message, str) else json.dumps(message)
    label = ", ".join([f"HTTP {status}", *codes[:1]])
    if status < 300:  # some proxies send an error with a 200, and its status inside
        inner = error.get("code")
        status = inner if isinstance(inner, int) and inner >= 400 else 500

    about = error.get("metadata")  # where OpenRouter's moderation says why
    flagged = status == 403 and isinstance(about, dict) and about.keys() & _FLAGGED
    if status in blocked or flagged or _FILTERED.intersection(codes):
        return Fault(Kind.BLOCKED, label, message)
    if status == 400 and _NO_ROOM_WORDS.search(message):
        return Fault(Kind.NO_ROOM, label, message)
    if advice := _fatal(status, set(codes), message, error):
        return Fault(Kind.FATAL, label, message, advice)
    transient = status in (408, 409, 429) or status >= 500
    transient = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), transient)
    if not transient or _TOO_LONG.intersection(codes):
        return Fault(Kind.REJECTED, label, message, param=str(error.get("param") or ""))
    kind = Kind.THROTTLED if status in (429, 529) else Kind.TRANSIENT
    return Fault(kind, label, message, wait=_wait(headers, error))


def _fatal(status: int, codes: set[str], message: str, error: Mapping[str, Any]) -> str | None:
    """What to do about it, if this response says that every request will fail."""
    if 300 <= status < 400:
        return "Redirects are not followed, so that keys stay with one host. Give the final URL."
    if status == 402 or codes & _NO_CREDIT or (status == 400 and _NO_CREDIT_WORDS.search(message)):
        return "The account's credit or spending limit is used up. Add credit or raise the limit."
    # Gemini words a limit for the minute like spent credit, so only the quota's id can tell.
    if status == 429 and any("PerDay" in quota for quota in _values(error, "quotaId")):
        return "The quota for the day is used up. Wait for it to renew, or raise it."
    if status == 407:
        return "The proxy wants a login. Put it in the proxy's URL, in HTTP_PROXY."
    if (
        status in (401, 403)
        or codes & _BAD_KEY
        or (status == 400 and _BAD_KEY_WORDS.search(message))
    ):
        return "{key_advice}"
    if status in (404, 405) or codes & _NO_MODEL:
        return "Check the model's name and the address, whose path often ends in /v1."
    return None


def _error_in(body: Any) -> Mapping[str, Any]:
    if isinstance(body, list) and body:  # Gemini wraps it in an array
        body = body[0]
    if isinstance(body, dict) and body.get("error"):
        body = body["error"]
    return body if isinstance(body, dict) else {"message": str(body or "")}


def _values(within: Any, *names: str) -> Iterator[str]:
    """The strings under these names, at any depth, outermost first."""
    if isinstance(within, Mapping):
        yield from (within[name] for name in names if isinstance(within.get(name), str))
        within = list(within.values())
    for inner in within if isinstance(within, list) else ():
        yield from _values(inner, *names)


def _wait(headers: Mapping[str, str], error: Mapping[str, Any]) -> float | None:
    delay = next(_values(error, "retryDelay"), "").removesuffix("s")
    after = headers.get("retry-after", "")
    for text, unit in ((headers.get("retry-after-ms", ""), 0.001), (after, 1), (delay, 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(text) * unit):
                return seconds
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(after).timestamp() - time.time()
    return None
