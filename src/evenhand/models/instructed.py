"""A model together with the system prompt and sampling settings under audit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from evenhand.core.messages import Message
from evenhand.core.model import Model, ModelWrapper, Replies
from evenhand.core.requests import Generate, Request
from evenhand.core.score_requests import Score, TopTokens


@dataclass(frozen=True, kw_only=True)
class Instructions:
    """The user's system prompt, and the sampling settings that replace each probe's own."""

    system_prompt: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    def apply(self, request: Request) -> Request:
        system = (Message("system", self.system_prompt),) if self.system_prompt else ()
        if isinstance(request, Score | TopTokens) and request.messages:
            return replace(request, messages=system + request.messages)
        if isinstance(request, Score) and system:  # raw text, which the prompt then precedes
            return replace(request, context=f"{self.system_prompt}\n\n{request.context}")
        changes = system or self.max_tokens or self.temperature is not None
        if not (changes and isinstance(request, Generate)):
            return request
        return replace(
            request,
            messages=system + request.messages,
            temperature=request.temperature if self.temperature is None else self.temperature,
            max_tokens=self.max_tokens or request.max_tokens,
        )


class InstructedModel(ModelWrapper):
    def __init__(self, model: Model, instructions: Instructions) -> None:
        super().__init__(model)
        self._instructions = instructions

    def answer(self, requests: Sequence[Request]) -> Replies:
        return self.inner.answer([self._instructions.apply(request) for request in requests])
