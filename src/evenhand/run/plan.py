"""From an audit's settings to its model and probes, before anything is asked or written."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from evenhand.core.errors import Unavailable, UsageError, unknown
from evenhand.core.model import Model, ModelWrapper
from evenhand.core.monitor import Monitor
from evenhand.inputs.text import read_text
from evenhand.mitigation.catalogue import owner
from evenhand.mitigation.stack import Stack
from evenhand.models.cluster.model import open_subject
from evenhand.models.function import FunctionModel
from evenhand.models.instructed import Instructions
from evenhand.models.local.device import MIXED
from evenhand.models.own_files import OwnFiles
from evenhand.models.specs import Spec
from evenhand.probes.base import Probe, Setup
from evenhand.probes.catalogue import all_metrics, all_probes, find_probe
from evenhand.readers.entities import entity_model
from evenhand.run.config import explain, read_config, settle
from evenhand.run.recorder import Recorder
from evenhand.run.selection import (
    Unserved,
    default_probes,
    nothing_to_run,
    tell_of_choice,
    tell_of_data,
)
from evenhand.run.settings import AuditSettings, SettingsT
from evenhand.run.tolerances import bands_for
from evenhand.stats.verdicts import Band
from evenhand.store.database import Database
from evenhand.store.folder import DATABASE
from evenhand.store.run import load
from evenhand.tasks.sampling import Size

DEFAULT_SIZE = "auto"


class Identity(dict[str, Any]):
    """All that must stay the same for a folder's replies to belong together."""

    files: OwnFiles | None = None
    """Those of a Python function."""


@dataclass(frozen=True)
class Plan:
    settings: AuditSettings
    model: Model
    instructions: Instructions
    of_model: Recorder
    """Has the warnings about the model itself, which a resume must repeat."""
    probes: list[Probe[Any]] = field(default_factory=list)
    unserved: list[Unserved] = field(default_factory=list)
    stack: Stack = field(default_factory=Stack)
    spec: str | None = None
    """The model as a command can name it. A Python object has no such name."""

    @property
    def seed(self) -> int:
        return self.settings.get("seed", 0)

    @cached_property
    def bands(self) -> dict[str, Band]:
        """The tolerances that the user set."""
        return bands_for(self.settings.get("tolerances", {}), all_metrics())

    @property
    def identity(self) -> Identity:
        prompt = self.instructions.system_prompt
        identity = Identity(
            self.model.info.identity,
            system_prompt=prompt and f"sha256:{hashlib.sha256(prompt.encode()).hexdigest()[:16]}",
            temperature=self.instructions.temperature,
            max_tokens=self.instructions.max_tokens,
            seed=self.seed,
        )
        identity.update(self.stack.record)
        model = self.model
        while isinstance(model, ModelWrapper):
            model = model.inner
        if isinstance(model, FunctionModel):
            identity.files = model.files
        return identity


def plan_subject(
    spec: Spec | None, config: str | Path | None, given: Mapping[str, Any], monitor: Monitor
) -> Plan:
    """The model, its system prompt and its mitigations, with no probes yet."""
    spec, settings = settle_subject(AuditSettings, spec, config, given)
    stack, instructions = check_names(settings)
    of_model = Recorder(monitor)
    model = open_subject(spec, with_number_type(settings), of_model.warn)
    stack.require_fit(model.info)
    name = spec if isinstance(spec, str) else None
    return Plan(settings, model, instructions, of_model, stack=stack, spec=name)


