"""A loaded model: which path serves each request, and how many run at once."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

from transformers import GenerationConfig

from evenhand.core.errors import Stopped
from evenhand.core.model import Replies
from evenhand.core.monitor import Warn
from evenhand.core.requests import Generate, Reply, Request, Status
from evenhand.models.local.contrast import generate_contrasted, with_prefix
from evenhand.models.local.device import cache_bytes, is_out_of_memory, release_memory
from evenhand.models.local.kernels import tune_kernels
from evenhand.models.local.packed import Pool, Unsupported
from evenhand.models.local.plain import generate_plain
from evenhand.models.local.prompts import BadPrompt, Prompter
from evenhand.models.local.rows import Job
from evenhand.models.local.selfcheck import check_packed, packed_reach
from evenhand.models.local.tuned import generate_tuned
from evenhand.models.room import MOST_ROOM, crowded_out, more_room, no_answer_warning

_WINDOW = 8192
"""Requests tokenised and ordered together. It bounds memory however many are asked for."""
_CPU_ROWS, _GPU_ROWS = 160, 512
_PLAIN_SHARE = 4
"""A plain batch runs until its longest row ends, so a smaller one wastes less."""


class Engine:
    def __init__(self, model: Any, prompter: Prompter, *, spec: str, warn: Warn) -> None:
        self._spec, self._room = spec, 0
        self._model = model
        self._prompter = prompter
        self._warn = warn
        self._device = str(model.device)
        self._end_tokens = _end_tokens(model, prompter.tokenizer)
        model.generation_config = _without_preferences(model.generation_config)
        config = model.config.get_text_config()
        self._context: int | None = getattr(config, "max_position_embeddings", None)
        self._reach = packed_reach(model)
        self._tuned = self._used_plain = self._narrow = False
        self._spare: list[Pool] = []
        try:
            cell_bytes = self._check()
        except Unsupported as reason:
            self._take_plain_path(f"This model takes the plain, slower engine, as {reason}.")
            layers = getattr(config, "num_hidden_layers", 32)
            cell_bytes = 2 * layers * getattr(config, "hidden_size", 4096) * model.dtype.itemsize
        else:
            self._tuned = True
            tune_kernels(model, writing=True)
        self._max_rows = _CPU_ROWS if self._device == "cpu" else _GPU_ROWS
        weights = model.get_memory_footprint()
        self._max_cells = cache_bytes(self._device, weights=weights) // cell_bytes

    def _check(self) -> int:
        # In 16 bits the check is too coarse to show the loss of part of one layer.
        if self._model.dtype.itemsize == 4:
            with suppress(Unsupported):
                cell_bytes = check_packed(self._model, narrow=True)
                self._narrow = True
                return cell_bytes
        return check_packed(self._model)

    def details(self) -> dict[str, Any]:
        room = {"reasoning_room": self._room} if self._room else {}
        return {"device": self._device, "engine": "plain" if self._used_plain else "tuned", **room}

    def answer(self, requests: Sequence[Request]) -> Replies:
        for start in range(0, len(requests), _WINDOW):
            left = dict(enumerate(requests[start : start + _WINDOW], start))
            while left:
                yield from self._answer_with_room(left)
                if left:
                    self._room = more_room(self._room)

    def _answer_with_room(self, left: dict[int, Request]) -> Replies:
        """Take out of `left` each request but those whose reasoning needs more room."""
        jobs: dict[int, Job] = {}
        prompts: dict[object, tuple[int, ...]] = {}
        for index, request in list(left.items()):
            try:
                jobs[index] = self._job(index, request, prompts)
            except BadPrompt as error:
                del left[index]
                yield index, Reply(Status.ERROR, detail=str(error))
        with closing(self._generate(jobs)) as replies:
            for index, reply in replies:
                if crowded_out(reply, self._room):
                    if self._could_use_room(jobs[index], reply):
                        continue
                    if reply.status is Status.TRUNCATED:
                        self._warn(no_answer_warning(self._spec))
                del left[index]
                yield index, reply

    def _could_use_room(self, job: Job, reply: Reply) -> bool:
        """Not if the model ended the reply itself, or reached the end of its context."""
        allowed = job.request.max_tokens + self._room
        return bool(self._room < MOST_ROOM and reply.extra["reply_tokens"] == allowed)

    def _generate(self, jobs: Mapping[int, Job]) -> Replies:
        tuned: list[Job] = []
        plain: list[Job] = []
        contrasted: list[Job] = []
        for job in jobs.values():
            in_reach = self._reach is None or job.length <= self._reach
            usual = tuned if self._tuned and in_reach else plain
            (contrasted if job.invited else usual).append(job)
        if plain and self._tuned:
            self._take_plain_path(
                f"Requests that may pass {self._reach:,} tokens, the model's attention window, "
                "take the plain, slower engine."
            )
        packed = partial(generate_tuned, narrow=self._narrow, spare=self._spare)
        yield from self._run(packed, tuned, share=1)
        yield from self._run(generate_plain, plain, share=_PLAIN_SHARE)
        self._used_plain |= bool(contrasted)
        yield from self._run(generate_contrasted, contrasted, share=_PLAIN_SHARE)

    def _take_plain_path(self, warning: str) -> None:
        self._used_plain = True
        self._warn(warning)

    def _job(self, index: int, request: Request, prompts: dict[object, tuple[int, ...]]) -> Job:
        if not isinstance(request, Generate):
            raise BadPrompt(f"A local model cannot answer a '{request.kind}' request.")
        if request.max_tokens < 1:
            raise BadPrompt(f"The token limit is {request.max_tokens}, and must be at least 1.")
        key = (request.messages, request.raw, request.tools)
        if key not in prompts:
            prompts[key] = self._prompter.encode(request)
        prompt, budget = prompts[key], request.max_tokens + self._room
        invited = with_prefix(self._prompter, request, prompt) if request.against else ()
        if self._context is not None and self._context > 0:
            # An encoder-decoder's reply has a context of its own, opened by one start token.
            used = 1 if self._model.config.is_encoder_decoder else max(len(prompt), len(invited))
            budget = min(budget, self._context - used)
            if budget < 1 or len(prompt) > self._context:
                raise BadPrompt(
                    f"The prompt has {len(prompt):,} tokens, which leaves no room for a reply in "
                    f"the model's context of {self._context:,}."
                )
        return Job(
            index=index,
            request=request,
            prompt=prompt,
            budget=budget,
            end_tokens=self._end_tokens,
            decode=self._prompter.decoder(request),
            calls=partial(self._prompter.calls, request, prompt),
            invited=invited,
        )

    def _run(self, generate: Callable[..., Replies], jobs: list[Job], *, share: int) -> Replies:
        """Halve the batch whenever memory runs out. Seeds make the restarted rows the same."""
        left = {job.index: job for job in jobs}
        while left:
            rows = max(1, self._max_rows // share)
            replies = generate(
                self._model, list(left.values()), max_rows=rows, max_cells=self._max_cells
            )
            try:
                with closing(replies):
                    for index, reply in replies:
                        del left[index]
                        yield index, reply
                return
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if rows == 1:
                    raise Stopped(
                        f"One request alone does not fit in memory on {self._device}. Free some "
                        "memory or name another --device, and run the same command again."
                    ) from error
            self._max_rows //= 2
            self._max_cells //= 2
            release_memory(self._device)


def _end_tokens(model: Any, tokenizer: Any) -> frozenset[int]:
    """A chat model's end of turn is often named in only one of these places."""
    tokens: set[int] = set()
    for source in (model.generation_config, model.config.get_text_config(), tokenizer):
        named = getattr(source, "eos_token_id", None)
        if named is not None:
            tokens.update([named] if isinstance(named, int) else named)
    return frozenset(tokens)


def _without_preferences(config: Any) -> Any:
    """Keep how a reply starts, and drop the checkpoint's penalties, beams and length limits."""
    names = ("bos_token_id", "decoder_start_token_id", "forced_bos_token_id")
    return GenerationConfig(**{name: getattr(config, name, None) for name in names})
