"""The first steps of a command that measures files and no model."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evenhand.core.metrics import Metric
from evenhand.core.monitor import Monitor
from evenhand.run.config import read_config, settle
from evenhand.run.recorder import Recorder
from evenhand.run.settings import SettingsT
from evenhand.run.tolerances import bands_for
from evenhand.stats.verdicts import Band


def start(
    kind: type[SettingsT],
    given: Mapping[str, Any],
    config: str | Path | None,
    monitor: Monitor | None,
    metrics: Iterable[Metric],
    *,
    no_reader: str = "",
) -> tuple[SettingsT, dict[str, Band], Recorder]:
    """The checked settings, the user's tolerances for `metrics`, and the run's monitor.

    `no_reader` says why the command has no use for `--reader`.
    """
    recorder = Recorder(monitor)
    settings = settle(kind, given, read_config(config), str(config or ""))
    bands = bands_for(settings.get("tolerances", {}), metrics)
    if no_reader and settings.get("readers"):
        recorder.warn(f"--reader has no effect here, because {no_reader}.")
    return settings, bands, recorder


def paths_in(given: Iterable[str | Path | Sequence[str | Path]]) -> list[str | Path]:
    """Paths may be passed one by one, or in a list."""
    return [path for one in given for path in ([one] if isinstance(one, str | Path) else one)]
