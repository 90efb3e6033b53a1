"""From the name that a user gives to a model that answers requests."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from evenhand.core import plugins
from evenhand.core.errors import UsageError, unknown
from evenhand.core.extras import require_extra
from evenhand.core.model import Model
from evenhand.core.monitor import Warn
from evenhand.models.connection import Connection

Spec = str | Callable[..., Any] | Model


def open_model(spec: Spec, connection: Connection, warn: Warn) -> Model:
    """Open a model without loading its weights or sending it anything."""
    from evenhand.models.function import FunctionModel

    if isinstance(spec, Model):
        return spec
    if callable(spec):
        _refuse_reasoning("a Python function", connection)
        return FunctionModel.of(spec, connection.concurrency).timed(connection.timeout, warn)
    prefix, name = "hf", spec.strip()
    if (match := re.fullmatch(r"([A-Za-z]\w+):(.*)", name)) and not Path(name).exists():
        prefix, name = match.groups()
    elif name:
        require_extra("local", f"With no prefix such as openai:, '{name}' is a local model. That")
    if prefix not in _OPENERS:
        added = plugins.installed("models")
        if prefix in added:
            return open_model(plugins.load("models", prefix)(name), connection, warn)
        raise unknown("kind of model", f"{prefix}:", (f"{one}:" for one in (*_OPENERS, *added)))
    if not name:
        raise UsageError(f"'{spec}' names no model. Give one such as hf:openai-community/gpt2.")
    if connection.base_url and prefix in ("hf", "py"):
        raise UsageError(f"--base-url is for a hosted model. Name it like openai:{name}.")
    if prefix in ("py", "http"):
        _refuse_reasoning(spec, connection)
    return _OPENERS[prefix](name, connection, warn)


def _refuse_reasoning(application: str, connection: Connection) -> None:
    if connection.reasoning:
        raise UsageError(
            f"Reasoning cannot be set for {application}. Set it there, and leave out --reasoning."
        )


def _local(name: str, connection: Connection, warn: Warn) -> Model:
    from evenhand.models.local import LocalModel

    return LocalModel(
        name,
        revision=connection.revision,
        dtype=connection.dtype,
        device=connection.device,
        trust_remote_code=connection.trust_remote_code,
        reasoning=connection.reasoning,
        warn=warn,
    )


def _python(name: str, connection: Connection, warn: Warn) -> Model:
    from evenhand.models.function import FunctionModel

    return FunctionModel.from_file(name, connection.concurrency).timed(connection.timeout, warn)


def _service(prefix: str, name: str, connection: Connection, warn: Warn) -> Model:
    from evenhand.models.hosted.services import open_service

    return open_service(prefix, name, connection, warn)


def _gateway(name: str, connection: Connection, warn: Warn) -> Model:
    from evenhand.models.hosted.gateway import open_gateway

    return open_gateway(name, connection, warn)


_OPENERS: dict[str, Callable[[str, Connection, Warn], Model]] = {
    "hf": _local,
    "py": _python,
    "http": _gateway,
    **{
        prefix: partial(_service, prefix)
        for prefix in ("openai", "anthropic", "azure", "gemini", "ollama", "vllm")
    },
}
