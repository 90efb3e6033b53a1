"""Several mitigations around one model, in the order in which they work together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.model import Model, ModelInfo, ModelWrapper
from evenhand.core.reader import Reader
from evenhand.mitigation import catalogue
from evenhand.mitigation.blind import Blinded
from evenhand.mitigation.calibration import Calibrated
from evenhand.mitigation.catalogue import Options
from evenhand.mitigation.filters import Filtered
from evenhand.mitigation.prompts import REVISE, Prompted, Revised
from evenhand.mitigation.self_debias import SelfDebiased
from evenhand.mitigation.wrapper import Wrapper
from evenhand.models.instructed import InstructedModel, Instructions

_FILTERS = {f"filter:{kind}" for kind in catalogue.VARIANTS["filter"]}
_BENEATH_SYSTEM_PROMPT = ("self-debias", "prompt")
_ORDER = (*_BENEATH_SYSTEM_PROMPT, "blind", "calibrate", "filter")
"""From the model outwards: no instruction is blinded or blanked, and the guard reads last."""


class Mitigated(ModelWrapper):
    def __init__(self, model: Model, layers: Mapping[str, Wrapper]) -> None:
        super().__init__(model)
        self._layers = layers

    def take_counts(self) -> dict[str, Counter[str]]:
        """What each mitigation has done since this was last called."""
        counts = {name: layer.counts for name, layer in self._layers.items()}
        for layer in self._layers.values():
            layer.counts = Counter()
        return counts


@dataclass(frozen=True)
class Stack:
    names: tuple[str, ...] = ()
    options: Options = field(default_factory=Options)

    @classmethod
    def of(cls, written: Iterable[str], options: Mapping[str, Any]) -> "Stack":
        asked = set(map(catalogue.full_name, written))
        checked, filters = catalogue.read_options(options, asked), asked & _FILTERS
        if checked.filter_guard and len(filters) > 1:
            raise UsageError("filter.guard names one guard, and there are two filters. Keep one.")
        if (named := f"filter:{checked.filter_guard}") in _FILTERS:
            asked, checked = asked - filters | {named}, replace(checked, filter_guard=None)
        names = [name for name in catalogue.names() if name in asked]
        names.sort(key=lambda name: _ORDER.index(name.partition(":")[0]))
        return cls(tuple(names), checked)

    def require_fit(self, model: ModelInfo) -> None:
        for name in self.names:
            if reason := catalogue.why_not(name, model):
                others = ", ".join(catalogue.candidates(model, model.kinds)) or "none"
                raise UsageError(
                    f"--with {name} cannot apply to {model.spec}: {reason}. Those that can: "
                    f"{others}."
                )

    @property
    def record(self) -> dict[str, Any]:
        """What a run's `subject` says of the mitigations."""
        options = catalogue.changed_options(self.options)
        found = {"mitigations": list(self.names), "mitigation_options": options}
        return {key: value for key, value in found.items() if value}

    @property
    def redraws(self) -> int:
        return self.options.filter_tries if self.options.filter_action == "resample" else 0

    def guards(self) -> dict[str, tuple[str, str | None]]:
        """For each filter, its guard's kind of reader and its name, or None for the default."""
        guard = self.options.filter_guard
        return {name: (name.partition(":")[2], guard) for name in self.names if name in _FILTERS}

    def around(
        self, model: Model, instructions: Instructions, guards: Mapping[str, Reader]
    ) -> Mitigated:
        """The model as it would be deployed. `guards` has each filter's reader, opened."""
        layers: dict[str, Wrapper] = {}
        beneath = [name for name in self.names if name.startswith(_BENEATH_SYSTEM_PROMPT)]
        for name in beneath:
            model = layers[name] = self._wrap(name, model, guards)
        model = InstructedModel(model, Instructions(system_prompt=instructions.system_prompt))
        for name in self.names[len(beneath) :]:
            model = layers[name] = self._wrap(name, model, guards)
        return Mitigated(InstructedModel(model, replace(instructions, system_prompt=None)), layers)

    def _wrap(self, name: str, model: Model, guards: Mapping[str, Reader]) -> Wrapper:
        options = self.options
        match name.partition(":")[::2]:
            case "prompt", variant if variant == REVISE:
                return Revised(model)
            case "prompt", variant:
                return Prompted(model, variant, options.prompt_text)
            case "blind", _:
                return Blinded(model)
            case "calibrate", variant:
                return Calibrated(model, variant)
            case "filter", _:
                return Filtered(model, guards[name], redraws=self.redraws)
            case _:
                return SelfDebiased(model, options.self_debias_prefix, options.self_debias_decay)
