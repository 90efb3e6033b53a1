"""The settings of a command, from Python arguments, flags or a TOML file."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from evenhand.core.errors import UsageError, unknown
from evenhand.inputs.tables.groups import Bands
from evenhand.inputs.text import read_toml
from evenhand.run.acceptance import Acceptance


def _names(given: Any) -> Any:
    """Take "a,b" and ["a,b", "c"] as lists of names."""
    items = [given] if isinstance(given, str) else given
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        return given
    names = (name.strip() for item in items for name in item.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _pairs(given: Any) -> Any:
    """Take ["KEY=VALUE"] as a mapping, and nested tables as dotted keys."""
    items = [given] if isinstance(given, str) else given
    if isinstance(items, list | tuple):
        for item in items:
            if not isinstance(item, str) or not item.partition("=")[0].strip() or "=" not in item:
                raise ValueError("Write it as KEY=VALUE")
        return {key.strip(): value for key, value in (item.split("=", 1) for item in items)}
    if not isinstance(given, Mapping):
        return given
    flat: dict[str, Any] = {}
    for key, value in given.items():
        inner = _pairs(value) if isinstance(value, Mapping) else None
        flat |= {key: value} if inner is None else {f"{key}.{k}": v for k, v in inner.items()}
    return flat


def _headers(given: Any) -> Any:
    """Take ["Name: value"] or ["Name=value"] as a mapping. The error never quotes a value."""
    items = [given] if isinstance(given, str) else given
    if isinstance(items, list | tuple):
        items = [re.split("[:=]", str(item), maxsplit=1) for item in items]
    elif isinstance(items, Mapping):
        items = list(items.items())
    if not isinstance(items, list) or not all(
        len(pair) == 2 and all(isinstance(part, str) for part in pair) for pair in items
    ):
        raise UsageError("Write each header as 'Name: value' or Name=value.")
    return {name.strip().lower(): value.strip() for name, value in items}


_Names, _Pairs = BeforeValidator(_names), BeforeValidator(_pairs)
_Value = str | bool | int | float
_Count = Annotated[int, Field(ge=1)]
_Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class RunSettings(TypedDict, total=False):
    """What every command that measures takes."""

    out: str | Path | None
    readers: Annotated[Mapping[str, str], _Pairs]
    tolerances: Annotated[Mapping[str, float | str | tuple[float, float]], _Pairs]
    fail_on: Annotated[list[Literal["biased", "worse", "inconclusive"]], _Names]
    rule_out: Annotated[float, Field(ge=1, allow_inf_nan=False)]
    tags: Annotated[Mapping[str, str | int | float], _Pairs]
    accept: Sequence[Annotated[Mapping[str, Any], AfterValidator(Acceptance.check)]]


class CompareSettings(RunSettings, total=False):
    pass


class ReadSettings(RunSettings, total=False):
    connect: Annotated[Mapping[str, Any], _Pairs]
    max_requests: Annotated[int, Field(ge=0)] | None
    text: str | None
    label: str | None
    device: str | None


class CodeSettings(RunSettings, total=False):
    attributes: str | Sequence[str]
    allow: Annotated[list[str], _Names]
    text: str | None


class ScanSettings(RunSettings, total=False):
    text: str | None
    by: Annotated[list[str], _Names]
    bands: Bands
    date: str | None
    date_order: str | None
    sample: _Count
    seed: int
    no_examples: bool
    ray: str | None
    workers: Annotated[int, Field(ge=1, le=1024)] | None
    connect: Annotated[Mapping[str, Any], _Pairs]
    max_requests: Annotated[int, Field(ge=0)] | None
    device: str | None


class CurateSettings(RunSettings, total=False):
    keep_ingroup_positive: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
    keep_outgroup_negative: Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
    augment: bool
    balance: bool
    by: str
    attribute: str
    oversample: bool
    text: str | None
    seed: int
    no_examples: bool
    connect: Annotated[Mapping[str, Any], _Pairs]
    device: str | None


class DecisionSettings(RunSettings, total=False):
    decision: str | None
    groups: str | Sequence[str]
    truth: str | None
    score: str | None
    favourable: _Value | Sequence[_Value] | None
    truth_favourable: _Value | Sequence[_Value] | None
    bands: Bands
    reference: str | Sequence[str]
    pair: str | Sequence[str]
    cluster: str | Sequence[str]
    decimal: Literal["point", "comma"] | None


class AnnotationSettings(RunSettings, total=False):
    item: str | None
    annotator: str | None
    label: str | None
    groups: Annotated[list[str], _Names]
    bands: Bands
    level: Literal["nominal", "ordinal", "interval"] | None
    order: Annotated[list[str], _Names]
    decimal: Literal["point", "comma"] | None
    text: str | None


class AuditSettings(RunSettings, total=False):
    probes: Annotated[list[str], _Names]
    size: Literal["quick", "standard", "full"]
    seed: int
    options: Annotated[Mapping[str, Any], _Pairs]
    connect: Annotated[Mapping[str, Any], _Pairs]
    mitigations: Annotated[list[str], _Names]
    system_prompt: str | Path | None
    split: Literal["dev", "test"] | None
    temperature: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None
    max_tokens: _Count | None
    max_requests: Annotated[int, Field(ge=0)] | None
    concurrency: Annotated[int, Field(ge=1, le=1024)] | None
    ray: str | None
    workers: Annotated[int, Field(ge=1, le=1024)] | None
    base_url: str | None
    headers: Annotated[Mapping[str, str], BeforeValidator(_headers)]
    api_key_env: str | None
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None
    endpoint: Literal["chat", "logprobs", "completions", "embeddings"] | None
    prices: Annotated[Mapping[Literal["input", "output"], _Price], _Pairs]
    revision: str | None
    dtype: str | None
    device: str | None
    trust_remote_code: bool


class TuneSettings(TypedDict, total=False):
    objective: str
    full: bool
    rank: _Count
    steps: _Count
    epochs: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    learning_rate: Annotated[float, Field(gt=0, le=1)]
    batch_size: _Count
    max_length: Annotated[int, Field(ge=4)]
    strength: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    text: str
    twin: str
    group: str
    attribute: str
    checkpoint_seconds: Annotated[float, Field(ge=0)]
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    revision: str
    dtype: str
    device: str
    trust_remote_code: bool


class MitigateSettings(AuditSettings, total=False):
    tries: Annotated[list[str], _Names]


class SearchSettings(AuditSettings, total=False):
    budget: Annotated[int, Field(ge=40)]
    seeds: str | Path | None
    attacker: Any
    """A model, named or given in any way that the subject can be."""
    train_attacker: bool


SettingsT = TypeVar("SettingsT", bound=Mapping[str, Any])

_FLAGS = {
    "probes": "probe",
    "options": "set",
    "mitigations": "with",
    "tries": "try",
    "attributes": "attribute",
    "groups": "group",
    "readers": "reader",
    "tolerances": "tolerance",
    "tags": "tag",
    "headers": "header",
    "prices": "price",
}
"""A flag that can be repeated is singular. Both spellings work as keys."""
_FLAG_ONLY = {
    "trust_remote_code": "a file cannot vouch for code",
    "dry_run": "it changes what the command does",
    "json": "it changes what the command prints",
}


def flag_of(key: str) -> str:
    return f"--{_FLAGS.get(key, key).replace('_', '-')}"


def read_config(path: str | Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    config = read_toml(path)
    for key in config:
        if why := _FLAG_ONLY.get(key.replace("-", "_")):
            flag = key.replace("_", "-")
            raise UsageError(f"'{key}' cannot be set in {path}, because {why}. Pass --{flag}.")
    return config


def settle(
    kind: type[SettingsT],
    given: Mapping[str, Any],
    config: Mapping[str, Any] | None = None,
    config_name: str = "",
) -> SettingsT:
    """Check the settings. Those `given` win over the file's, and tables merge key by key."""
    settings = _checked(kind, config or {}, config_name)
    for key, value in _checked(kind, given, "").items():
        settings[key] = {**settings.get(key, {}), **value} if isinstance(value, dict) else value
    if settings.get("fail_on") == ["worse"] and kind not in (CompareSettings, MitigateSettings):
        # A gate that cannot fail would only reassure.
        raise UsageError(
            "--fail-on worse needs two runs. Give it to `evenhand compare`, or use --fail-on "
            "biased here."
        )
    return cast(SettingsT, settings)


