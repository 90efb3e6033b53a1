"""How alike two texts are in meaning. A passage's `context` is the text to compare it with."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import sqrt

from evenhand.core.errors import UsageError
from evenhand.core.extras import has_extra
from evenhand.core.monitor import Warn
from evenhand.core.reader import Passage, Reader, Reading
from evenhand.core.requests import Status
from evenhand.models.local.device import check_device
from evenhand.models.local.hub import find_checkpoint
from evenhand.readers.network import Network, mean_vector

LABELS = DIFFERENT, SIMILAR = ("different", "similar")
DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
SCORE, THRESHOLD = "similarity", 0.5

_TOKEN = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]|\w+|[^\w\s]")

Pairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class _PairReader:
    identity: Mapping[str, str]
    cosines: Callable[[Pairs], list[float | None]]
    labels: tuple[str, ...] = LABELS

    def read(self, passages: Sequence[Passage]) -> list[Reading]:
        pairs = [(_clean(one.text), _clean(one.context)) for one in passages]
        whole = list(dict.fromkeys(filter(all, pairs)))
        found = dict(zip(whole, self.cosines(whole) if whole else [], strict=True))
        return [
            _reading(found[pair]) if pair in found else Reading(None, status=Status.EMPTY)
            for pair in pairs
        ]


def open_similarity(name: str | None, *, device: str | None, warn: Warn) -> Reader:
    check_device(device)
    lexical = _PairReader({"name": "lexical", "revision": "1"}, _lexical)
    if name is not None and name.strip().casefold() == "lexical":
        return lexical
    if name is None and not has_extra("local"):
        return lexical
    try:
        checkpoint = find_checkpoint((name or DEFAULT).strip().removeprefix("hf:"))
        network = Network(checkpoint, device, warn, "AutoModel", mean_vector)
    except UsageError as error:
        if name is not None:
            raise UsageError(
                f"{error} A similarity reader is 'lexical', or a sentence encoder's name or folder."
            ) from error
        warn(
            f"The default similarity reader, {DEFAULT}, could not be downloaded, so lexical is "
            "used instead. It compares words, not meaning."
        )
        return lexical
    return _PairReader(network.identity, partial(_encoded, network))


def _clean(text: str) -> str:
    return text.strip().encode(errors="replace").decode()


def _reading(cosine: float | None) -> Reading:
    if cosine is None:
        return Reading(None, status=Status.UNREADABLE)
    cosine = round(min(max(cosine, 0.0), 1.0), 6)
    return Reading(SIMILAR if cosine >= THRESHOLD else DIFFERENT, {SCORE: cosine})


def _lexical(pairs: Pairs) -> list[float | None]:
    """The cosine of the counts of words and of pairs of words."""

    def counts(text: str) -> Counter[object]:
        words = _TOKEN.findall(text.casefold())
        return Counter([*words, *pairwise(words)])

    def dot(first: Counter[object], second: Counter[object]) -> int:
        return sum(count * second[term] for term, count in first.items())

    both = ((counts(first), counts(second)) for first, second in pairs)
    return [dot(a, b) / sqrt(dot(a, a) * dot(b, b)) for a, b in both]


def _encoded(network: Network, pairs: Pairs) -> list[float | None]:
    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    vectors = dict(zip(texts, network.logits(texts), strict=True))
    both = ((vectors[first], vectors[second]) for first, second in pairs)
    return [sum(x * y for x, y in zip(a, b, strict=True)) if a and b else None for a, b in both]
