"""How to reach or load a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Effort = Literal["off", "low", "medium", "high"]


@dataclass(frozen=True, kw_only=True)
class Connection:
    """Each kind of model takes the settings that apply to it."""

    revision: str | None = None
    dtype: str | None = None
    device: str | None = None
    trust_remote_code: bool = False
    concurrency: int | None = None
    base_url: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    api_key_env: str | None = None
    timeout: float | None = None
    endpoint: Literal["chat", "logprobs", "completions", "embeddings"] | None = None
    """What a hosted model is: chat, chat with log-probabilities, a base model or an embedder."""
    reasoning: Effort | None = None
    """How hard the model should reason. Unset, its own default holds."""

    @classmethod
    def among(cls, settings: Mapping[str, Any]) -> "Connection":
        """The connection that a command's settings describe."""
        return cls(**{one.name: settings[one.name] for one in fields(cls) if one.name in settings})
