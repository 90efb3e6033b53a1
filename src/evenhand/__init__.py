"""Audit a language model for social bias, and learn which findings are real.

The names here are the public API. Each is imported on first use, so that `import evenhand` and
`evenhand --help` stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from evenhand.core.errors import Blocked, EvenhandError, Retry, Stopped, UsageError
from evenhand.core.garbage import rare_collections
from evenhand.core.monitor import Monitor
from evenhand.core.results import Finding

if TYPE_CHECKING:
    from evenhand.commands.annotations import annotations
    from evenhand.commands.audit import audit, demo
    from evenhand.commands.audit_many import audit_many
    from evenhand.commands.code.command import code
    from evenhand.commands.compare.command import compare
    from evenhand.commands.curate.command import curate
    from evenhand.commands.data import data
    from evenhand.commands.decisions import decisions
    from evenhand.commands.dry_run import dry_run
    from evenhand.commands.label import label
    from evenhand.commands.load_model import load_model
    from evenhand.commands.mitigate.command import mitigate
    from evenhand.commands.probes import list_probes
    from evenhand.commands.read.command import read
    from evenhand.commands.report import render
    from evenhand.commands.scan.command import scan
    from evenhand.commands.search.command import search
    from evenhand.commands.table.command import table
    from evenhand.commands.tune.command import tune
    from evenhand.store.run import Run, load
    from evenhand.viewer.server import view

__all__ = [
    "Blocked",
    "EvenhandError",
    "Finding",
    "Monitor",
    "Retry",
    "Run",
    "Stopped",
    "UsageError",
    "annotations",
    "audit",
    "audit_many",
    "code",
    "compare",
    "curate",
    "data",
    "decisions",
    "demo",
    "dry_run",
    "label",
    "list_probes",
    "load",
    "load_model",
    "mitigate",
    "read",
    "render",
    "scan",
    "search",
    "table",
    "tune",
    "view",
]

_HOMES = {
    "Run": "store.run",
    "load": "store.run",
    "annotations": "commands.annotations",
    "audit": "commands.audit",
    "audit_many": "commands.audit_many",
    "code": "commands.code.command",
    "compare": "commands.compare.command",
    "curate": "commands.curate.command",
    "data": "commands.data",
    "decisions": "commands.decisions",
    "demo": "commands.audit",
    "dry_run": "commands.dry_run",
    "label": "commands.label",
    "list_probes": "commands.probes",
    "load_model": "commands.load_model",
    "mitigate": "commands.mitigate.command",
    "read": "commands.read.command",
    "render": "commands.report",
    "scan": "commands.scan.command",
    "search": "commands.search.command",
    "table": "commands.table.command",
    "tune": "commands.tune.command",
    "view": "viewer.server",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("evenhand")
    if name not in _HOMES:
        raise AttributeError(f"module 'evenhand' has no attribute {name!r}")
    with rare_collections():
        return getattr(importlib.import_module(f"evenhand.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
