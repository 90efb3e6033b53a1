"""`evenhand probes`: what can be asked of a model."""

from dataclasses import dataclass

from evenhand.core.metrics import Metric
from evenhand.core.results import About
from evenhand.probes.catalogue import all_probes, find_probe


@dataclass(frozen=True)
class ProbeInfo:
    name: str
    about: About
    metrics: tuple[Metric, ...]
    readers: tuple[str, ...]
    options: dict[str, str]
    """Each `--set` option, with its help."""


def list_probes(name: str | None = None) -> list[ProbeInfo]:
    """Describe every probe, or the one named."""
    return [
        ProbeInfo(
            kind.name,
            kind.about,
            tuple(kind.metrics),
            kind.readers,
            {
                f"{kind.name}.{option}": " ".join((field.description or "").split())
                + (f" Default: {_shown(field.default)}" if field.default else "")
                for option, field in kind.options_type.model_fields.items()
            },
        )
        for kind in (all_probes().values() if name is None else [find_probe(name)])
    ]


def _shown(default: object) -> str:
    return ",".join(default) if isinstance(default, tuple) else str(default)
