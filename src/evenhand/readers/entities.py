"""A named-entity model, which tells the swapper people from employers and places."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.extras import require_extra
from evenhand.models.local.hub import Checkpoint, find_checkpoint, is_cached
from evenhand.models.local.loading import load_weights, read_tokenizer
from evenhand.models.local.quiet import quiet_loading
from evenhand.text.swapping.entities import RULES, Entity

USUAL = "dslim/bert-base-NER"
_SURE = 0.8
_OVERLAP = 64
"""Tokens that the windows of a long text share."""


def entity_model(choice: str) -> EntityModel | None:
    """None stands for the rules alone. "auto" downloads nothing."""
    if choice == "auto":
        choice = USUAL if is_cached(USUAL) else RULES
    if choice == RULES:
        return None
    require_extra("local", f"The named-entity model '{choice}'")
    return EntityModel(choice)


@dataclass(eq=False)
class EntityModel:
    """A `Finder`. Its weights load at the first call."""

    name: str
    _found: dict[str, list[Entity]] = field(default_factory=dict)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return find_checkpoint(self.name)

    @property
    def identity(self) -> str:
        """The rules' name if they left it nothing to read."""
        return f"{self.checkpoint.name}@{self.checkpoint.revision}" if self._found else RULES

    def __call__(self, text: str) -> list[Entity]:
        if text not in self._found:
            self._found[text] = list(self._entities(text)) if text.strip() else []
        return self._found[text]

    def _entities(self, text: str) -> Iterator[Entity]:
        with quiet_loading():
            found = self._pipeline(text)
        for one in found:
            if one["score"] >= _SURE:
                yield Entity(one["start"], one["end"], one["entity_group"].startswith("PER"))

    @cached_property
    def _pipeline(self) -> Any:
        checkpoint = self.checkpoint
        advice = f"Name a named-entity model, such as {USUAL}."
        tokenizer = read_tokenizer(checkpoint, trust_remote_code=False, advice=advice)
        # On the CPU in 32 bits, so that what is sent does not depend on the device.
        kind = "AutoModelForTokenClassification"
        model, missing = load_weights(
            checkpoint, kind, "float32", "cpu", trust_remote_code=False, advice=advice
        )
        if missing or not any("PER" in label for label in model.config.label2id):
            raise UsageError(f"'{checkpoint.name}' was not trained to find people. {advice}")
        with quiet_loading():
            from transformers import TokenClassificationPipeline

            return TokenClassificationPipeline(
                model=model,
                tokenizer=tokenizer,
                device="cpu",
                aggregation_strategy="first",
                stride=_OVERLAP,
            )
