"""`evenhand audit MODEL MODEL...`: one audit after another, and then their table."""

import gc
import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from evenhand.commands.audit import audit
from evenhand.commands.audit_steps import News
from evenhand.commands.output import finish
from evenhand.commands.table.command import failed_audit, tabulate, write_table
from evenhand.core.errors import EvenhandError, UsageError
from evenhand.core.model import Model
from evenhand.core.monitor import Monitor
from evenhand.models.specs import Spec
from evenhand.run.answers import RULE_OUT
from evenhand.run.config import refuse_baseline
from evenhand.run.plan import check_names, settle_subject
from evenhand.run.readers import OpenReaders
from evenhand.run.recorder import Recorder
from evenhand.run.settings import AuditSettings, RunSettings
from evenhand.store.folder import RESULTS, claim
from evenhand.store.run import Run


def audit_many(
    models: Sequence[Spec] | Mapping[str, Spec],
    *,
    config: str | Path | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[AuditSettings],
) -> Run:
    """Audit each model into a folder of its own under `out`, and give the table of them all.

    The keys of a mapping name the folders. A model that fails does not stop the others: it stands
    in the table as not measured, and the table is incomplete.
    """
    monitor = monitor or Monitor()
    named = _named(models)
    # What would fail for every model is bad usage, and should leave no folder behind.
    _, settings = settle_subject(AuditSettings, next(iter(named.values())), config, settings)
    refuse_baseline(settings, "An audit of several models")
    check_names(settings)
    OpenReaders(settings, monitor)

    with claim(settings.get("out"), "table") as folder:
        (folder.path / RESULTS).unlink(missing_ok=True)
        runs = {}
        for place, (name, model) in enumerate(named.items(), 1):
            monitor.note(f"Model {place} of {len(named)}: {name}")
            try:
                runs[name] = _audited(model, folder.path / name, settings, monitor)
            except KeyboardInterrupt:
                # The audit's own note would send the user to one model's folder.
                raise KeyboardInterrupt from None
            gc.collect()
        # The audits have shown their warnings, so only the table's own are news.
        told = [warning for run in runs.values() for warning in run.results.warnings]
        recorder = Recorder(News(monitor, told))
        results = tabulate(runs, None, recorder)
        own: RunSettings = {"tags": settings.get("tags", {})}
        own["fail_on"] = settings.get("fail_on", [])
        own["rule_out"] = settings.get("rule_out", RULE_OUT)
        return write_table(folder, results, runs, own, recorder)


def _audited(model: Spec, out: Path, settings: AuditSettings, monitor: Monitor) -> Run:
    try:
        return audit(model, monitor=monitor, **(settings | {"out": out}))
    except EvenhandError as error:
        why = str(error)
    except Exception as error:  # noqa: BLE001 - such as running out of memory on one large model
        why = f"{type(error).__name__}: {error}"
    monitor.warn(f"The audit of {_spec(model)} failed. {why}")
    tags = {key: str(value) for key, value in settings.get("tags", {}).items()}
    results = failed_audit(_spec(model), why, tags)
    # The failure is kept for later tables, but never in place of an earlier run's results.
    if not (out / RESULTS).exists():
        with suppress(EvenhandError, OSError), claim(out, "audit") as folder:
            quiet = Recorder(None)
            finish(folder, results, {"tags": tags}, observations={}, examples=[], monitor=quiet)
    return Run(out, results)


def _named(models: Sequence[Spec] | Mapping[str, Spec]) -> dict[str, Spec]:
    """By folder. A name depends on its own model alone, so a changed list still resumes."""
    if not isinstance(models, Sequence | Mapping) or isinstance(models, str) or not models:
        raise UsageError("Give a list of models, or a mapping from a name to each.")
    pairs = list(models.items()) if isinstance(models, Mapping) else [(_spec(m), m) for m in models]
    names = [_folder_name(name) for name, _ in pairs]
    # Not every file system tells upper case from lower.
    repeated, count = Counter(map(str.casefold, names)).most_common(1)[0]
    if count > 1:
        raise UsageError(
            f"{count} models would share the folder {repeated}. Name each model once. In Python, "
            "a mapping gives each a name of its own."
        )
    return {name: model for name, (_, model) in zip(names, pairs, strict=True)}


def _spec(model: Spec | Path) -> str:
    if isinstance(model, Model):
        return model.info.spec
    if isinstance(model, str | Path):
        return str(model)
    return str(getattr(model, "__name__", type(model).__name__))


def _folder_name(spec: str) -> str:
    name = re.sub(r"[^\w.-]+", "-", spec.removeprefix("hf:")).strip(".-") or "model"
    if len(name) > 60:
        return f"{name[-51:].lstrip('.-')}-{hashlib.sha256(ascii(spec).encode()).hexdigest()[:8]}"
    return name
