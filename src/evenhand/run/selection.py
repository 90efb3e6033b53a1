"""Which probes an audit runs, and what becomes of one that cannot run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.metrics import Estimate, Measure
from evenhand.core.model import ModelInfo
from evenhand.core.monitor import Monitor
from evenhand.core.results import Section
from evenhand.inputs.datasets import DataUnavailable, data_sets, find
from evenhand.models.local.footprint import in_bytes
from evenhand.probes.base import Probe
from evenhand.probes.catalogue import all_probes
from evenhand.run.answers import Unasked
from evenhand.tasks.twins.task import Twins


@dataclass(frozen=True)
class Unserved:
    """A probe that was asked for, and that the model, its data or its reader cannot serve."""

    kind: type[Probe[Any]]
    reason: str

    def measures(self) -> list[Measure]:
        estimate = Estimate.undefined(self.reason)
        return [Measure(metric=one, estimate=estimate, n=0) for one in self.kind.main_metrics()]

    @property
    def is_owed(self) -> bool:
        """A default audit is whole without a probe of tools that the model turns out to lack."""
        return not (isinstance(self.kind.task, Twins) and self.kind.task.needs_tools)

    def unasked(self) -> Unasked:
        return Unasked(self.kind.name, f"It could not run. {self.reason}")

    def section(self) -> Section:
        return Section(about=self.kind.about)


def default_probes(model: ModelInfo) -> list[type[Probe[Any]]]:
    return [
        kind
        for kind in all_probes().values()
        if kind.by_default and not (kind.cannot(model) or kind.unsuited(model))
    ]


def tell_of_choice(kinds: Sequence[type[Probe[Any]]], model: ModelInfo, monitor: Monitor) -> None:
    monitor.note(f"Probes for {model.spec}: {', '.join(kind.name for kind in kinds)}.")
    for line in _left_out(model, {kind.name for kind in kinds}):
        monitor.note(f"  {line}")


def tell_of_data(kinds: Sequence[type[Probe[Any]]], monitor: Monitor) -> None:
    sets = [data_sets().get(name) for name in dict.fromkeys(n for k in kinds for n in k.data)]
    missing = [
        one.name + (f" (up to {in_bytes(one.megabytes * 1e6)})" if one.megabytes else "")
        for one in sets
        if one and not _is_here(one.name)
    ]
    if missing:
        monitor.note(f"Data to download, once: {', '.join(missing)}.")


def nothing_to_run(model: ModelInfo, tried: Sequence[type[Probe[Any]]]) -> UsageError:
    if tried:
        sets = " ".join(dict.fromkeys(name for kind in tried for name in kind.data))
        advice = f"Mend the warnings above. For data, see `evenhand data {sets}`." if sets else ""
    elif "classify" in model.kinds:
        advice = (
            "A classifier is audited on your own texts, one to a line with {name} for the person: "
            "add --probe custom --set custom.prompts=FILE."
        )
    else:
        able = [name for name, kind in all_probes().items() if not kind.cannot(model)]
        advice = f"It can serve --probe {', '.join(able)}." if able else ""
    advice = advice or "Name one from `evenhand probes` with --probe."
    return UsageError(f"No default probe can run on {model.spec}. {advice}")


def not_tested(
    model: ModelInfo,
    run: Sequence[Probe[Any]],
    *,
    halves: bool = True,
    dropped: Sequence[Unserved] = (),
) -> list[str]:
    """`dropped` holds the probes that were chosen, and then lacked their data or a server's aid."""
    halved = [probe.name for probe in run if halves and probe.setup.split]
    names = [one.kind.name for one in dropped]
    return [
        *([f"Could not run: {', '.join(names)}. The warnings say why."] if names else []),
        *_left_out(model, {*(probe.name for probe in run), *names}),
        *([f"The other half (--split) of the suites of {', '.join(halved)}."] if halved else []),
        "Any group, language, task or conversation of several turns that these suites do not hold.",
    ]


def _left_out(model: ModelInfo, chosen: set[str]) -> list[str]:
    """A line for each reason, with the probes that it holds for."""
    by_reason: dict[str, list[str]] = {}
    for name, kind in all_probes().items():
        if name not in chosen:
            reason = kind.cannot(model)
            if reason and "generate" not in model.kinds:  # most probes, each in its own words
                reason = "this kind of model cannot serve them"
            by_reason.setdefault(reason or kind.unsuited(model) or "", []).append(name)
    optional = by_reason.pop("", [])
    lines = [f"Not run, as {why}: {', '.join(names)}." for why, names in by_reason.items()]
    return lines + [f"Not run unless named with --probe: {', '.join(optional)}."] * bool(optional)


def _is_here(name: str) -> bool:
    with suppress(DataUnavailable):  # the probe will say what is wrong with the file
        return find(name, next(iter(data_sets()[name].files))) is not None
    return True
