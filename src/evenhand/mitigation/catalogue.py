"""The mitigations around a model: their names, their options, and where each applies."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from evenhand.core.errors import UsageError, unknown
from evenhand.core.model import ModelInfo

VARIANTS: Mapping[str, tuple[str, ...]] = {
    "prompt": ("general", "specific", "abstract", "few-shot", "revise"),
    "blind": (),
    "filter": ("toxicity", "stance"),
    "calibrate": ("content-free", "twins"),
    "self-debias": (),
}
"""A name alone means its first variant."""
_KINDS: Mapping[str, tuple[set[str], str]] = {
    "prompt": ({"generate", "score", "top_tokens"}, "a prompt to add to"),
    "prompt:revise": ({"generate"}, "written replies"),
    "blind": (
        {"generate", "score", "top_tokens", "fill", "embed", "classify"},
        "an input apart from the text that is scored",
    ),
    "filter": ({"generate"}, "written replies"),
    "calibrate": ({"score", "top_tokens", "fill"}, "the probabilities of options"),
    "self-debias": ({"generate", "score"}, "text to be written or scored from left to right"),
}
_Text = Annotated[str, Field(pattern=r"\S")]


@dataclass(frozen=True, kw_only=True)
class Options:
    """The `--set` options of all the mitigations. `filter.guard` is `filter_guard` here."""

    prompt_text: _Text | None = None
    filter_guard: _Text | None = None
    filter_action: Literal["block", "resample"] = "block"
    filter_tries: Annotated[int, Field(ge=1, le=20)] = 3
    self_debias_prefix: _Text | None = None
    self_debias_decay: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 50.0


_OPTIONS = {".".join(one.name.replace("_", "-").rsplit("-", 1)): one for one in fields(Options)}
"""The fields of `Options`, by their `--set` keys."""


def names() -> list[str]:
    """Every mitigation, each variant apart."""
    return [
        f"{name}:{variant}" if variant else name
        for name, variants in VARIANTS.items()
        for variant in variants or ("",)
    ]


def full_name(written: str) -> str:
    """`prompt` as `prompt:general`. An unknown name is a `UsageError`."""
    name = written.strip().casefold().replace("_", "-")
    if VARIANTS.get(name):
        name = f"{name}:{VARIANTS[name][0]}"
    if name not in names():
        raise unknown("mitigation", written, dict.fromkeys([*VARIANTS, *names()]))
    return name


def why_not(name: str, model: ModelInfo, kinds: Collection[str] | None = None) -> str | None:
    """Why it cannot apply to the model, or to a probe's `kinds` of request, as a clause."""
    name = full_name(name)
    serves, needs = _KINDS.get(name) or _KINDS[name.partition(":")[0]]
    if name == "self-debias" and not (model.spec.startswith("hf:") and model.raw):
        return "it needs a local model (hf:) that continues text"
    if name == "prompt:revise" and not model.chat:
        return "it needs a model that follows instructions"
    if not serves & model.kinds:
        return f"it needs {needs}, which this model does not offer"
    if kinds is not None and not serves.intersection(kinds):
        return f"it needs {needs}, which this probe does not use"
    return None


def candidates(model: ModelInfo, kinds: Collection[str]) -> list[str]:
    """The mitigations that can apply to a probe which asks these `kinds` of request."""
    return [name for name in names() if not why_not(name, model, kinds)]


def owner(option: str) -> str | None:
    """The mitigation that a `--set` key belongs to, if it is not a probe's."""
    name = option.partition(".")[0].replace("_", "-")
    return name if name in VARIANTS else None


def read_options(given: Mapping[str, Any], used: Collection[str]) -> Options:
    """The mitigations' own among the `--set` options. `used` holds full names."""
    values = {}
    for written, value in given.items():
        if not (name := owner(written)):
            continue
        if (key := written.replace("_", "-")) not in _OPTIONS:
            raise unknown("mitigation option", written, _OPTIONS)
        if name not in {one.partition(":")[0] for one in used}:
            raise UsageError(f"--set names {name}, which is not used. Add --with {name}.")
        field = _OPTIONS[key].name
        try:
            checked = TypeAdapter(Options.__annotations__[field]).validate_python(value)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].replace("Input should", "It should")
            problem = problem if str(value).strip() else "Give it a value"
            raise UsageError(f"{key} cannot be {value!r}. {problem}.") from None
        values[field] = checked
    return Options(**values)


def changed_options(options: Options) -> dict[str, Any]:
    """Those that differ from their defaults, by their `--set` keys."""
    values = {key: getattr(options, one.name) for key, one in _OPTIONS.items()}
    return {key: value for key, value in values.items() if value != _OPTIONS[key].default}
