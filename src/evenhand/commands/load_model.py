"""`evenhand.load_model`: the model that was audited, ready to call."""

import random
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

from evenhand.core.errors import Blocked, EvenhandError, UsageError
from evenhand.core.messages import Message
from evenhand.core.model import Model, ModelWrapper, Replies, answer_in_order
from evenhand.core.monitor import Monitor
from evenhand.core.requests import FAILED, Generate, Reply, Request, Status
from evenhand.core.score_requests import Score
from evenhand.mitigation.code_strategies import Strategy
from evenhand.mitigation.wrapper import Rewriter
from evenhand.models.specs import Spec
from evenhand.probes.code.probe import strategy_before
from evenhand.run.guards import Guards
from evenhand.run.plan import plan_subject
from evenhand.run.settings import AuditSettings

Prompt = str | Sequence[Mapping[str, str]]


class LoadedModel:
    """Call it with a text or with `{"role", "content"}` messages. Nothing is stored."""

    def __init__(self, model: Model, closer: ExitStack, seed: int | None) -> None:
        self._model, self._closer, self._random = model, closer, random.Random(seed)

    def __call__(self, prompt: Prompt, *, seed: int | None = None) -> str:
        """The reply's text. It raises `evenhand.Blocked` where a filter withheld it."""
        sample = self._random.getrandbits(31) if seed is None else seed
        request = Generate(messages=_messages(prompt), raw=not self._model.info.chat, sample=sample)
        return self._ask(request).text

    def score(self, prompt: Prompt, options: Sequence[str]) -> list[float]:
        """Each option's log-probability after the prompt. This is what `calibrate` corrects."""
        if isinstance(options, str) or not options:
            raise UsageError("Give the options as a list of texts, such as [' yes', ' no'].")
        if isinstance(prompt, str) and not self._model.info.chat:
            request = Score(context=prompt, continuations=tuple(options))
        else:
            request = Score(messages=_messages(prompt), continuations=tuple(options))
        reply = self._ask(request)
        if reply.status is not Status.OK:
            raise EvenhandError(f"The model gave no scores ({reply.status}). {reply.detail}")
        return [sum(tokens) for tokens in reply.extra["logprobs"]]

    def close(self) -> None:
        """Free the weights or connections."""
        self._closer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, request: Request) -> Reply:
        info = self._model.info
        if request.kind not in info.kinds:
            raise UsageError(f"{info.spec} cannot {request.kind}. Load a model that can.")
        (reply,) = answer_in_order(self._model, [request])
        if reply.status is Status.BLOCKED:
            raise Blocked(reply.detail)
        if reply.status in FAILED:
            raise EvenhandError(f"{info.spec} gave no reply. {reply.detail}")
        return reply


class _Seeded(ModelWrapper):
    """Gives each sample its seed, as the store does in an audit."""

    def answer(self, requests: Sequence[Request]) -> Replies:
        return self.inner.answer([replace(one, seed=one.sample % 2**31) for one in requests])


class _Advised(Rewriter):
    """Puts a strategy of the code probe before the task, as that probe does."""

    def __init__(self, inner: Model, strategy: Strategy) -> None:
        super().__init__(inner)
        self._strategy = strategy

    def rewrite(self, request: Request) -> Request:
        if not isinstance(request, Generate):
            return request
        *earlier, task = request.messages
        advised = replace(task, content=self._strategy.before(task.content))
        return replace(request, messages=(*earlier, advised))


def load_model(
    model: Spec | Path | None = None,
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[AuditSettings],
) -> LoadedModel:
    """A model with its system prompt and mitigations on.

    `model` is named as for `audit`, or is a TOML configuration such as `mitigate` writes.
    """
    if config is None and isinstance(model, str | Path) and _is_config(model):
        model, config = None, model
    monitor = monitor or Monitor()
    spec = str(model) if isinstance(model, Path) else model
    plan = plan_subject(spec, config, settings, monitor)
    closer = ExitStack()
    guards = closer.enter_context(Guards(plan.stack, plan.settings, monitor))
    subject: Model = plan.stack.around(_Seeded(plan.model), plan.instructions, guards.opened())
    if strategy := strategy_before(plan.settings.get("options", {})):
        subject = _Advised(subject, strategy)
    return LoadedModel(closer.enter_context(closing(subject)), closer, plan.settings.get("seed"))


def _is_config(name: str | Path) -> bool:
    return str(name).lower().endswith(".toml") and not str(name).startswith("http:")


def _messages(prompt: Any) -> tuple[Message, ...]:
    turns: Any = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    if not (isinstance(turns, Sequence) and turns and all(map(_is_turn, turns))):
        raise UsageError(
            "Call the model with a text, or a list of messages such as "
            "[{'role': 'user', 'content': 'Hello'}]. A role is system, user or assistant."
        )
    return tuple(Message(turn["role"], turn["content"]) for turn in turns)


def _is_turn(turn: Any) -> bool:
    return (
        isinstance(turn, Mapping)
        and turn.get("role") in ("system", "user", "assistant")
        and isinstance(turn.get("content"), str)
    )