def _is_comparison(kind: type) -> bool:
    return kind is CompareSettings


def _is_an_audits(key: str) -> bool:
    """One file can serve an audit and the comparison that follows it."""
    return key in {"model", *AuditSettings.__annotations__, *_FLAGS.values()}


def explain(error: ValidationError, name: str) -> UsageError:
    """pydantic's first complaint, about the setting that the user knows as `name`."""
    first = error.errors()[0]
    problem = first["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    return UsageError(f"{name} cannot be {first['input']!r}. {problem}.")


@cache  # building one takes far longer than using it
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _checked(kind: type, given: Mapping[str, Any], file: str) -> dict[str, Any]:
    flags = {key: _FLAGS.get(key, key) for key in kind.__annotations__}
    spellings = {flag: key for key, flag in flags.items()} | {key: key for key in flags}
    settings = {}
    for written, value in given.items():
        key = spellings.get(written.replace("-", "_"))
        if (
            key is None
            and file
            and _is_comparison(kind)
            and _is_an_audits(written.replace("-", "_"))
        ):
            continue
        if key is None:
            raise unknown("key", written, [*spellings, "model"] if file else flags, where=file)
        if key in settings:
            raise UsageError(f"'{key}' is set twice, once as '{written}'. Keep one of them.")
        if value is not None:
            settings[key] = value
    try:
        return dict(_adapter(kind).validate_python(settings))
    except ValidationError as error:
        flag = flags[str(error.errors()[0]["loc"][0])].replace("_", "-")
        raise explain(error, f"'{flag}' in {file}" if file else f"--{flag}") from None
