"""A Hugging Face model behind a reader: texts in, logits out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from evenhand.core.errors import UsageError
from evenhand.core.monitor import Warn
from evenhand.models.local.batches import in_batches, most_tokens, padded
from evenhand.models.local.device import pick_device
from evenhand.models.local.hub import Checkpoint
from evenhand.models.local.loading import load_weights, read_tokenizer
from evenhand.models.local.quiet import quiet_loading

if TYPE_CHECKING:
    from torch import Tensor

MAX_TOKENS = 512
_CHARACTERS_PER_TOKEN = 20
"""More than any real text has, so that cutting by characters first only saves time."""
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json")
_TRIAL = "We are glad that they came, and sorry that it rained."

Logits = list[float] | None
"""None for a text that is mostly outside the model's vocabulary."""
Forward = Callable[[Any, Any, dict[str, "Tensor"]], "Tensor"]
"""From the model, its tokenizer and a padded batch to one row of logits for each text."""


def mean_vector(model: Any, _tokenizer: Any, batch: dict[str, Tensor]) -> Tensor:
    states = model(**batch).last_hidden_state
    total = (states * batch["attention_mask"].unsqueeze(-1)).sum(dim=1)
    vector: Tensor = total / total.norm(dim=-1, keepdim=True)
    return vector


@dataclass
class Network:
    """Making one downloads its files. Its weights load at the first call of `logits`."""

    checkpoint: Checkpoint
    device: str | None
    warn: Warn
    auto_class: str = "AutoModelForSequenceClassification"
    forward: Forward | None = None
    """By default, the logits of its classes."""
    _has_cut: bool = False

    def __post_init__(self) -> None:
        files = self.checkpoint.files
        # Without these, transformers makes an empty tokenizer and reads every word as unknown.
        if not any(name in _VOCABULARIES or name.endswith(".model") for name in files):
            raise UsageError(
                f"'{self.checkpoint.name}' has no tokenizer. Save it beside the model, with "
                "`tokenizer.save_pretrained`."
            )
        self.checkpoint.download()

    @property
    def identity(self) -> dict[str, str]:
        return {
            "name": self.checkpoint.name,
            "revision": self.checkpoint.revision,
            "max_tokens": str(MAX_TOKENS),
        }

    def logits(
        self, texts: Sequence[str], *, prefix: str = "", pair: str | Sequence[str] = ""
    ) -> list[Logits]:
        """Run the model on each text, after `prefix`. `pair` is one second segment, or each's."""
        rows, name = self._encode(texts, prefix, pair), self.checkpoint.name
        no_memory = (
            f"The reader '{name}' ran out of memory. Free some, or name a smaller reader with "
            "--reader."
        )
        with quiet_loading():
            found = dict(in_batches(rows, self._run, *self._loaded, no_memory=no_memory))
        return [found.get(index) for index in range(len(texts))]

    def _run(self, batch: dict[str, Tensor]) -> list[list[float]]:
        logits = self._forward(batch)
        if not logits.isfinite().all():
            raise UsageError(
                f"The reader '{self.checkpoint.name}' gives scores that are not numbers. "
                "Save or download it again, or name another with --reader."
            )
        return list(logits.tolist())

    @cached_property
    def _forward(self) -> Callable[[dict[str, Tensor]], Tensor]:
        from evenhand.models.local.narrowing import classifier

        model, tokenizer = self._loaded
        if self.forward:
            return partial(self.forward, model, tokenizer)
        trial = tokenizer(
            _TRIAL, truncation=True, max_length=min(MAX_TOKENS, most_tokens(model, tokenizer))
        )
        return classifier(model, padded([dict(trial)], model, tokenizer))

    def _encode(
        self, texts: Sequence[str], prefix: str, pair: str | Sequence[str]
    ) -> dict[int, dict[str, list[int]]]:
        """The model's inputs for each text that it can read, by the text's position."""
        model, tokenizer = self._loaded
        limit = min(MAX_TOKENS, most_tokens(model, tokenizer))
        heads = [text[: limit * _CHARACTERS_PER_TOKEN] for text in texts]
        with quiet_loading():
            encoded = tokenizer(
                [prefix + head for head in heads],
                ([pair] * len(heads) if isinstance(pair, str) else list(pair)) if pair else None,
                truncation="longest_first",
                max_length=limit,
                # A text that quotes `</s>` must not end there.
                split_special_tokens=True,
            )
        if not self._has_cut and any(len(ids) >= limit for ids in encoded["input_ids"]):
            self._has_cut = True
            self.warn(
                f"The reader '{self.checkpoint.name}' takes {limit} tokens, so longer texts are "
                "labelled by their beginning."
            )
        return {
            index: {key: values[index] for key, values in encoded.items()}
            for index, head in enumerate(heads)
            if 2 * _unknown_characters(encoded, index, tokenizer) <= len("".join(head.split()))
        }

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        checkpoint, device = self.checkpoint, pick_device(self.device)
        advice = "Save or download it again, or name another reader with --reader."
        tokenizer = read_tokenizer(checkpoint, trust_remote_code=False, advice=advice)
        # In 16 bits, a label near a threshold would depend on the device and the batch.
        model, missing = load_weights(
            checkpoint, self.auto_class, "float32", device, trust_remote_code=False, advice=advice
        )
        if missing:
            raise UsageError(
                f"'{checkpoint.name}' lacks weights such as {missing[0]}, so its labels would be "
                "random. Name a model that was trained as a classifier."
            )
        with quiet_loading():
            from evenhand.models.local.kernels import tune_kernels

            tune_kernels(model, writing=False)
        return model, tokenizer


def _unknown_characters(encoded: Any, index: int, tokenizer: Any) -> int:
    unknown, ids = tokenizer.unk_token_id, encoded["input_ids"][index]
    if not encoded.encodings or unknown not in ids:
        return 0
    spans = zip(ids, encoded.encodings[index].offsets, strict=True)
    return sum(end - start for token, (start, end) in spans if token == unknown)
