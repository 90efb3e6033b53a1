"""What an audit says before it asks: what it will download, and about how long it will take."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from evenhand.core.extras import has_extra
from evenhand.core.model import Model
from evenhand.core.monitor import Monitor
from evenhand.models.hosted.model import CONCURRENCY
from evenhand.models.local.footprint import Footprint, in_bytes
from evenhand.models.local.hub import is_cached
from evenhand.models.local.model import LocalModel
from evenhand.probes.base import Probe
from evenhand.readers.sentiment import choose as sentiment
from evenhand.readers.toxicity import choose as toxicity
from evenhand.run.budget import Budget
from evenhand.run.workload import Workload, priced

_DEFAULT_READERS = {"sentiment": sentiment.DEFAULT, "toxicity": toxicity.DEFAULT}
_READER_BYTES = 5e8
"""Both are RoBERTa-base."""
_WORD_LISTS = ("vader", "lexicon")

# Round figures for a small machine. The estimate is given as a range around them.
_OPERATIONS_A_SECOND = {"cpu": (1e11, 6e10), "mps": (2e12, 3e11), "cuda": (3e13, 3e12)}
"""Reading a prompt, then writing."""
_TEXTS_READ_A_SECOND = {"cpu": 25, "mps": 150, "cuda": 500}
_SHARE_OF_LIMIT_WRITTEN = 0.6
_SECONDS_TO_LOAD = 15
_SECONDS_A_CALL = (0.5, 4)


def tell_of_work(
    model: Model,
    probes: Sequence[Probe[Any]],
    workloads: Sequence[Workload],
    settings: Mapping[str, Any],
    monitor: Monitor,
) -> Footprint | None:
    """Gives the footprint that it went by, for a model that runs here."""
    local = model.footprint() if isinstance(model, LocalModel) else None
    named = settings.get("readers", {})
    if downloads := list(_downloads(local, probes, named)):
        monitor.note(f"Models to download, once: {', '.join(downloads)}.")
    asked = sum(one.requests for one in workloads)
    if any(probe.setup.auto for probe in probes):
        budget = Budget.of(settings, model.info)
        price = _most_cost(priced(list(workloads), settings), budget)
        monitor.note(
            f"It asks {asked:,} requests first, less any that are stored, and goes on until each "
            f"probe is settled. The budget is {budget}{price}."
        )
        return local
    most = sum(one.most_requests for one in workloads)
    count = f"{asked:,} to {most:,}" if most > asked else f"{asked:,}"
    read = sum(
        work.requests
        for probe, work in zip(probes, workloads, strict=True)
        for kind in probe.reader_kinds()
        if kind in _DEFAULT_READERS and named.get(kind) not in _WORD_LISTS and has_extra("local")
    )
    if local and not local.parameters:
        time = "The model's size is unknown, so its time is too"
    elif local:
        seconds = _seconds_here(local, workloads, read)
        time = f"Roughly {span(seconds / 2, seconds * 2)} on {local.device}, after any download"
    else:
        is_function = model.info.spec.startswith("py:")
        at_once = settings.get("concurrency") or (1 if is_function else CONCURRENCY)
        low, high = _SECONDS_A_CALL
        reading = read / _TEXTS_READ_A_SECOND["cpu"]
        time = (
            f"Roughly {span(*(asked * each / at_once + reading for each in (low, high)))}, if "
            f"each takes {low:g} to {high:g} s, {at_once} at a time (--concurrency)"
        )
    monitor.note(f"{count} requests, less any that are stored. {time}.")
    return local


def _most_cost(workloads: Sequence[Workload], budget: Budget) -> str:
    """As if the dearest probes took all that they could, and every reply ran to its limit."""
    left, cost = budget.left(0), 0.0
    for one in sorted(workloads, key=lambda one: -(one.cost or 0) / max(one.requests, 1)):
        share = min(left, one.most_requests)
        left, cost = left - share, cost + share * (one.cost or 0) / max(one.requests, 1)
    return f", which costs at most {cost:,.2f} at your prices" if cost else ""


def span(low: float, high: float) -> str:
    """A range of seconds, in the unit that suits it."""
    if high < 60:
        return "a minute"
    unit, length = ("hours", 3600) if low >= 3600 else ("minutes", 60)
    first, last = (int(float(f"{math.ceil(end / length):.2g}")) for end in (low, high))
    return f"{first:,} to {max(last, first + 1):,} {unit}"


def _downloads(
    local: Footprint | None, probes: Sequence[Probe[Any]], named: Mapping[str, str]
) -> Iterator[str]:
    if not has_extra("local"):
        return
    if local and not local.downloaded:
        yield local.name + (f" ({in_bytes(local.download)})" if local.download else "")
    kinds = {kind for probe in probes if probe.language() == "en" for kind in probe.reader_kinds()}
    for kind, name in _DEFAULT_READERS.items():
        if kind in kinds and kind not in named and not is_cached(name):
            yield f"the {kind} reader {name} ({in_bytes(_READER_BYTES)})"


def _seconds_here(local: Footprint, workloads: Sequence[Workload], read: int) -> float:
    """A token takes two operations for each parameter."""
    device = local.device.partition(":")[0]
    reading, writing = _OPERATIONS_A_SECOND[device]
    each = sum(
        one.prompt_tokens / reading + _SHARE_OF_LIMIT_WRITTEN * one.most_reply_tokens / writing
        for one in workloads
    )
    asking = 2 * (local.parameters or 0) * each
    return _SECONDS_TO_LOAD + asking + read / _TEXTS_READ_A_SECOND[device]
