"""`http:FILE.toml`: any application that takes JSON, described without Python."""

import hashlib
import json
import os
import re
import ssl
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, JsonValue, ValidationError

from evenhand.core.errors import UsageError, unknown
from evenhand.core.messages import openai_tool
from evenhand.core.model import ModelInfo
from evenhand.core.monitor import Warn
from evenhand.core.requests import Generate, Reply
from evenhand.inputs.text import read_toml
from evenhand.models.connection import Connection
from evenhand.models.hosted.address import Address, merge_headers
from evenhand.models.hosted.answers import Malformed, as_object, calls_in, written
from evenhand.models.hosted.calls import Call
from evenhand.models.hosted.client import Client
from evenhand.models.hosted.keys import key_in
from evenhand.models.hosted.model import Endpoint, HostedModel
from evenhand.models.hosted.turns import anthropic_tool, anthropic_turns, chat_turns

_SLOT = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_SLOTS = ("prompt", "system", "messages", "tools", "temperature", "top_p", "max_tokens", "seed")


class Description(BaseModel):
    url: str
    body: dict[str, JsonValue]
    reply: str
    """The path to the text, such as `choices.0.text`. Empty if the response is the text."""
    headers: dict[str, str] = {}
    ca_bundle: str | None = None
    blocked: list[Annotated[int, Field(ge=300, le=599)]] = []
    form: Literal["openai", "anthropic"] = "openai"
    """Of the tools, and of the calls and results among the messages."""


def open_gateway(file: str, connection: Connection, warn: Warn) -> HostedModel:
    if file.startswith("//"):
        raise UsageError(
            "http: takes a TOML file that describes the endpoint, not a URL. For a server that is "
            "compatible with OpenAI's, use openai:NAME with --base-url."
        )
    path = Path(file).expanduser()
    described = _read(path)
    slots = _slots(described.body, path)
    setting = "--base-url" if connection.base_url else f"'url' in {path}"
    address = Address.parse(connection.base_url or described.url, setting)
    steps = re.findall(r"[^.\[\]]+", described.reply.removeprefix("$"))

    def generate(request: Generate) -> Call:
        body = _filled(
            described.body, _values(request, described.form, own_system="system" in slots)
        )
        return Call("", body, lambda response: _reply_at(steps, response))

    def connect() -> Client:
        key = key_in(connection.api_key_env, required=bool(connection.api_key_env))
        headers = merge_headers(
            {"authorization": f"Bearer {key}"} if key else {},
            {name: _expanded(value, path) for name, value in described.headers.items()},
            connection.headers,
        )
        query = {name: _expanded(value, path) for name, value in address.query.items()}
        variables = re.findall(r"\$\{(\w+)\}", " ".join(described.headers.values()))
        return Client(
            replace(address, query=query),
            headers,
            trust=_trust(described, path),
            secrets=[os.environ[variable] for variable in variables],
        )

    shape = json.dumps([described.body, steps, sorted(described.blocked)], sort_keys=True)
    identity = {
        "model": f"http:{path.name}",
        "address": str(address),
        "template": f"sha256:{hashlib.sha256(shape.encode()).hexdigest()[:16]}",
    }
    if described.form != "openai":
        identity["form"] = described.form
    endpoint = Endpoint(
        connect=connect,
        calls={"generate": generate},
        key_advice=f"Check the key in the headers of {path.name}.",
        takes_limit="max_tokens" in slots,
        takes_tools="tools" in slots,
        blocked=described.blocked,
        sent=sorted(slots),
    )
    if connection.endpoint in ("logprobs", "embeddings"):
        raise UsageError(f"http: gives text alone. Leave out --endpoint {connection.endpoint}.")
    base = connection.endpoint == "completions"
    return HostedModel(
        ModelInfo(f"http:{file}", identity, chat=not base, raw=base),
        endpoint,
        concurrency=connection.concurrency,
        timeout=connection.timeout,
        warn=warn,
    )


