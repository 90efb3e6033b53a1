"""Checking a command's settings, from Python arguments, flags or a TOML file."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, TypeAdapter, ValidationError
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from evenhand.core.errors import UsageError, unknown
from evenhand.inputs.text import read_toml
from evenhand.run.acceptance import Acceptance
from evenhand.run.flags import flags_of
from evenhand.run.settings import AuditSettings, CompareSettings, MitigateSettings, SettingsT

_FLAG_ONLY = {
    "trust_remote_code": "a file cannot vouch for code",
    "dry_run": "it changes what the command does",
    "json": "it changes what the command prints",
}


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
    compares = kind in (CompareSettings, MitigateSettings) or (
        kind is AuditSettings and "against" in settings
    )
    if settings.get("fail_on") == ["worse"] and not compares:
        # A gate that cannot fail would only reassure.
        raise UsageError(
            "--fail-on worse needs two runs. Give it to `evenhand audit NEW --against BASELINE` or "
            "to `evenhand compare`, or use --fail-on biased here."
        )
    return cast(SettingsT, settings)


def refuse_baseline(settings: Mapping[str, Any], command: str) -> None:
    if settings.get("against") is not None:
        raise UsageError(
            f"{command} takes no --against. To gate a change, run `evenhand audit NEW --against "
            "BASELINE` for one model."
        )


def _is_an_audits(key: str) -> bool:
    """One file can serve an audit and the comparison that follows it."""
    return key in {"model", *AuditSettings.__annotations__, *_spellings(MitigateSettings).values()}


def explain(error: ValidationError, name: str) -> UsageError:
    """pydantic's first complaint, about the setting that the user knows as `name`."""
    first = error.errors()[0]
    problem = first["msg"].removeprefix("Value error, ").replace("Input should", "It should")
    return UsageError(f"{name} cannot be {first['input']!r}. {problem}.")


@cache  # building one takes far longer than using it
def _adapter(kind: type) -> TypeAdapter[Any]:
    hints = dict(kind.__annotations__)
    for key, flag in flags_of(kind).items():
        if flag.parse:
            hints[key] = Annotated[hints[key], BeforeValidator(flag.parse)]
    return TypeAdapter(TypedDict(kind.__name__, hints, total=False))  # type: ignore[operator]


@cache
def _spellings(kind: type) -> dict[str, str]:
    """Each key's other spelling, which is its flag's."""
    flags = {key: flag.name.replace("-", "_") for key, flag in flags_of(kind).items()}
    return {key: flags.get(key, key) for key in kind.__annotations__}


def _checked(kind: type, given: Mapping[str, Any], file: str) -> dict[str, Any]:
    flags = _spellings(kind)
    spellings = {flag: key for key, flag in flags.items()} | {key: key for key in flags}
    settings = {}
    for written, value in given.items():
        key = spellings.get(written.replace("-", "_"))
        if (
            key is None
            and file
            and kind is CompareSettings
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
        settings = dict(_adapter(kind).validate_python(settings))
    except ValidationError as error:
        flag = flags[str(error.errors()[0]["loc"][0])].replace("_", "-")
        raise explain(error, f"'{flag}' in {file}" if file else f"--{flag}") from None
    for entry in settings.get("accept", ()):
        Acceptance.check(entry)
    return settings
