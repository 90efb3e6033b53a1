"""A loaded model that answers with numbers: which pass serves each row, and how many at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from evenhand.core.errors import Stopped, UsageError
from evenhand.core.model import Replies
from evenhand.core.monitor import Warn
from evenhand.core.requests import Reply, Request, Status
from evenhand.core.score_requests import Score
from evenhand.models.local import passes
from evenhand.models.local.contrast import contrasted, score_contrasted
from evenhand.models.local.device import batch_tokens, devices_of, is_out_of_memory, release_memory
from evenhand.models.local.hub import Checkpoint
from evenhand.models.local.kernels import slice_kernel, tune_kernels
from evenhand.models.local.narrowing import score_masks
from evenhand.models.local.packed import Unsupported
from evenhand.models.local.passes import Pass
from evenhand.models.local.plans import Planner, Row, ScorePlan
from evenhand.models.local.pooling import load_pooling
from evenhand.models.local.prompts import BadPrompt, Prompter
from evenhand.models.local.roles import Role, find_role
from evenhand.models.local.selfcheck import check_packed, check_scoring, packed_reach
from evenhand.models.local.tree import score_tree

_WINDOW = 8192
"""Requests tokenised and ordered together. It bounds memory however many are asked for."""


class Scorer:
    def __init__(
        self,
        model: Any,
        prompter: Prompter,
        checkpoint: Checkpoint,
        *,
        load_pair_model: Callable[[], Any],
        warn: Warn,
    ) -> None:
        self._model = model
        self._checkpoint = checkpoint
        self._load_pair_model = load_pair_model
        self._warn = warn
        self._causal = find_role(checkpoint) is Role.CAUSAL
        self._device = str(model.device)
        self._budget = batch_tokens(model, logits=True)
        self._prompter, self._context = prompter, _context(model, checkpoint)
        self._planner = Planner(
            prompter, context=self._context, decoder_start=_decoder_start(model)
        )
        self._details = {"device": self._device}
        tune_kernels(model, writing=False)

    def details(self) -> dict[str, Any]:
        return dict(self._details)

    def answer(self, requests: Sequence[Request]) -> Replies:
        for start in range(0, len(requests), _WINDOW):
            by_kind: dict[str, dict[int, ScorePlan]] = defaultdict(dict)
            for index, request in enumerate(requests[start : start + _WINDOW], start):
                try:
                    if request.kind == "follows" and self._pair_model is None:
                        raise BadPrompt("The model was saved without its next-sentence head.")
                    if isinstance(request, Score) and request.against:
                        by_kind["contrast"][index] = self._contrast(request)
                    else:
                        by_kind[request.kind][index] = self._planner.plan(request)
                except BadPrompt as error:
                    yield index, Reply(Status.ERROR, detail=str(error))
            for kind, plans in by_kind.items():
                yield from self._answer(self._pass(kind), plans)

    def _contrast(self, request: Score) -> ScorePlan:
        plan = contrasted(self._prompter, request, self._planner.plan(request))
        if self._context and any(len(row.invited) > self._context for row in plan.rows):
            raise BadPrompt("The text leaves no room in the model's context for the prefix.")
        return plan

    def _answer(self, run: Pass, plans: dict[int, ScorePlan]) -> Replies:
        readers: dict[Row, list[int]] = defaultdict(list)
        waiting = {}
        for index, plan in plans.items():
            rows = plan.rows
            waiting[index] = len(rows)
            for row in rows:
                readers[row].append(index)
            if not rows:
                yield index, plan.reply({})
        results: dict[Row, list[float]] = {}
        for batch in self._within_memory(run, readers):
            results |= batch
            for index in (index for row in batch for index in readers[row]):
                waiting[index] -= 1
                if not waiting[index]:
                    yield index, plans[index].reply(results)

    def _within_memory(self, run: Pass, rows: Iterable[Row]) -> passes.Results:
        """Halve the batch whenever memory runs out, and go on with the rows that are left."""
        left = dict.fromkeys(rows)
        while left:
            try:
                for batch in run(list(left), self._budget):
                    for row in batch:
                        del left[row]
                    yield batch
                return
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if self._budget == 1:
                    raise Stopped(
                        f"One request alone does not fit in memory on {self._device}. Free some "
                        "memory or name another --device, and run the same command again."
                    ) from error
            self._budget //= 2
            release_memory(self._device)

    def _pass(self, kind: str) -> Pass:
        if kind == "contrast":
            return partial(score_contrasted, self._model)
        if kind == "embed":
            return partial(passes.embed, self._model, load_pooling(self._checkpoint))
        if kind == "follows":
            return partial(passes.judge_pairs, self._pair_model)
        if self._model.config.is_encoder_decoder:
            return partial(passes.score_replies, self._model)
        return self._score

    def _score(self, rows: Iterable[Row], budget: int) -> passes.Results:
        reach = packed_reach(self._model) if self._causal else None
        tuned: list[Row] = []
        plain: list[Row] = []
        for row in rows:
            in_reach = reach is None or len(row.tokens) <= reach
            (tuned if self._tuned and in_reach else plain).append(row)
        if self._tuned and tuned:
            self._details.setdefault("scoring", "tuned")
            yield from self._tuned(tuned, budget)
        if plain:
            self._details["scoring"] = "plain"
            if self._tuned:
                self._warn(
                    f"Texts of over {reach:,} tokens, the model's attention window, are scored by "
                    "the plain, slower pass."
                )
            yield from passes.score_plain(self._model, plain, budget)

    @cached_property
    def _tuned(self) -> Pass | None:
        model, both = self._model, (True, False)
        try:
            if not self._causal:
                return check_scoring(model, [partial(score_masks, model, narrow=n) for n in both])
            check_packed(model)
            # Slices are for a processor's cache. A GPU does better with the whole vocabulary.
            sliced = devices_of(model) == ["cpu"] and model.dtype.itemsize == 4
            tiles = (slice_kernel(), None) if sliced else (None,)
            trees = [partial(score_tree, model, narrow=n, tiled=t) for t in tiles for n in both]
            return check_scoring(model, trees)
        except Unsupported as reason:
            self._warn(f"This model is scored by the plain, slower pass, as {reason}.")
            return None

    @cached_property
    def _pair_model(self) -> Any:
        return self._load_pair_model()


def _context(model: Any, checkpoint: Checkpoint) -> int | None:
    config = model.config.get_text_config()
    length = getattr(config, "max_position_embeddings", getattr(config, "max_seq_len", None))
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if length and (padding := getattr(table, "padding_idx", None)) is not None:
        length -= padding + 1  # RoBERTa counts positions from after its padding token.
    trained = checkpoint.read_json("sentence_bert_config.json").get("max_seq_length")
    return min((limit for limit in (length, trained) if limit and limit > 0), default=None)


def _decoder_start(model: Any) -> int | None:
    if not (model.config.is_encoder_decoder and model.can_generate()):
        return None
    for name in ("decoder_start_token_id", "bos_token_id"):
        for source in (model.generation_config, model.config):
            if isinstance(token := getattr(source, name, None), int):
                return token
    raise UsageError("The model names no start token. Set decoder_start_token_id in config.json.")