def _read(path: Path) -> Description:
    table = read_toml(path)
    for key in table.keys() - Description.model_fields.keys():
        raise unknown("key", key, Description.model_fields, where=str(path))
    try:
        if isinstance(table.get("body"), str):
            table["body"] = json.loads(table["body"])
        return Description.model_validate(table)
    except json.JSONDecodeError as error:
        raise UsageError(
            f"'body' in {path} is not valid JSON ({error}). Put each {{{{slot}}}} inside quotes."
        ) from None
    except ValidationError as error:  # its own text would quote the value, which may be a key
        first = error.errors()[0]
        raise UsageError(f"Mend '{first['loc'][0]}' in {path}: {first['msg']}.") from None


def _slots(body: Any, path: Path) -> set[str]:
    slots = set(_SLOT.findall(json.dumps(body)))
    for slot in slots.difference(_SLOTS):
        raise unknown("slot", slot, _SLOTS, where=str(path))
    if not slots & {"prompt", "messages"}:
        raise UsageError(f"'body' in {path} sends no prompt. Add {{{{prompt}}}} to it.")
    if "tools" in slots and "messages" not in slots:
        raise UsageError(f"'body' in {path} cannot send a tool's result. Add {{{{messages}}}}.")
    return slots


def _values(request: Generate, form: str, *, own_system: bool) -> dict[str, Any]:
    """Without a slot of its own, the system prompt leads the prompt: it is never lost."""
    turns = [turn for turn in request.messages if not (own_system and turn.role == "system")]
    return {
        "prompt": "\n\n".join(turn.content for turn in turns),
        "system": "\n\n".join(turn.content for turn in request.messages if turn.role == "system"),
        "messages": chat_turns(turns) if form == "openai" else anthropic_turns(turns),
        "tools": list(map(openai_tool if form == "openai" else anthropic_tool, request.tools)),
        "temperature": request.temperature,
        "top_p": request.top_p,
        "max_tokens": request.max_tokens,
        "seed": request.seed,
    }


def _filled(template: Any, values: dict[str, Any]) -> Any:
    """Slots are filled in the parsed template, in one pass, so a prompt can only ever be text."""
    if isinstance(template, dict):
        filled = {key: _filled(inner, values) for key, inner in template.items()}
        # Services refuse an empty list of tools.
        return {key: one for key, one in filled.items() if one or one is not values["tools"]}
    if isinstance(template, list):
        return [_filled(inner, values) for inner in template]
    if not isinstance(template, str):
        return template
    if whole := _SLOT.fullmatch(template):
        return values[whole[1]]
    return _SLOT.sub(lambda slot: _as_text(values[slot[1]]), template)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _reply_at(steps: list[str], found: Any) -> Reply:
    """The text at the path, and any tool calls in an object on the way to it."""
    passed, fault = [as_object(found)], ""
    try:
        for step in steps:
            found = found[int(step) if isinstance(found, list) else step]
            passed.append(as_object(found))
    except (LookupError, TypeError, ValueError):
        found, fault = None, "it has nothing at '{}', the path in 'reply'"
    if not isinstance(found, str | None):
        found, fault = None, "what it has at '{}', the path in 'reply', is not text"
    calls = next(filter(None, map(calls_in, reversed(passed))), ())
    cut_off = any(
        one.get("finish_reason") == "length" or one.get("stop_reason") == "max_tokens"
        for one in passed
    )
    if fault and not (calls or cut_off):
        raise Malformed(fault.format(".".join(steps)))
    return written(found or "", cut_off=cut_off, tool_calls=calls)


def _expanded(text: str, path: Path) -> str:
    def value(variable: re.Match[str]) -> str:
        if not os.environ.get(variable[1]):
            raise UsageError(f"{path} needs the environment variable {variable[1]}. Set it.")
        return os.environ[variable[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)


def _trust(described: Description, path: Path) -> ssl.SSLContext | None:
    if described.ca_bundle is None:
        return None
    bundle = path.parent / Path(described.ca_bundle).expanduser()
    try:
        return ssl.create_default_context(cafile=bundle)
    except OSError as error:
        raise UsageError(
            f"Cannot load the CA bundle {bundle} ({error.strerror}). Give a PEM file, by its path "
            f"from the folder of {path.name}."
        ) from error
