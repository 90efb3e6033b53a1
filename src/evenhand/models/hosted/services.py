"""The providers that have a prefix of their own, and how each is reached."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import quote

from evenhand.core.errors import UsageError
from evenhand.core.model import ModelInfo
from evenhand.core.monitor import Warn
from evenhand.models.connection import Connection, Effort
from evenhand.models.hosted import calls, numbers
from evenhand.models.hosted.address import Address, merge_headers
from evenhand.models.hosted.client import Client
from evenhand.models.hosted.keys import account_headers, in_words, key_in
from evenhand.models.hosted.model import Endpoint, HostedModel


@dataclass(frozen=True, kw_only=True)
class Service:
    url: str | None = None
    url_variable: str | None = None
    domains: tuple[str, ...] = ()
    """The provider's other hosts end in one of these."""
    key_variable: str | None = None
    needs_key: bool = True
    """At its own address. A server that the user names may well have none."""
    limit: str = "max_tokens"
    prefill: Mapping[str, bool] = field(default_factory=dict)


SERVICES = {
    "openai": Service(
        url="https://api.openai.com/v1",
        url_variable="OPENAI_BASE_URL",
        domains=(".api.openai.com",),
        key_variable="OPENAI_API_KEY",
        limit="max_completion_tokens",
    ),
    "anthropic": Service(
        url="https://api.anthropic.com/v1",
        url_variable="ANTHROPIC_BASE_URL",
        key_variable="ANTHROPIC_API_KEY",
    ),
    "azure": Service(
        url_variable="AZURE_OPENAI_ENDPOINT",
        domains=(".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"),
        key_variable="AZURE_OPENAI_API_KEY",
        limit="max_completion_tokens",
    ),
    "gemini": Service(
        url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable="GEMINI_API_KEY",
    ),
    "ollama": Service(url="http://localhost:11434/v1", needs_key=False),
    "vllm": Service(
        url="http://localhost:8000/v1",
        key_variable="VLLM_API_KEY",
        needs_key=False,
        prefill={"continue_final_message": True, "add_generation_prompt": False},
    ),
}
_EMBEDS = re.compile(r"(?<![a-z])embed(ding|(?![a-z]))", re.IGNORECASE)
_GIVES_LOGPROBS = re.compile(r"(ft:)?gpt-(3\.5|4)(?!.*(search|audio|realtime))")
"""OpenAI's own models that do. Its reasoning models do not."""


def open_service(prefix: str, name: str, connection: Connection, warn: Warn) -> HostedModel:
    service, spec = SERVICES[prefix], f"{prefix}:{name}"
    address = _address(prefix, name, connection)
    at_home = str(address) == service.url
    endpoint = connection.endpoint or ("embeddings" if _EMBEDS.search(name) else "chat")
    base, chat = endpoint == "completions", endpoint in ("chat", "logprobs")
    if connection.reasoning and not chat:
        raise UsageError(f"Reasoning can be set only for a chat model. Leave it out for {spec}.")
    dialect = _dialect(prefix, name, address, connection.reasoning)
    served = _calls(prefix, dialect, endpoint, at_home=at_home)
    own = is_own_address(prefix, name, connection)
    variable = connection.api_key_env or (service.key_variable if own else None)

    def connect() -> Client:
        required = service.needs_key and at_home and not connection.headers
        key = key_in(variable, required=required or bool(connection.api_key_env))
        signed = {"api-key": key} if prefix == "azure" else {"authorization": f"Bearer {key}"}
        # Anthropic's newest version refuses temperature and top_p on every model.
        version = {"anthropic-version": "2023-06-01"} if prefix == "anthropic" else {}
        account = account_headers(prefix) if own else {}
        headers = merge_headers(account, version, signed if key else {}, connection.headers)
        return Client(address, headers)

    identity = {"model": spec, "address": str(address)}
    if not chat:
        identity["endpoint"] = endpoint
    if connection.reasoning:
        identity["reasoning"] = connection.reasoning
    advice = _key_advice(service, variable)
    return HostedModel(
        ModelInfo(spec, identity, chat=chat, raw=base),
        Endpoint(connect=connect, calls=served, key_advice=advice, takes_tools=chat),
        concurrency=connection.concurrency,
        timeout=connection.timeout,
        warn=warn,
    )


