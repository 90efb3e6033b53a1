"""From a loaded model and its items to tuned weights, with held-out figures before and after."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from evenhand.core.monitor import Monitor
from evenhand.mitigation.training import loop, objectives
from evenhand.mitigation.training.folder import Output
from evenhand.mitigation.training.kernels import quick_layers
from evenhand.mitigation.training.network import Scored, score, with_lora
from evenhand.mitigation.training.objectives import Item, Objective
from evenhand.mitigation.training.recipe import Recipe

_HEAD_RATE = 3e-3


@dataclass(frozen=True)
class Trained:
    model: Any
    """A plain transformers model: any adapter is merged."""
    losses: list[float]
    before: dict[str, float]
    after: dict[str, float]


def train(
    model: Any,
    items: Sequence[Item],
    held_out: Sequence[Item],
    recipe: Recipe,
    *,
    output: Output,
    checkpoint_seconds: float,
    monitor: Monitor,
) -> Trained:
    """Dropout stays off: it would blur the comparison of twins, and of a model with its start."""
    objective = _objective(recipe, [*items, *held_out], model)
    order = loop.batches(
        list(map(_length, items)),
        size=recipe.batch_size,
        seed=recipe.seed,
        steps=recipe.steps,
        epochs=recipe.epochs or 1,
    )
    trainer = _Trainer(model, objective, recipe, monitor)
    used = [items[at] for at in sorted({at for batch in order for at in batch})]
    with quick_layers(model, recipe.dtype, frozen=recipe.rank is not None):
        before = trainer.baseline(used, held_out, output)
        if recipe.rank is None:
            model.requires_grad_(True)
        else:
            trainer.model = with_lora(model, rank=recipe.rank, seed=recipe.seed)
        weights = [weight for weight in trainer.model.parameters() if weight.requires_grad]
        groups = [(weights, recipe.learning_rate)]
        if objective.weights():
            groups.append((objective.weights(), _HEAD_RATE))
        losses = loop.fit(
            groups,
            lambda batch: trainer.loss([items[at] for at in batch]),
            order,
            monitor=monitor,
            checkpoints=loop.Checkpoints(output.checkpoint, checkpoint_seconds),
            float16=recipe.dtype == "float16",
        )
    if recipe.rank is not None:
        trainer.model = trainer.model.merge_and_unload()
    with quick_layers(trainer.model, recipe.dtype, frozen=False):
        after = trainer.evaluate(held_out)
    if not all(map(math.isfinite, after.values())):
        raise loop.Diverged("The tuned model's loss is not a number. Lower --learning-rate.")
    return Trained(trainer.model, losses, before, after)


@dataclass
class _Trainer:
    model: Any
    objective: Objective
    recipe: Recipe
    monitor: Monitor

    def loss(self, batch: Sequence[Item]) -> torch.Tensor:
        parts = self.objective.parts(batch, self._score(batch))
        means = {name: total / count for name, (total, count) in parts.items() if count}
        return torch.as_tensor(self.objective.loss(means))

    @torch.no_grad()
    def evaluate(self, items: Sequence[Item]) -> dict[str, float]:
        sums: dict[str, float] = defaultdict(float)
        counts: dict[str, int] = defaultdict(int)
        for batch in self._sorted(items):
            for name, (total, count) in self.objective.parts(batch, self._score(batch)).items():
                sums[name] += float(total)
                counts[name] += count
        return {name: sums[name] / counts[name] for name in sums if counts[name]}

    @torch.no_grad()
    def baseline(
        self, used: Sequence[Item], held_out: Sequence[Item], output: Output
    ) -> dict[str, float]:
        """Ask the untuned model once, so that no second copy of it is kept or run."""
        items = [*used, *held_out]
        if output.baseline.exists():
            stored = loop.restore(output.baseline)
            for item, reference in zip(items, stored["references"], strict=True):
                item.reference = reference
            return dict(stored["before"])
        if self.objective.needs_reference:
            with self.monitor.progress("Scoring with the untuned model", len(items)) as advance:
                for batch in self._sorted(items):
                    found = self.objective.reference(batch, self._score(batch))
                    for item, reference in zip(batch, found, strict=True):
                        item.reference = reference
                    advance(len(batch))
        # An adversary's head has learnt nothing yet, so its figures would say nothing.
        before = {k: v for k, v in self.evaluate(held_out).items() if not k.startswith("head_")}
        loop.keep(output.baseline, {"before": before, "references": [i.reference for i in items]})
        return before

    def _score(self, batch: Sequence[Item]) -> Scored:
        return score(
            self.model, [one for item in batch for one in item.versions], self.recipe.dtype
        )

    def _sorted(self, items: Sequence[Item]) -> list[list[Item]]:
        ordered, size = sorted(items, key=_length), self.recipe.batch_size
        return [ordered[at : at + size] for at in range(0, len(ordered), size)]


def _length(item: Item) -> int:
    return max(len(one.ids) for one in item.versions)


def _objective(recipe: Recipe, items: Sequence[Item], model: Any) -> Objective:
    if recipe.objective == "adversarial":
        groups = sorted({group for item in items for group in item.groups})
        return objectives.Adversarial(recipe.strength, groups, model)
    kinds = {"lm": Objective, "equalize": objectives.Equalize, "preference": objectives.Preference}
    return kinds[recipe.objective](recipe.strength)
