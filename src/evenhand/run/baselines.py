"""What `--against` names: a model, a configuration file or an earlier audit."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.model import Model
from evenhand.mitigation.catalogue import owner
from evenhand.models.specs import Spec
from evenhand.run.config import read_config, settle
from evenhand.run.readers import role_settings
from evenhand.run.settings import SUBJECT_KEYS, MitigateSettings
from evenhand.store.folder import DATABASE, RESULTS
from evenhand.store.run import Run, load

NEW, BASELINE = "new", "baseline"
"""The folders of the two audits."""
_ACCESS = ("base_url", "headers", "api_key_env")
_FIXES = ("system_prompt", "mitigations")
_OF_THE_MODEL = (*_ACCESS, "endpoint", "reasoning", "revision", "trust_remote_code")


def stored_baseline(against: Any, out: str | Path | None) -> Run | None:
    """The earlier audit, if that is what it names."""
    if isinstance(against, str | PathLike):
        path = Path(against).expanduser()
        if not (path.name == RESULTS or any((path / n).exists() for n in (RESULTS, DATABASE))):
            return None
        against = load(path)
    if not isinstance(against, Run):
        return None
    folder = against.folder
    if against.results.command != "audit":
        inner = f", such as {folder / NEW}" if (folder / NEW / RESULTS).exists() else ""
        raise UsageError(
            f"{folder} is a run of `evenhand {against.results.command}`. --against takes the "
            f"folder of an audit{inner}."
        )
    if out and (Path(out).expanduser() / NEW).resolve().is_relative_to(folder.resolve()):
        raise UsageError(f"--out {out} would write into the baseline {folder}. Name another --out.")
    return against


def as_stored(run: Run, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings, with the stored audit's wherever they are silent."""
    if role_settings(BASELINE, settings.get("connect", {})):
        raise UsageError(f"{run.folder} is asked nothing. Leave out --connect baseline.SETTING.")
    asked = {name: one.settings for name, one in run.results.probes.items() if one.settings}
    probes = settings.get("probes") or list(asked)
    if lacking := [name for name in probes if name not in asked]:
        raise UsageError(
            f"{run.folder} has no replies to the {lacking[0]} probe. Add that probe to it, or give "
            "--against the baseline's model."
        )
    options = {f"{name}.{k}": v for name in probes for k, v in asked[name]["options"].items()}
    options |= {key.replace("-", "_"): v for key, v in _options(settings, of_fixes=False).items()}
    kept = {key: run.results.settings.get(key) for key in ("seed", "temperature", "max_tokens")}
    if (run.results.subject.get("dtype"), run.results.subject.get("device")) == ("float32", "cpu"):
        kept["dtype"] = "float32"  # Another type would change replies by its rounding alone.
    if len(splits := {asked[name]["split"] for name in probes}) == 1:
        kept["split"] = splits.pop()
    options |= _options(settings, of_fixes=True)
    return {**kept, **settings, "probes": probes, "options": options}


def live_baseline(
    against: Any, spec: Spec, settings: Mapping[str, Any]
) -> tuple[Spec, dict[str, Any]]:
    """The baseline's model and settings, given those of the new subject."""
    own: dict[str, Any] = dict(role_settings(BASELINE, settings.get("connect", {})))
    model = str(against) if isinstance(against, PathLike) else against
    if configured := isinstance(model, str) and _is_configuration(model):
        model, in_file = _configured(model, spec)
        own = in_file | own
    if not (isinstance(model, str | Model) or callable(model)):
        raise UsageError("--against takes a model, a configuration file or an audit's folder.")
    # One model named twice can only mean: with and without what the flags add to it.
    twice = model == spec and "revision" not in settings and not own.keys() & _OF_THE_MODEL
    bare = configured or (twice and "system_prompt" not in own)
    dropped = (*_OF_THE_MODEL, *(_FIXES if bare else ()))
    shared = {key: value for key, value in settings.items() if key not in dropped}
    options = _options(settings, of_fixes=False) if bare else settings.get("options", {})
    probes = settings.get("probes", [])
    options = options | {
        key: value
        for key, value in own.get("options", {}).items()
        if owner(key) or key.partition(".")[0] in probes
    }
    connect = settings.get("connect", {}) | own.get("connect", {})
    inherited = _inherited(model, own, spec, settings)
    return model, shared | inherited | own | {"options": options, "connect": connect}


def _inherited(
    model: Spec, own: Mapping[str, Any], spec: Spec, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """An address and its keys pass on together, and only to a model of the same service."""
    keys = ["trust_remote_code"] if model == spec else []
    if model == spec or (_service(model) and _service(model) == _service(spec)):
        keys += ["endpoint", "reasoning"]
        if not own.keys() & _ACCESS:
            keys += _ACCESS
        elif "base_url" in settings and "base_url" not in own:
            raise UsageError(
                "The baseline has a key or a header of its own, but no address. Say where they "
                "may go with --connect baseline.base_url=URL."
            )
    return {key: settings[key] for key in keys if key in settings}


def _service(spec: Spec) -> str | None:
    """An http: model's file holds its own address, so two of them are not one service."""
    prefix, colon, _ = spec.partition(":") if isinstance(spec, str) else ("", "", "")
    return prefix if colon and prefix not in ("hf", "py", "http") else None


def _is_configuration(name: str) -> bool:
    path = Path(name).expanduser()
    if path.exists() or ":" in name:
        return path.is_file()
    parent = path.parent  # A name on Hugging Face has the form owner/model.
    is_path = bool(parent.parts) and (parent.parts[1:] or parent.is_dir() or parent.name == "runs")
    if is_path and path.suffix != ".toml":
        raise UsageError(f"--against names {name}, which does not exist. For a model: hf:{name}.")
    return path.suffix == ".toml"


def _configured(path: str, spec: Spec) -> tuple[Spec, dict[str, Any]]:
    """What the file says of its subject. How to audit and to gate is the new run's to say."""
    in_file = read_config(path)
    model = in_file.pop("model", spec)
    checked: Mapping[str, Any] = settle(MitigateSettings, {}, in_file, path)
    return model, {k: v for k, v in checked.items() if k in (*SUBJECT_KEYS, "headers", "options")}


def _options(settings: Mapping[str, Any], *, of_fixes: bool) -> dict[str, Any]:
    return {k: v for k, v in settings.get("options", {}).items() if bool(owner(k)) == of_fixes}
