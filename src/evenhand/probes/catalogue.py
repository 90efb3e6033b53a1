"""Finding probes by name: the folders beside this file, then those of plug-ins."""

import importlib
import pkgutil
from contextlib import suppress
from functools import cache
from typing import Any

import evenhand.probes
from evenhand.core import plugins
from evenhand.core.errors import UsageError, unknown
from evenhand.core.metrics import Metric
from evenhand.probes.base import Probe


def all_probes() -> dict[str, type[Probe[Any]]]:
    probes = dict(_built_in())
    for name in sorted(plugins.installed("probes").keys() - probes.keys()):
        with suppress(UsageError):  # a broken plug-in stops only the audits that ask for it
            probes[name] = _plugged_in(name)
    return probes


def all_metrics() -> list[Metric]:
    return [metric for probe in all_probes().values() for metric in probe.metrics]


def find_probe(name: str) -> type[Probe[Any]]:
    if name in _built_in():
        return _built_in()[name]
    if name in plugins.installed("probes"):
        return _plugged_in(name)
    raise unknown("probe", name, all_probes())


@cache
def _built_in() -> dict[str, type[Probe[Any]]]:
    folders = (one.name for one in pkgutil.iter_modules(evenhand.probes.__path__) if one.ispkg)
    return {
        name: kind
        for name in folders
        for kind in vars(importlib.import_module(f"evenhand.probes.{name}.probe")).values()
        if isinstance(kind, type) and issubclass(kind, Probe) and vars(kind).get("name") == name
    }


def _plugged_in(name: str) -> type[Probe[Any]]:
    kind = plugins.load("probes", name)
    if isinstance(kind, type) and issubclass(kind, Probe) and getattr(kind, "name", "") == name:
        return kind
    raise UsageError(
        f"The plug-in '{name}' must point to a subclass of evenhand.extend.Probe with that `name`."
    )