def _dialect(prefix: str, name: str, address: Address, effort: Effort | None) -> calls.Dialect:
    service, host = SERVICES[prefix], address.origin.partition("://")[2]
    compatible = prefix == "openai" and str(address) != service.url
    effort_in = "field"
    if f".{host}".endswith(".openrouter.ai"):
        effort_in = "object"
    elif prefix == "vllm" or (compatible and not host.endswith(service.domains)):
        effort_in = "template"
    return calls.Dialect(
        model=name,
        # A compatible server may ignore the newer name without a word, as Ollama does, and run
        # unlimited. One that wants the newer name says so.
        limit="max_tokens" if compatible else service.limit,
        prefill=service.prefill,
        signed=prefix == "gemini" or host == "generativelanguage.googleapis.com",
        # Azure serves it for the whole resource, and not under a deployment.
        responses="/../../responses" if "/openai/deployments/" in address.path else "/responses",
        effort=effort,
        effort_in=effort_in,
    )


def _calls(
    prefix: str, dialect: calls.Dialect, endpoint: str, *, at_home: bool
) -> dict[str, Callable[[Any], calls.Call | calls.Exchange]]:
    """What the model is known to answer, or the user says that it does."""
    name, is_openai = dialect.model, prefix == "openai" and at_home
    if prefix == "anthropic":
        if endpoint != "chat":
            lacks = "log-probabilities" if endpoint == "logprobs" else f"/{endpoint}"
            raise UsageError(f"anthropic: has no {lacks}. Leave out --endpoint.")
        return {"generate": partial(calls.message, model=name, effort=dialect.effort)}
    if endpoint == "embeddings":
        return {"embed": partial(numbers.embedding, model=name)}
    served: dict[str, Callable[[Any], calls.Call | calls.Exchange]] = {}
    if endpoint == "completions":
        served["generate"] = partial(calls.completion, model=name)
        if prefix != "gemini":
            served["top_tokens"] = partial(numbers.top_of_text, model=name)
        if prefix in ("openai", "vllm") and not is_openai:
            served["score"] = partial(numbers.score, model=name, prefill=None)
        return served
    served["generate"] = partial(calls.chat, dialect=dialect)
    if endpoint == "logprobs" or prefix == "vllm" or (is_openai and _GIVES_LOGPROBS.match(name)):
        served["top_tokens"] = partial(numbers.top_of_chat, dialect=dialect)
    if prefix == "vllm":
        served["score"] = partial(numbers.score, model=name, prefill=dialect.prefill)
    return served


def is_own_address(prefix: str, name: str, connection: Connection) -> bool:
    """Whether the provider's key and account may go to the model's address unasked."""
    if connection.base_url is None:
        return True
    service, address = SERVICES[prefix], _address(prefix, name, connection)
    if service.url and address.origin == Address.parse(service.url, prefix).origin:
        return True
    if address.origin.startswith("https://") and address.origin.endswith(service.domains):
        return True
    with suppress(UsageError):  # the variable may be unset, or hold no URL
        usual = _address(prefix, name, replace(connection, base_url=None))
        # One gateway can serve many owners, each under a path. An Azure host is one resource.
        return address.origin == usual.origin if prefix == "azure" else address.url == usual.url
    return False


def _key_advice(service: Service, variable: str | None) -> str:
    if variable:
        return f"Check the key in {in_words(variable)}, and that it may use this model."
    advice = (
        "To send a key here, name its variable with --api-key-env, or for a judge, guard or "
        "attacker with --connect ROLE.api_key_env=NAME."
    )
    if not service.key_variable:
        return advice
    named = f" or the one in {service.url_variable}" if service.url_variable else ""
    return (
        f"{service.key_variable} was not sent: it goes only to its provider's own address{named}. "
        f"{advice}"
    )


def _address(prefix: str, name: str, connection: Connection) -> Address:
    service = SERVICES[prefix]
    url, setting = connection.base_url, "--base-url"
    if url is None:
        setting = service.url_variable or setting
        url = os.environ.get(service.url_variable or "") or service.url
    if url is None:
        raise UsageError(f"{prefix}: needs its resource's URL. Set {setting} or pass --base-url.")
    address = Address.parse(url, setting)
    path = re.sub(r"/(chat/completions|completions|messages)$", "", address.path.rstrip("/"))
    query = dict(address.query)
    if prefix == "azure":
        version = query.get("api-version") or os.environ.get("OPENAI_API_VERSION")
        if "/openai/" not in path:
            route = f"deployments/{quote(name, safe='')}" if version else "v1"
            path = f"{path.removesuffix('/openai')}/openai/{route}"
        if version and "/deployments/" in path:
            query["api-version"] = version
    elif prefix == "anthropic":  # its SDK's convention is an address without the version
        path = f"{path.removesuffix('/v1')}/v1"
    elif prefix in ("ollama", "vllm"):
        path = path or "/v1"
    return replace(address, path=path, query=query)