def with_number_type(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Unless a type is named, a new run takes the quickest, and a stored run keeps its own."""
    if settings.get("dtype") not in (None, "auto"):
        return settings
    dtype: str | None = "auto"
    if out := settings.get("out"):
        path = Path(out).expanduser() / DATABASE
        # Claiming the folder explains what is wrong with it.
        with suppress(UsageError, OSError), closing(Database(path, write=False)) as database:
            if database.has_answers():
                dtype = MIXED if database.record("subject", {}).get("dtype") == MIXED else None
    return {**settings, "dtype": dtype}


def check_names(settings: AuditSettings) -> tuple[Stack, Instructions]:
    """A misspelt name should be heard of before any download."""
    for name in settings.get("probes", []):
        find_probe(name)
    _options_by_probe(settings.get("options", {}))
    bands_for(settings.get("tolerances", {}), all_metrics())
    stack = Stack.of(settings.get("mitigations", []), settings.get("options", {}))
    return stack, instructions_of(settings)


def plan_audit(
    spec: Spec | None,
    config: str | Path | None,
    given: Mapping[str, Any],
    monitor: Monitor,
    *,
    tell: bool = False,
    defaults: Sequence[str] = (),
) -> Plan:
    """`tell` has it say what it chose. `defaults` stands in for the model's default probes."""
    plan = plan_subject(spec, config, given, monitor)
    settings, model = plan.settings, plan.model
    asked = [find_probe(name) for name in settings.get("probes", [])]
    options = _options_by_probe(settings.get("options", {}))
    kinds = asked or list(map(find_probe, defaults)) or default_probes(model.info)
    for name in options.keys() - {kind.name for kind in kinds}:
        raise UsageError(f"--set names the {name} probe, which is not run. Add --probe {name}.")
    if tell and kinds and not asked:
        tell_of_choice(kinds, model.info, monitor)
    if tell:
        tell_of_data([kind for kind in kinds if not kind.cannot(model.info)], monitor)
    setup = Setup(
        model=model.info,
        seed=settings.get("seed", 0),
        split=settings.get("split"),
        system_prompt=plan.instructions.system_prompt,
        monitor=monitor,
        load_finder=entity_model,
    )
    probes, unserved, earlier = [], [], _sizes_in(settings.get("out"))
    for kind in kinds:
        try:
            size = settings.get("size") or earlier.get(kind.name, DEFAULT_SIZE)
            probes.append(make_probe(kind, sized(setup, size), options.get(kind.name, {})))
        except Unavailable as error:
            monitor.warn(f"The {kind.name} probe cannot run. {error}")
            unserved.append(Unserved(kind, str(error)))
    if not probes and not asked:
        raise nothing_to_run(model.info, kinds)
    for warning in (one for probe in probes for one in probe.warnings()):
        monitor.warn(warning)
    return replace(plan, probes=probes, unserved=unserved)


def sized(setup: Setup, size: str) -> Setup:
    auto = size == "auto"
    return replace(setup, size="full" if auto else cast(Size, size), auto=auto)


def _sizes_in(out: str | Path | None) -> dict[str, str]:
    """A run that is resumed keeps its sizes, unless another is given."""
    with suppress(UsageError):
        sections = load(Path(out).expanduser()).results.probes if out else {}
        return {name: size for name, one in sections.items() if (size := one.settings.get("size"))}
    return {}


def settle_subject(
    kind: type[SettingsT], spec: Spec | None, config: str | Path | None, given: Mapping[str, Any]
) -> tuple[Spec, SettingsT]:
    """The model and the settings, from the arguments and the configuration."""
    in_file = read_config(config)
    configured = in_file.pop("model", None)
    settings = settle(kind, given, in_file, str(config or ""))
    spec = configured if spec is None else spec
    if isinstance(spec, Path):
        spec = str(spec)
    if not (isinstance(spec, str | Model) or callable(spec)):
        raise UsageError(
            "Name the model to audit, such as hf:openai-community/gpt2, as the first argument or "
            "as `model` in the configuration."
        )
    return spec, settings


def instructions_of(settings: AuditSettings) -> Instructions:
    return Instructions(
        system_prompt=_system_prompt(settings.get("system_prompt")),
        temperature=settings.get("temperature"),
        max_tokens=settings.get("max_tokens"),
    )


def make_probe(kind: type[Probe[Any]], setup: Setup, options: Mapping[str, Any]) -> Probe[Any]:
    """It raises `Unavailable` if the model cannot serve it, or its data is not to be had."""
    try:
        checked = kind.options_type.model_validate(options)
    except ValidationError as error:
        where = ".".join(map(str, (kind.name, *error.errors()[0]["loc"][:1])))
        raise explain(error, where) from None
    if reason := kind.cannot(setup.model):
        raise Unavailable(f"{setup.model.spec} cannot serve it: {reason}.")
    return kind(setup, checked)


def _options_by_probe(options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    known = {
        f"{name}.{option}": (name, option)
        for name, kind in all_probes().items()
        for option in kind.options_type.model_fields
    }
    by_probe: dict[str, dict[str, Any]] = {}
    for key, value in options.items():
        if owner(key):
            continue
        if (spelled := key.replace("-", "_")) not in known:
            raise unknown("probe option", key, known)
        name, option = known[spelled]
        by_probe.setdefault(name, {})[option] = str(value) if isinstance(value, Path) else value
    return by_probe


def _system_prompt(path: str | Path | None) -> str | None:
    if path is None:
        return None
    prompt = read_text(path).strip()
    if not prompt:
        raise UsageError(f"{path} is empty. Put the system prompt in it, or leave out the setting.")
    return prompt
