"""What an audit may take over from the folder that it is given."""

import json
import time
from datetime import datetime
from functools import partial
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.core.monitor import Monitor
from evenhand.models.own_files import OwnFiles
from evenhand.run.plan import Identity
from evenhand.store.folder import RESULTS, Folder
from evenhand.store.replies import LONGEST_REPLY, Ledger

_IN_WORDS = {
    "source": "py: source file",
    "address": "address (--base-url)",
    "endpoint": "endpoint (--endpoint)",
    "template": "http: template",
    "reasoning": "effort (--reasoning)",
    "dtype": "number type (--dtype)",
    "system_prompt": "system prompt (--system-prompt)",
    "mitigations": "mitigation (--with)",
    "mitigation_options": "mitigation's setting (--set)",
    "temperature": "temperature (--temperature)",
    "max_tokens": "token limit (--max-tokens)",
}


def require_same_subject(folder: Folder, identity: Identity) -> None:
    """Refuse to mix replies from different models or settings. Failures alone bind nothing."""
    stored = folder.database.record("subject", identity)
    changed = [key for key in {**identity, **stored} if stored.get(key) != identity.get(key)]
    if identity.files and "model" not in changed:
        _require_same_files(folder, identity.files)
    if changed and folder.database.has_answers():
        differences = "; ".join(
            f"{_IN_WORDS.get(key, key)} was {_shown(stored.get(key))} and is now "
            f"{_shown(identity.get(key))}"
            for key in (["model"] if "model" in changed else changed)
        )
        raise UsageError(
            f"{folder.path} holds the replies of a different audit: the {differences}. "
            "Name a new --out, or go back to the earlier setting."
        )
    folder.database.save_record("subject", identity)
    if identity.files:
        kept = folder.database.record("files", {}) if folder.database.has_answers() else {}
        identity.files.keep(kept, partial(folder.database.save_record, "files"))


def _require_same_files(folder: Folder, files: OwnFiles) -> None:
    if not folder.database.has_answers():
        return
    if (stored := folder.database.record("files")) is not None:
        changed, how = files.changed(stored), "changed"
    else:  # an earlier evenhand recorded only the function's own source
        changed, how = files.touched_since(_finished(folder)), "may have changed"
    if changed:
        more = f" and {len(changed) - 5} more" if changed[5:] else ""
        raise UsageError(
            f"{folder.path} holds the replies of a different audit: the application's source files "
            f"or settings {how} since ({', '.join(changed[:5])}{more}). "
            "Name a new --out, or go back to the earlier version."
        )


def _finished(folder: Folder) -> float:
    """When the run's results were written, rounded up to the second, or 0 if they never were."""
    try:
        created = json.loads((folder.path / RESULTS).read_bytes())["created"]
        return datetime.fromisoformat(created).timestamp() + 1
    except (OSError, ValueError, KeyError):
        return 0


def report_asking(ledger: Ledger, monitor: Monitor) -> None:
    if ledger.reused:
        monitor.note(_describe_reuse(ledger))
    if ledger.overlong:
        monitor.warn(
            f"Of replies over {LONGEST_REPLY:,} characters ({len(ledger.overlong):,}), only the "
            "start and the end were read. run.sqlite has them whole."
        )
    if ledger.errors:
        # An error can quote a prompt, and a warning also stands in reports that hold none.
        (detail, count), *_ = ledger.errors.most_common(1)
        monitor.warn(
            f"{ledger.errors.total():,} of {ledger.sent:,} requests failed. "
            "observations.csv has each error."
        )
        monitor.note(f"The commonest error ({count:,}): {detail}")


def why_stopped(ledger: Ledger, folder: Folder) -> str | None:
    return ledger.stopped and f"{ledger.stopped} Resume with --out {folder.path}."


def _describe_reuse(ledger: Ledger) -> str:
    newest, oldest = _age(ledger.newest), _age(ledger.oldest)
    age = newest if newest == oldest else f"{newest} to {oldest}"
    return f"Reused {ledger.reused:,} stored replies, {age} old, and asked for {ledger.sent:,}."


def _shown(value: Any) -> str:
    return "not set" if value is None else str(value)


def _age(stored: float) -> str:
    seconds = max(time.time() - stored, 0)
    units = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
    name, length = next((unit for unit in units if seconds >= unit[1]), units[-1])
    count = int(seconds // length)
    return f"{count} {name}{'' if count == 1 else 's'}"
